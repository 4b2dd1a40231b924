/* Series that poll or wait where there is little to move: the cost is in the waiting itself. */
#include "bench/mpi/grid/series.h"

#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    MANY_REQUESTS = 2048,
    /* Long enough for a waiting rank to have stopped spinning. */
    COMPLETION_DELAY_US = 300,
};

typedef struct helper {
    atomic_bool stop;
    sem_t has_request;
    MPI_Request request;
} helper_t;

static void step_empty_probe(const work_t *work)
{
    int found = 0;
    MPI_Iprobe(1 - work->rank, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
    if (found)
        abort_job("MPI_Iprobe", "found a message that nobody sent");
}

static void empty_probe(session_t *session, const row_t *row, const series_t *series)
{
    (void)series;
    sample_all(session, row, (work_t){.step = step_empty_probe, .operations = 1});
}

static void step_wait_any(const work_t *work)
{
    for (int tag = 0; tag < MANY_REQUESTS; tag++) {
        const size_t offset = (size_t)tag * sizeof(double);
        if (work->rank == 0)
            MPI_Send(work->out + offset, 1, MPI_DOUBLE, 1, tag, MPI_COMM_WORLD);
        else
            MPI_Irecv(work->in + offset, 1, MPI_DOUBLE, 0, tag, MPI_COMM_WORLD,
                      &work->requests[tag]);
    }
    for (int i = 0, index; work->rank == 1 && i < MANY_REQUESTS; i++)
        MPI_Waitany(MANY_REQUESTS, work->requests, &index, MPI_STATUS_IGNORE);
    work_signal_rank_0(work);
}

static void wait_any(session_t *session, const row_t *row, const series_t *series)
{
    (void)series;
    row_t deep = *row;
    deep.depth = MANY_REQUESTS;
    sample_all(session, &deep,
               (work_t){.step = step_wait_any,
                        .operations = MANY_REQUESTS,
                        .bytes = MANY_REQUESTS * sizeof(double),
                        .intact = work_reached_rank_1});
}

/* The thread shares its rank's CPU. */
static void sample_beside(session_t *session, const row_t *row, void (*step)(const work_t *),
                          void *(*thread_main)(void *))
{
    helper_t helper = {.stop = false};
    pthread_t thread;
    sem_init(&helper.has_request, 0, 0);
    if (pthread_create(&thread, NULL, thread_main, &helper) != 0)
        abort_job(row->name, "cannot start a thread");
    sample_all(session, row, (work_t){.step = step, .operations = 1, .context = &helper});
    helper.stop = true;
    sem_post(&helper.has_request);
    pthread_join(thread, NULL);
    sem_destroy(&helper.has_request);
}

static void *spin(void *context)
{
    const helper_t *helper = context;
    while (!helper->stop)
        continue;
    return NULL;
}

static void probe_beside_thread(session_t *session, const row_t *row, const series_t *series)
{
    (void)series;
    sample_beside(session, row, step_empty_probe, spin);
}

static void *complete_requests(void *context)
{
    helper_t *helper = context;
    while (sem_wait(&helper->has_request) == 0 && !helper->stop) {
        usleep(COMPLETION_DELAY_US);
        MPI_Grequest_complete(helper->request);
    }
    return NULL;
}

static int query_request(void *state, MPI_Status *status)
{
    (void)state;
    MPI_Status_set_cancelled(status, 0);
    return MPI_Status_set_elements(status, MPI_BYTE, 0);
}

static int free_request(void *state)
{
    (void)state;
    return MPI_SUCCESS;
}

static int cancel_request(void *state, int is_complete)
{
    (void)is_complete;
    return free_request(state);
}

static void step_grequest(const work_t *work)
{
    helper_t *helper = work->context;
    MPI_Request request;
    MPI_Grequest_start(query_request, free_request, cancel_request, NULL, &request);
    helper->request = request;
    sem_post(&helper->has_request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void grequest(session_t *session, const row_t *row, const series_t *series)
{
    (void)series;
    sample_beside(session, row, step_grequest, complete_requests);
}

void add_waiting_series(void)
{
    series_add((series_t){.measure = empty_probe}, "iprobe-empty");
    series_add((series_t){.measure = wait_any}, "waitany-of-%d", MANY_REQUESTS);
    series_add((series_t){.measure = probe_beside_thread}, "iprobe-empty" THREADED_ROW);
    series_add((series_t){.measure = grequest}, "grequest" THREADED_ROW);
}
