/* As a solver does, each step writes all that it sends and reads every line that it receives. */
#include "bench/mpi/rows/grid.h"

#include "bench/mpi/rows/sampler.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    ROOT = 0,
    NEIGHBOURS = 4, /* on a torus of two dimensions */
    DOUBLES_IN_LINE = 8,
    /* Over all ranks, the most that one side of a call may hold. It bounds a step's time. */
    JOB_BYTES_MAX = 64 << 20,
};

/* Who has a buffer on one side of a call, and how many blocks are in it. */
typedef enum side {
    NOTHING,
    ONE,
    ONE_AT_ROOT,
    ONE_OFF_ROOT,
    EACH,
    EACH_AT_ROOT,
    EACH_NEIGHBOUR,
} side_t;

/* What a received block holds. */
typedef enum result {
    FROM_ROOT,
    FROM_EACH,
    FROM_NEIGHBOUR,
    SUM_OF_ALL,
    SUM_UP_TO_SELF,
    SUM_BELOW_SELF,
} result_t;

/* MPI's arguments. The blocks of v and w calls are equal and adjacent. */
typedef struct arguments {
    double *out;
    double *in;
    int count;
    int *counts;
    int *starts;
    int *byte_starts;
    MPI_Aint *wide_starts;
    MPI_Datatype *types;
    int neighbours[NEIGHBOURS];
    MPI_Comm comm;
} arguments_t;

/* `request` is NULL for the blocking form. */
typedef int call_fn(const arguments_t *a, MPI_Request *request);

#define CALL(name, blocking, nonblocking, ...)                                      \
    static int name(const arguments_t *a, MPI_Request *request)                     \
    {                                                                               \
        return request ? nonblocking(__VA_ARGS__, request) : blocking(__VA_ARGS__); \
    }
#define PLAIN(buffer) a->buffer, a->count, MPI_DOUBLE
#define V(buffer) a->buffer, a->counts, a->starts, MPI_DOUBLE
#define W(buffer, starts) a->buffer, a->counts, a->starts, a->types
#define SUM(count) a->out, a->in, a->count, MPI_DOUBLE, MPI_SUM

CALL(barrier, MPI_Barrier, MPI_Ibarrier, a->comm)
CALL(bcast, MPI_Bcast, MPI_Ibcast, a->out ? a->out : a->in, a->count, MPI_DOUBLE, ROOT, a->comm)
CALL(gather, MPI_Gather, MPI_Igather, PLAIN(out), PLAIN(in), ROOT, a->comm)
CALL(gatherv, MPI_Gatherv, MPI_Igatherv, PLAIN(out), V(in), ROOT, a->comm)
CALL(scatter, MPI_Scatter, MPI_Iscatter, PLAIN(out), PLAIN(in), ROOT, a->comm)
CALL(scatterv, MPI_Scatterv, MPI_Iscatterv, V(out), PLAIN(in), ROOT, a->comm)
CALL(allgather, MPI_Allgather, MPI_Iallgather, PLAIN(out), PLAIN(in), a->comm)
CALL(allgatherv, MPI_Allgatherv, MPI_Iallgatherv, PLAIN(out), V(in), a->comm)
CALL(alltoall, MPI_Alltoall, MPI_Ialltoall, PLAIN(out), PLAIN(in), a->comm)
CALL(alltoallv, MPI_Alltoallv, MPI_Ialltoallv, V(out), V(in), a->comm)
CALL(alltoallw, MPI_Alltoallw, MPI_Ialltoallw, W(out, byte_starts), W(in, byte_starts), a->comm)
CALL(reduce, MPI_Reduce, MPI_Ireduce, SUM(count), ROOT, a->comm)
CALL(allreduce, MPI_Allreduce, MPI_Iallreduce, SUM(count), a->comm)
CALL(reduce_scatter, MPI_Reduce_scatter, MPI_Ireduce_scatter, SUM(counts), a->comm)
CALL(reduce_scatter_block, MPI_Reduce_scatter_block, MPI_Ireduce_scatter_block, SUM(count), a->comm)
CALL(scan, MPI_Scan, MPI_Iscan, SUM(count), a->comm)
CALL(exscan, MPI_Exscan, MPI_Iexscan, SUM(count), a->comm)
CALL(neighbor_allgather, MPI_Neighbor_allgather, MPI_Ineighbor_allgather, PLAIN(out), PLAIN(in),
     a->comm)
CALL(neighbor_allgatherv, MPI_Neighbor_allgatherv, MPI_Ineighbor_allgatherv, PLAIN(out), V(in),
     a->comm)
CALL(neighbor_alltoall, MPI_Neighbor_alltoall, MPI_Ineighbor_alltoall, PLAIN(out), PLAIN(in),
     a->comm)
