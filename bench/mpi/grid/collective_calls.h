/* The table of collectives: how each is called, and what its buffers hold. */
#ifndef NW_BENCH_COLLECTIVE_CALLS_H
#define NW_BENCH_COLLECTIVE_CALLS_H

#include "bench/mpi/grid/data.h"

enum {
    ROOT = 0,
    NEIGHBOURS = 4, /* on a torus of two dimensions */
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
    data_t sent; /* one block */
    data_t received;
    MPI_Op op;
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

typedef struct call {
    const char *name;
    call_fn *make;
    side_t out;
    side_t in;
    result_t result;
    enum {
        EVERY_SIZE = 1,
        EVERY_SHAPE = 2,
        EVERY_OP = 4,
        NO_REQUEST = 8
    } traits;
} call_t;

/* It ends with an entry that has no name. */
extern const call_t collective_calls[];

#endif
