/* What every row shares: the ranks, the options, and a side channel that is not MPI's. */
#ifndef NW_BENCH_SESSION_H
#define NW_BENCH_SESSION_H

#include "bench/common/floor.h"

#include <mpi.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

/* Not in /dev/shm, which the nodes of scripts/nodes do not share. */
#define SIDE_CHANNEL_PREFIX "/tmp/mpi-rows-"

typedef struct side_channel {
    floor_ring_t ring;
    pthread_barrier_t rest;
    _Alignas(128) atomic_long steps; /* rank 0's, for a rank that computes outside MPI */
} side_channel_t;

typedef struct session {
    int samples;
    int sample_ms;
    int wait_ms;
    bool skips_floor;
    int rank;
    int ranks;
    MPI_Comm pair; /* ranks 0 and 1; MPI_COMM_NULL on the others */
    side_channel_t *side;
    floor_end_t floor;
} session_t;

/* All ranks call these, after MPI_Init and before MPI_Finalize. */
void session_open(session_t *session);
void session_close(session_t *session);

/* A barrier that sleeps outside MPI, so that ranks with no part in a row cost no MPI any CPU. */
void session_rest(const session_t *session);

/* MPI_Waitall for set-up among more ranks than CPUs, where spinning would take minutes. */
void wait_politely(int count, MPI_Request *requests);

/* malloc, or the end of the job. */
void *allocate(size_t size);

_Noreturn void abort_job(const char *subject, const char *problem);

#endif
