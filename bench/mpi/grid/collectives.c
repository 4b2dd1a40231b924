/* Collective series: each call of the table, blocking and not, on any number of ranks. */
#include "bench/mpi/grid/collective_calls.h"
#include "bench/mpi/grid/series.h"

#include <stdlib.h>

/* Over all ranks, the most that one side of a call may hold. It bounds a step's time. */
#define JOB_BYTES_MAX (64 << 20)

typedef enum form {
    BLOCKING,
    USER_OP, /* blocking, with a sum of the program's own */
    NONBLOCKING,
    BEHIND_RECV, /* nonblocking, and it has to advance while rank 0 is in a receive */
} form_t;

typedef struct run {
    const call_t *call;
    form_t form;
    arguments_t arguments;
    size_t sent; /* doubles */
    size_t received;
} run_t;

static size_t blocks_of(side_t side, int rank, int ranks)
{
    const int blocks[] = {[ONE] = 1,
                          [ONE_AT_ROOT] = rank == ROOT,
                          [ONE_OFF_ROOT] = rank != ROOT,
                          [EACH] = ranks,
                          [EACH_AT_ROOT] = rank == ROOT ? ranks : 0,
                          [EACH_NEIGHBOUR] = NEIGHBOURS};
    return (size_t)blocks[side];
}

static void finish(const work_t *work, form_t form, MPI_Request *request)
{
    if (form == BEHIND_RECV && work->rank == 0)
        work_signal_rank_0(work);
    MPI_Wait(request, MPI_STATUS_IGNORE);
    if (form == BEHIND_RECV && work->rank == 1)
        work_signal_rank_0(work);
}

static void step(const work_t *work)
{
    run_t *run = work->context;
    run->arguments.out = blocks_of(run->call->out, work->rank, 1) ? (void *)work->out : NULL;
    run->arguments.in = blocks_of(run->call->in, work->rank, 1) ? (void *)work->in : NULL;
    write_doubles(work->out, run->sent, value_of(work, work->rank));
    MPI_Request request = MPI_REQUEST_NULL;
    run->call->make(&run->arguments, run->form >= NONBLOCKING ? &request : NULL);
    if (run->form >= NONBLOCKING)
        finish(work, run->form, &request);
    read_doubles(work->in, run->received);
}

static double expected_in(const work_t *work, int block)
{
    const run_t *run = work->context;
    const result_t result = run->call->result;
    if (result == FROM_NEIGHBOUR)
        return value_of(work, run->arguments.neighbours[block]);
    if (result == FROM_ROOT || result == FROM_EACH)
        return value_of(work, result == FROM_ROOT ? ROOT : block);
    const int terms = result == SUM_OF_ALL ? work->ranks : work->rank + (result == SUM_UP_TO_SELF);
    return terms * (value_of(work, 0) + value_of(work, terms - 1)) / 2;
}

