/* Work in which every rank takes part. */
#include "bench/common/payload.h"
#include "bench/mpi/rows/sampler.h"

static int next_rank(const work_t *work)
{
    return (work->rank + 1) % work->ranks;
}

static int previous_rank(const work_t *work)
{
    return (work->rank + work->ranks - 1) % work->ranks;
}

static void step_barrier(const work_t *work)
{
    (void)work;
    MPI_Barrier(MPI_COMM_WORLD);
}

void row_barrier(session_t *session, const row_t *row)
{
    sample_all(session, row, (work_t){.step = step_barrier, .operations = 1});
}

/* Whole numbers, so that the sum is exact in any order. */
static double term(const work_t *work, size_t index)
{
    return (double)(work->seed + index);
}

static void prepare_terms(const work_t *work)
{
    double *const terms = (void *)work->out;
    for (size_t i = 0; i < work->bytes / sizeof *terms; i++)
        terms[i] = term(work, i) * (work->rank + 1);
}

static void step_allreduce(const work_t *work)
{
    MPI_Allreduce(work->out, work->in, work->size / (int)sizeof(double), MPI_DOUBLE, MPI_SUM,
                  MPI_COMM_WORLD);
}

static bool summed(const work_t *work)
{
    const double *const sums = (const void *)work->in;
    const int weight = work->ranks * (work->ranks + 1) / 2;
    for (size_t i = 0; i < work->bytes / sizeof *sums; i++)
        if (sums[i] != term(work, i) * weight)
            return false;
    return true;
}

void row_allreduce(session_t *session, const row_t *row)
{
    sample_all(session, row,
               (work_t){.step = step_allreduce,
                        .operations = 1,
                        .bytes = (size_t)row->size,
                        .prepare = prepare_terms,
                        .intact = summed});
}

static void step_bcast(const work_t *work)
{
    for (int root = 0; root < 2; root++)
        MPI_Bcast(work->out, work->size, MPI_BYTE, root, MPI_COMM_WORLD);
}

static bool broadcast(const work_t *work)
{
    return payload_matches(work->out, work->bytes, work_seed(work, 0));
}

void row_bcast(session_t *session, const row_t *row)
{
    sample_all(
        session, row,
        (work_t){
            .step = step_bcast, .operations = 2, .bytes = (size_t)row->size, .intact = broadcast});
}

static uint64_t block_seed(const work_t *work, int sender, int receiver)
{
    return work_seed(work, sender) * (uint64_t)work->ranks + (uint64_t)receiver;
}

static void prepare_blocks(const work_t *work)
{
    const size_t size = (size_t)work->size;
    for (int to = 0; to < work->ranks; to++)
        payload_fill(work->out + (size_t)to * size, size, block_seed(work, work->rank, to));
}

static void step_alltoall(const work_t *work)
{
    MPI_Alltoall(work->out, work->size, MPI_BYTE, work->in, work->size, MPI_BYTE, MPI_COMM_WORLD);
}

static bool transposed(const work_t *work)
{
    const size_t size = (size_t)work->size;
    for (int from = 0; from < work->ranks; from++)
        if (!payload_matches(work->in + (size_t)from * size, size,
                             block_seed(work, from, work->rank)))
            return false;
    return true;
}

void row_alltoall(session_t *session, const row_t *row)
{
    sample_all(session, row,
               (work_t){.step = step_alltoall,
                        .operations = 1,
                        .bytes = (size_t)row->size * (size_t)session->ranks,
                        .prepare = prepare_blocks,
                        .intact = transposed});
}

static void step_halo(const work_t *work)
{
    MPI_Sendrecv(work->out, work->size, MPI_BYTE, next_rank(work), 0, work->in, work->size,
                 MPI_BYTE, previous_rank(work), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static bool shifted(const work_t *work)
{
    return payload_matches(work->in, work->bytes, work_seed(work, previous_rank(work)));
}

void row_halo(session_t *session, const row_t *row)
{
    sample_all(
        session, row,
        (work_t){
            .step = step_halo, .operations = 1, .bytes = (size_t)row->size, .intact = shifted});
}

static void step_put_fence(const work_t *work)
{
    MPI_Put(work->out, work->size, MPI_BYTE, next_rank(work), 0, work->size, MPI_BYTE,
            work->window);
    MPI_Win_fence(0, work->window);
}

static bool put_landed(const work_t *work)
{
    const bool landed =
        payload_matches(work->exposed, work->bytes, work_seed(work, previous_rank(work)));
    MPI_Win_fence(0, work->window); /* no put may share an epoch with that read */
    return landed;
}

void row_put_fence(session_t *session, const row_t *row)
{
    work_t work = {
        .step = step_put_fence, .operations = 1, .bytes = (size_t)row->size, .intact = put_landed};
    /* A page each, so that no MPI puts two ranks' memory on one cache line. */
    const MPI_Aint window_size = 4096;
    MPI_Win_allocate(window_size, 1, MPI_INFO_NULL, MPI_COMM_WORLD, (void *)&work.exposed,
                     &work.window);
    MPI_Win_fence(0, work.window);
    sample_all(session, row, work);
    MPI_Win_free(&work.window);
}
