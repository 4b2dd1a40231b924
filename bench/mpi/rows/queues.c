/* Deep queues, matched in the worst order. Times are per message: flat means linear in all. */
#include "bench/mpi/rows/sampler.h"

/* Each tag has its own part of the buffer, so a wrong match shows in the payload. */
static void *part(unsigned char *buffer, const work_t *work, int tag)
{
    return buffer + (size_t)tag * (size_t)work->size;
}

static void step_match(const work_t *work)
{
    if (work->rank == 0) {
        work_signal_rank_0(work);
        for (int tag = work->depth - 1; tag >= 0; tag--)
            MPI_Send(part(work->out, work, tag), work->size, MPI_BYTE, 1, tag, MPI_COMM_WORLD);
    } else {
        for (int tag = 0; tag < work->depth; tag++)
            MPI_Irecv(part(work->in, work, tag), work->size, MPI_BYTE, 0, tag, MPI_COMM_WORLD,
                      &work->requests[tag]);
        work_signal_rank_0(work);
        MPI_Waitall(work->depth, work->requests, MPI_STATUSES_IGNORE);
    }
}

static void step_pending(const work_t *work)
{
    if (work->rank == 0) {
        for (int tag = 0; tag < work->depth; tag++)
            MPI_Isend(part(work->out, work, tag), work->size, MPI_BYTE, 1, tag, MPI_COMM_WORLD,
                      &work->requests[tag]);
        MPI_Waitall(work->depth, work->requests, MPI_STATUSES_IGNORE);
    } else {
        for (int tag = work->depth - 1; tag >= 0; tag--)
            MPI_Recv(part(work->in, work, tag), work->size, MPI_BYTE, 0, tag, MPI_COMM_WORLD,
                     MPI_STATUS_IGNORE);
    }
    work_signal_rank_0(work);
}

static work_t queue_work(const row_t *row, void (*step)(const work_t *))
{
    return (work_t){.step = step,
                    .operations = row->depth,
                    .bytes = (size_t)row->depth * (size_t)row->size,
                    .intact = work_reached_rank_1};
}

void row_match(session_t *session, const row_t *row)
{
    sample_pair(session, row, queue_work(row, step_match));
}

void row_pending(session_t *session, const row_t *row)
{
    sample_pair(session, row, queue_work(row, step_pending));
}