static bool intact(const work_t *work)
{
    const run_t *run = work->context;
    const data_t *block = &run->arguments.received;
    if (run->call->result == SUM_BELOW_SELF && work->rank == 0)
        return true;
    for (size_t start = 0; start < run->received; start += block->span)
        if (!data_holds(block, work->in + start * sizeof(double),
                        expected_in(work, (int)(start / block->span)), 0))
            return false;
    return true;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the signature is MPI's */
static void user_sum(void *terms, void *sums, int *count, MPI_Datatype *type)
{
    (void)type;
    for (int i = 0; i < *count; i++)
        ((double *)sums)[i] += ((const double *)terms)[i];
}

static arguments_t new_arguments(shape_t shape, int bytes, int ranks, int blocks_sent)
{
    const int blocks = ranks > NEIGHBOURS ? ranks : NEIGHBOURS;
    arguments_t a = {.sent = data_to_send(shape, bytes, blocks_sent),
                     .received = data_to_receive(shape, bytes),
                     .op = MPI_SUM,
                     .counts = allocate((size_t)blocks * sizeof(int)),
                     .starts = allocate((size_t)blocks * sizeof(int)),
                     .byte_starts = allocate((size_t)blocks * sizeof(int)),
                     .wide_starts = allocate((size_t)blocks * sizeof(MPI_Aint)),
                     .types = allocate((size_t)blocks * sizeof(MPI_Datatype)),
                     .comm = MPI_COMM_WORLD};
    for (int b = 0; b < blocks; b++) {
        a.counts[b] = bytes / (int)sizeof(double);
        a.starts[b] = b * a.counts[b];
        a.wide_starts[b] = a.byte_starts[b] = b * bytes;
        a.types[b] = MPI_DOUBLE;
    }
    return a;
}

static void join_torus(arguments_t *a, int ranks)
{
    int sides[] = {0, 0};
    MPI_Dims_create(ranks, 2, sides);
    MPI_Cart_create(MPI_COMM_WORLD, 2, sides, (const int[]){true, true}, false, &a->comm);
    MPI_Cart_shift(a->comm, 0, 1, &a->neighbours[0], &a->neighbours[1]);
    MPI_Cart_shift(a->comm, 1, 1, &a->neighbours[2], &a->neighbours[3]);
}

static void free_arguments(arguments_t *a)
{
    if (a->comm != MPI_COMM_WORLD)
        MPI_Comm_free(&a->comm);
    if (a->op != MPI_SUM)
        MPI_Op_free(&a->op);
    data_free(&a->sent);
    data_free(&a->received);
    free(a->counts);
    free(a->starts);
    free(a->byte_starts);
    free(a->wide_starts);
    free(a->types);
}

static bool fits(const series_t *series, int bytes, int ranks)
{
    const call_t *call = series->call;
    size_t sent = 0;
    size_t received = 0;
    for (int rank = 0; rank < ranks; rank++) {
        sent += blocks_of(call->out, rank, ranks);
        received += blocks_of(call->in, rank, ranks);
    }
    return (sent > received ? sent : received) * (size_t)bytes <= JOB_BYTES_MAX;
}

static void measure(session_t *session, const row_t *row, const series_t *series)
{
    const call_t *call = series->call;
    const int ranks = session->ranks;
    run_t run = {.call = call,
                 .form = (form_t)series->form,
                 .arguments = new_arguments(series->shape, row->size, ranks,
                                            (int)blocks_of(call->out, ROOT, ranks))};
    run.sent = run.arguments.sent.span * blocks_of(call->out, session->rank, ranks);
    run.received = run.arguments.received.span * blocks_of(call->in, session->rank, ranks);
    if (call->result == FROM_NEIGHBOUR)
        join_torus(&run.arguments, ranks);
    if (run.form == USER_OP)
        MPI_Op_create(user_sum, true, &run.arguments.op);
    const size_t doubles = run.sent > run.received ? run.sent : run.received;
    sample_all(session, row,
               (work_t){.step = step,
                        .operations = 1,
                        .bytes = doubles * sizeof(double),
                        .intact = intact,
                        .context = &run});
    free_arguments(&run.arguments);
}

static void add(const call_t *call, form_t form, shape_t shape, ladder_t ladder)
{
    static const char *const suffixes[] = {"", "-user", "", "-behind"};
    series_add((series_t){.measure = measure,
                          .fits = fits,
                          .ladder = call->in == NOTHING ? NO_SIZE : ladder,
                          .shape = shape,
                          .call = call,
                          .form = (int)form},
               "%s%s%s", form >= NONBLOCKING ? "i" : "", call->name, suffixes[form]);
}

void add_collective_series(void)
{
    for (const call_t *call = collective_calls; call->name; call++) {
        add(call, BLOCKING, CONTIGUOUS, call->traits & EVERY_SIZE ? ALL_SIZES : USUAL_SIZES);
        if (!(call->traits & NO_REQUEST))
            add(call, NONBLOCKING, CONTIGUOUS, USUAL_SIZES);
        for (shape_t shape = VECTOR; call->traits & EVERY_SHAPE && shape <= TRANSPOSE; shape++)
            add(call, BLOCKING, shape, FEW_SIZES);
        if (call->traits & EVERY_OP) {
            add(call, BLOCKING, COMPLEX, FEW_SIZES);
            add(call, USER_OP, CONTIGUOUS, FEW_SIZES);
            add(call, BEHIND_RECV, CONTIGUOUS, FEW_SIZES);
        }
    }
}
