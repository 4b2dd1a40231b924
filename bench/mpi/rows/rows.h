/* A row is one benchmark: a function that measures one thing and prints its samples. */
#ifndef NW_BENCH_ROWS_H
#define NW_BENCH_ROWS_H

#include "bench/mpi/rows/session.h"

/* A job has MPI_THREAD_MULTIPLE, which slows every call, only if a row has this in its name. */
#define THREADED_ROW "-threaded"

typedef struct row row_t;
typedef void row_fn(session_t *session, const row_t *row);

struct row {
    const char *name;
    row_fn *measure;
    int size;  /* bytes in a message */
    int depth; /* messages in flight */
};

/* p2p.c and queues.c: between ranks 0 and 1 */
row_fn row_latency, row_latency_among_idle, row_stream, row_fresh, row_fresh_alloc_mem, row_strided;
row_fn row_match, row_pending;

/* collective.c: among all ranks */
row_fn row_barrier, row_allreduce, row_bcast, row_alltoall, row_halo, row_put_fence;

/* resources.c */
row_fn row_cpu_in_recv, row_cpu_in_wait, row_shared_memory;

#endif