CALL(neighbor_alltoallv, MPI_Neighbor_alltoallv, MPI_Ineighbor_alltoallv, V(out), V(in), a->comm)
CALL(neighbor_alltoallw, MPI_Neighbor_alltoallw, MPI_Ineighbor_alltoallw, W(out, wide_starts),
     W(in, wide_starts), a->comm)

/* What neighbor_alltoall does, by point-to-point messages. */
static int halo(const arguments_t *a, MPI_Request *request)
{
    (void)request;
    MPI_Request requests[2 * NEIGHBOURS];
    MPI_Status statuses[2 * NEIGHBOURS];
    for (int i = 0; i < NEIGHBOURS; i++)
        MPI_Irecv(a->in + a->starts[i], a->count, MPI_DOUBLE, a->neighbours[i], i ^ 1, a->comm,
                  &requests[i]);
    for (int i = 0; i < NEIGHBOURS; i++)
        MPI_Isend(a->out + a->starts[i], a->count, MPI_DOUBLE, a->neighbours[i], i, a->comm,
                  &requests[NEIGHBOURS + i]);
    return MPI_Waitall(2 * NEIGHBOURS, requests, statuses);
}

typedef struct call {
    const char *name;
    call_fn *make;
    side_t out;
    side_t in;
    result_t result;
} call_t;

#define NAMED(call) #call, call
static const call_t calls[] = {
    {NAMED(barrier), NOTHING, NOTHING, FROM_ROOT},
    {NAMED(bcast), ONE_AT_ROOT, ONE_OFF_ROOT, FROM_ROOT},
    {NAMED(gather), ONE, EACH_AT_ROOT, FROM_EACH},
    {NAMED(gatherv), ONE, EACH_AT_ROOT, FROM_EACH},
    {NAMED(scatter), EACH_AT_ROOT, ONE, FROM_ROOT},
    {NAMED(scatterv), EACH_AT_ROOT, ONE, FROM_ROOT},
    {NAMED(allgather), ONE, EACH, FROM_EACH},
    {NAMED(allgatherv), ONE, EACH, FROM_EACH},
    {NAMED(alltoall), EACH, EACH, FROM_EACH},
    {NAMED(alltoallv), EACH, EACH, FROM_EACH},
    {NAMED(alltoallw), EACH, EACH, FROM_EACH},
    {NAMED(reduce), ONE, ONE_AT_ROOT, SUM_OF_ALL},
    {NAMED(allreduce), ONE, ONE, SUM_OF_ALL},
    {NAMED(reduce_scatter), EACH, ONE, SUM_OF_ALL},
    {NAMED(reduce_scatter_block), EACH, ONE, SUM_OF_ALL},
    {NAMED(scan), ONE, ONE, SUM_UP_TO_SELF},
    {NAMED(exscan), ONE, ONE, SUM_BELOW_SELF},
    {NAMED(neighbor_allgather), ONE, EACH_NEIGHBOUR, FROM_NEIGHBOUR},
    {NAMED(neighbor_allgatherv), ONE, EACH_NEIGHBOUR, FROM_NEIGHBOUR},
    {NAMED(neighbor_alltoall), EACH_NEIGHBOUR, EACH_NEIGHBOUR, FROM_NEIGHBOUR},
    {NAMED(neighbor_alltoallv), EACH_NEIGHBOUR, EACH_NEIGHBOUR, FROM_NEIGHBOUR},
    {NAMED(neighbor_alltoallw), EACH_NEIGHBOUR, EACH_NEIGHBOUR, FROM_NEIGHBOUR},
    {NAMED(halo), EACH_NEIGHBOUR, EACH_NEIGHBOUR, FROM_NEIGHBOUR},
};

/* Of one block. */
static const struct {
    const char *suffix;
    int bytes;
} sizes[] = {{"-8B", 8},           {"-200B", 200},         {"-1KiB", 1 << 10}, {"-6KiB", 6 << 10},
             {"-32KiB", 32 << 10}, {"-200KiB", 200 << 10}, {"-1MiB", 1 << 20}, {"-8MiB", 8 << 20}};

#define SIZE_COUNT (sizeof sizes / sizeof *sizes)
#define CELL_COUNT (sizeof calls / sizeof *calls * 2 * SIZE_COUNT)

typedef struct cell {
    row_t row; /* first, so that the row leads to its cell */
    char name[48];
    const call_t *call;
    bool is_nonblocking;
} cell_t;

