/* Series that make something and free it: communicators, windows, datatypes and memory. */
#include "bench/mpi/grid/series.h"

#include <stdlib.h>

#define PENDING_MESSAGES 50000

static void free_comm(const work_t *work, MPI_Comm comm)
{
    int ranks = 0;
    MPI_Comm_size(comm, &ranks);
    if (ranks != work->ranks)
        abort_job("a new communicator", "it has the wrong size");
    MPI_Comm_free(&comm);
}

static void comm_dup(const work_t *work)
{
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    free_comm(work, comm);
}

/* An MPI may put off part of the cost until the first collective. */
static void comm_dup_used(const work_t *work)
{
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Barrier(comm);
    free_comm(work, comm);
}

static void comm_split(const work_t *work)
{
    MPI_Comm comm;
    MPI_Comm_split(MPI_COMM_WORLD, 0, work->ranks - work->rank, &comm);
    free_comm(work, comm);
}

static void comm_split_type(const work_t *work)
{
    MPI_Comm comm;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &comm);
    free_comm(work, comm);
}

static void cart_create(const work_t *work)
{
    MPI_Comm comm;
    MPI_Cart_create(MPI_COMM_WORLD, 1, &work->ranks, (const int[]){true}, false, &comm);
    free_comm(work, comm);
}

static void win_create(const work_t *work)
{
    MPI_Win window;
    MPI_Win_create(work->in, work->size, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    MPI_Win_free(&window);
}

static void win_allocate(const work_t *work)
{
    MPI_Win window;
    volatile char *memory = NULL;
    MPI_Win_allocate(work->size, 1, MPI_INFO_NULL, MPI_COMM_WORLD, (void *)&memory, &window);
    if (work->size > 0)
        *memory = 1;
    MPI_Win_free(&window);
}

static void win_allocate_shared(const work_t *work)
{
    MPI_Win window;
    volatile char *memory = NULL;
    MPI_Win_allocate_shared(work->size, 1, MPI_INFO_NULL, MPI_COMM_WORLD, (void *)&memory, &window);
    if (work->size > 0)
        *memory = 1;
    MPI_Win_free(&window);
}

static void win_create_dynamic(const work_t *work)
{
    MPI_Win window;
    MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    MPI_Win_attach(window, work->in, work->size);
    MPI_Win_detach(window, work->in);
    MPI_Win_free(&window);
}

static void alloc_mem(const work_t *work)
{
    char *memory = NULL;
    MPI_Alloc_mem(work->size, MPI_INFO_NULL, (void *)&memory);
    if (work->size > 0)
        *memory = 1;
    MPI_Free_mem(memory);
}

/* An MPI may put off part of the cost until the first use, so the type carries one message. */
static void type_commit(const work_t *work)
{
    const series_t *series = work->context;
    data_t data = data_to_receive(series->shape, work->size);
    write_doubles(work->out, data.span, value_of(work, 0));
    MPI_Sendrecv(work->out, data.count, data.type, 1 - work->rank, 0, work->in, data.count,
                 data.type, 1 - work->rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    data_free(&data);
}

static bool type_carried(const work_t *work)
{
    const series_t *series = work->context;
    const data_t data = {.shape = series->shape, .span = work->bytes / sizeof(double)};
    return data_holds(&data, work->in, value_of(work, 0), 0);
}

typedef struct object {
    const char *name;
    void (*step)(const work_t *work);
    ladder_t ladder;
} object_t;

#define NAMED(step) #step, step
static const object_t objects[] = {
    {NAMED(comm_dup), NO_SIZE},
    {"comm_dup-used", comm_dup_used, NO_SIZE},
    {NAMED(comm_split), NO_SIZE},
    {NAMED(comm_split_type), NO_SIZE},
    {NAMED(cart_create), NO_SIZE},
    {NAMED(win_create), MEMORY_SIZES},
    {NAMED(win_allocate), MEMORY_SIZES},
    {NAMED(win_allocate_shared), TWO_SIZES},
    {NAMED(win_create_dynamic), TWO_SIZES},
    {NAMED(alloc_mem), MEMORY_SIZES},
};
static const object_t datatype = {NAMED(type_commit), FEW_SIZES};

static void measure(session_t *session, const row_t *row, const series_t *series)
{
    const object_t *object = series->call;
    series_t context = *series;
    sample_all(session, row,
               (work_t){.step = object->step,
                        .operations = 1,
                        .bytes = shape_span(series->shape, row->size) * sizeof(double),
                        .intact = object == &datatype ? type_carried : NULL,
                        .context = &context});
}

/* Rank 1 has the messages waiting, on another communicator. */
static void measure_with_pending(session_t *session, const row_t *row, const series_t *series)
{
    static const char sent = 'p';
    MPI_Request *const requests = allocate(PENDING_MESSAGES * sizeof(MPI_Request));
    for (int i = 0; session->rank == 0 && i < PENDING_MESSAGES; i++)
        MPI_Isend(&sent, 1, MPI_CHAR, 1, 0, session->pair, &requests[i]);
    measure(session, row, series);
    for (int i = 0; i < PENDING_MESSAGES; i++) {
        char received = 0;
        if (session->rank == 0)
            MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
        else if (MPI_Recv(&received, 1, MPI_CHAR, 0, 0, session->pair, MPI_STATUS_IGNORE) ||
                 received != sent)
            abort_job(row->name, "the payload arrived damaged");
    }
    free(requests);
}

void add_object_series(void)
{
    for (const object_t *object = objects; object < objects + COUNT_OF(objects); object++)
        series_add((series_t){.measure = measure, .ladder = object->ladder, .call = object}, "%s",
                   object->name);
    series_add((series_t){.measure = measure_with_pending, .call = &objects[0]}, "%s-pending",
               objects[0].name);
    for (shape_t shape = VECTOR; shape <= STRUCT; shape++)
        series_add(
            (series_t){
                .measure = measure, .ladder = datatype.ladder, .shape = shape, .call = &datatype},
            "%s", datatype.name);
}
