/* Warms a piece of work up, then times it in short samples between two readings of the floor. */
#ifndef NW_BENCH_SAMPLER_H
#define NW_BENCH_SAMPLER_H

#include "bench/mpi/rows/rows.h"

typedef struct work work_t;

struct work {
    /* Set by the row. */
    void (*step)(const work_t *work);
    int operations;                      /* messages or calls in one step */
    size_t bytes;                        /* in each of the two buffers */
    bool alloc_mem;                      /* take them from MPI_Alloc_mem instead of malloc */
    void (*prepare)(const work_t *work); /* optional: replaces the usual contents of `out` */
    bool (*intact)(const work_t *work);
    void *context;
    MPI_Datatype type;
    MPI_Win window;
    void *exposed; /* this rank's memory in `window` */

    /* Set by the sampler. */
    int rank;
    int ranks;
    int size;
    int depth;
    uint64_t seed;      /* new for each sample */
    unsigned char *out; /* before each sample: the payload of work_seed(work, rank) */
    unsigned char *in;  /* before each sample: zeros */
    MPI_Request *requests;
};

static inline uint64_t work_seed(const work_t *work, int sender)
{
    return work->seed + (uint64_t)sender;
}

/* An `intact` for work in which rank 1 receives all of rank 0's `out`. */
bool work_reached_rank_1(const work_t *work);

/* Both of a pair call this. Rank 0 waits in it for rank 1. */
void work_signal_rank_0(const work_t *work);

/* All ranks call these. In the first only ranks 0 and 1 work, while the others sleep. */
void sample_pair(session_t *session, const row_t *row, work_t work);
void sample_all(session_t *session, const row_t *row, work_t work);

/* On rank 0, prints "ROW VALUE UNIT FLOOR_BEFORE FLOOR_AFTER"; the floors are 0 if not read. */
void print_sample(const session_t *session, const row_t *row, double value, const char *unit,
                  const double floors[2]);

#endif