typedef struct run {
    const cell_t *cell;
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

/* Whole numbers, so that sums are exact. */
static double value_of(const work_t *work, int sender)
{
    return (double)work_seed(work, sender);
}

/* A line at a time, which compilers turn into vector stores. */
static void write_all(double *out, size_t count, double value)
{
    size_t i = 0;
    for (; i + DOUBLES_IN_LINE <= count; i += DOUBLES_IN_LINE)
#pragma GCC unroll 8
        for (size_t j = 0; j < DOUBLES_IN_LINE; j++)
            out[i + j] = value;
    for (; i < count; i++)
        out[i] = value;
}

static void step(const work_t *work)
{
    const run_t *run = work->context;
    arguments_t arguments = run->arguments;
    arguments.out = run->sent ? (void *)work->out : NULL;
    arguments.in = run->received ? (void *)work->in : NULL;
    write_all((void *)work->out, run->sent, value_of(work, work->rank));

    MPI_Request request = MPI_REQUEST_NULL;
    run->cell->call->make(&arguments, run->cell->is_nonblocking ? &request : NULL);
    if (run->cell->is_nonblocking)
        MPI_Wait(&request, MPI_STATUS_IGNORE);

    const volatile double *in = (void *)work->in;
    for (size_t i = 0; i < run->received; i += DOUBLES_IN_LINE)
        (void)in[i];
}

static double expected_in(const work_t *work, int block)
{
    const run_t *run = work->context;
    const result_t result = run->cell->call->result;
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
    const double *in = (const void *)work->in;
    const size_t count = (size_t)run->arguments.count;
    if (run->cell->call->result == SUM_BELOW_SELF && work->rank == 0)
        return true;
    for (size_t start = 0; start < run->received; start += count) {
        const double expected = expected_in(work, (int)(start / count));
        for (size_t i = start; i < start + count; i++)
            if (in[i] != expected)
                return false;
    }
    return true;
}

static arguments_t new_arguments(int ranks, int bytes)
{
    const int blocks = ranks > NEIGHBOURS ? ranks : NEIGHBOURS;
    arguments_t a = {.count = bytes / (int)sizeof(double),
                     .counts = allocate((size_t)blocks * sizeof(int)),
                     .starts = allocate((size_t)blocks * sizeof(int)),
                     .byte_starts = allocate((size_t)blocks * sizeof(int)),
                     .wide_starts = allocate((size_t)blocks * sizeof(MPI_Aint)),
                     .types = allocate((size_t)blocks * sizeof(MPI_Datatype)),
                     .comm = MPI_COMM_WORLD};
    for (int b = 0; b < blocks; b++) {
        a.counts[b] = a.count;
        a.starts[b] = b * a.count;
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
    free(a->counts);
    free(a->starts);
    free(a->byte_starts);
    free(a->wide_starts);
    free(a->types);
}

static bool fits(const cell_t *cell, int ranks)
{
    size_t sent = 0;
    size_t received = 0;
    for (int rank = 0; rank < ranks; rank++) {
        sent += blocks_of(cell->call->out, rank, ranks);
        received += blocks_of(cell->call->in, rank, ranks);
    }
    return (sent > received ? sent : received) * (size_t)cell->row.size <= JOB_BYTES_MAX;
}

static void measure(session_t *session, const row_t *row)
{
    const cell_t *cell = (const cell_t *)row;
    if (!fits(cell, session->ranks))
        abort_job(row->name, "too large for this many ranks; try --list-grid");
    run_t run = {.cell = cell, .arguments = new_arguments(session->ranks, row->size)};
    const size_t count = (size_t)run.arguments.count;
    run.sent = count * blocks_of(cell->call->out, session->rank, session->ranks);
    run.received = count * blocks_of(cell->call->in, session->rank, session->ranks);
    if (cell->call->result == FROM_NEIGHBOUR)
        join_torus(&run.arguments, session->ranks);
    const size_t doubles = run.sent > run.received ? run.sent : run.received;
    sample_all(session, row,
               (work_t){.step = step,
                        .operations = 1,
                        .bytes = doubles * sizeof(double),
                        .intact = intact,
                        .context = &run});
    free_arguments(&run.arguments);
}

/* False where the grid has a hole: a barrier has no size, and the halo has one form. */
static bool describe(size_t index, cell_t *cell)
{
    const size_t size = index % SIZE_COUNT;
    cell->call = &calls[index / SIZE_COUNT / 2];
    cell->is_nonblocking = index / SIZE_COUNT % 2;
    cell->row = (row_t){cell->name, measure, sizes[size].bytes, 1};
    const bool has_size = cell->call->in != NOTHING;
    snprintf(cell->name, sizeof cell->name, "grid-%s%s%s", cell->is_nonblocking ? "i" : "",
             cell->call->name, has_size ? sizes[size].suffix : "");
    return (has_size || size == 0) && !(cell->is_nonblocking && cell->call->make == halo);
}

const row_t *grid_find(const char *name)
{
    static cell_t cell;
    for (size_t i = 0; i < CELL_COUNT; i++)
        if (describe(i, &cell) && strcmp(cell.name, name) == 0)
            return &cell.row;
    return NULL;
}

void grid_list(int ranks)
{
    cell_t cell;
    for (size_t i = 0; i < CELL_COUNT; i++)
        if (describe(i, &cell) && fits(&cell, ranks))
            puts(cell.name);
}
