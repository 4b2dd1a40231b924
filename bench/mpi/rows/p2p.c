/* Latency and throughput between two ranks. */
#include "bench/common/payload.h"
#include "bench/mpi/rows/sampler.h"

#include <stdlib.h>
#include <string.h>

#define BLOCK 64
#define STRIDE 128
/* Enough for any MPI to count a peer as busy and give it a queue of its own. */
#define WARM_UP_MESSAGES 64

static void ping_pong(int rank, const void *out, void *in, int count, MPI_Datatype type)
{
    if (rank == 0)
        MPI_Send(out, count, type, 1, 0, MPI_COMM_WORLD);
    MPI_Recv(in, count, type, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank == 1)
        MPI_Send(out, count, type, 0, 0, MPI_COMM_WORLD);
}

static void step_latency(const work_t *work)
{
    ping_pong(work->rank, work->out, work->in, work->size, MPI_BYTE);
}

static bool swapped(const work_t *work)
{
    return payload_matches(work->in, work->bytes, work_seed(work, 1 - work->rank));
}

void row_latency(session_t *session, const row_t *row)
{
    sample_pair(
        session, row,
        (work_t){
            .step = step_latency, .operations = 2, .bytes = (size_t)row->size, .intact = swapped});
}

static void warm_up_with(int first, int end)
{
    static const char byte = 'g';
    const int count = (end - first) * WARM_UP_MESSAGES;
    char *const replies = allocate((size_t)count);
    MPI_Request *const requests = allocate(2 * (size_t)count * sizeof(MPI_Request));
    for (int i = 0; i < count; i++) {
        const int other = first + i / WARM_UP_MESSAGES;
        MPI_Irecv(&replies[i], 1, MPI_CHAR, other, 0, MPI_COMM_WORLD, &requests[i]);
        MPI_Isend(&byte, 1, MPI_CHAR, other, 0, MPI_COMM_WORLD, &requests[count + i]);
    }
    wait_politely(2 * count, requests);
    free(requests);
    free(replies);
}

/* Every other rank first talks to both of the pair, so that they have a reason to poll for it. */
void row_latency_among_idle(session_t *session, const row_t *row)
{
    if (session->rank < 2)
        warm_up_with(2, session->ranks);
    else
        warm_up_with(0, 2);
    MPI_Request all_greeted;
    MPI_Ibarrier(MPI_COMM_WORLD, &all_greeted);
    wait_politely(1, &all_greeted);
    session_rest(session);
    row_latency(session, row);
}

/* As in OSU's bandwidth test, a whole window goes from one buffer into one buffer. */
static void step_stream(const work_t *work)
{
    for (int i = 0; i < work->depth; i++) {
        if (work->rank == 0)
            MPI_Isend(work->out, work->size, MPI_BYTE, 1, 0, MPI_COMM_WORLD, &work->requests[i]);
        else
            MPI_Irecv(work->in, work->size, MPI_BYTE, 0, 0, MPI_COMM_WORLD, &work->requests[i]);
    }
    MPI_Waitall(work->depth, work->requests, MPI_STATUSES_IGNORE);
    work_signal_rank_0(work);
}

void row_stream(session_t *session, const row_t *row)
{
    sample_pair(session, row,
                (work_t){.step = step_stream,
                         .operations = row->depth,
                         .bytes = (size_t)row->size,
                         .intact = work_reached_rank_1});
}

/* Each rank sends what it has just received, so the data is always newly written. */
static void bounce(const work_t *work, int count, MPI_Datatype type)
{
    unsigned char *const buffer = work->rank == 0 ? work->out : work->in;
    ping_pong(work->rank, buffer, buffer, count, type);
}

static void step_fresh(const work_t *work)
{
    bounce(work, work->size, MPI_BYTE);
}

static bool bounced(const work_t *work)
{
    return payload_matches(work->rank == 0 ? work->out : work->in, work->bytes, work_seed(work, 0));
}

static work_t fresh_work(const row_t *row, bool alloc_mem)
{
    return (work_t){.step = step_fresh,
                    .operations = 2,
                    .bytes = (size_t)row->size,
                    .alloc_mem = alloc_mem,
                    .intact = bounced};
}

void row_fresh(session_t *session, const row_t *row)
{
    sample_pair(session, row, fresh_work(row, false));
}

void row_fresh_alloc_mem(session_t *session, const row_t *row)
{
    sample_pair(session, row, fresh_work(row, true));
}

static void step_strided(const work_t *work)
{
    bounce(work, 1, work->type);
}

/* Rank 1 must hold rank 0's blocks, with its own gaps untouched. Its `out` is free as scratch. */
static bool blocks_bounced(const work_t *work)
{
    if (work->rank == 0)
        return bounced(work);
    payload_fill(work->out, work->bytes, work_seed(work, 0));
    for (size_t gap = BLOCK; gap < work->bytes; gap += STRIDE)
        memset(work->out + gap, 0, STRIDE - BLOCK);
    return memcmp(work->in, work->out, work->bytes) == 0;
}

void row_strided(session_t *session, const row_t *row)
{
    const int blocks = row->size / BLOCK;
    work_t work = {.step = step_strided,
                   .operations = 2,
                   .bytes = (size_t)blocks * STRIDE,
                   .intact = blocks_bounced};
    MPI_Type_vector(blocks, BLOCK, STRIDE, MPI_BYTE, &work.type);
    MPI_Type_commit(&work.type);
    sample_pair(session, row, work);
    MPI_Type_free(&work.type);
}
