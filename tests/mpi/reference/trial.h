/* A trial: one collective call, whose input and right result follow from a seed. */
#ifndef NW_TESTS_REFERENCE_TRIAL_H
#define NW_TESTS_REFERENCE_TRIAL_H

#include "tests/mpi/reference/buffer.h"
#include "tests/mpi/reference/team.h"

typedef enum call {
    BARRIER,
    BCAST,
    GATHER,
    GATHERV,
    SCATTER,
    SCATTERV,
    ALLGATHER,
    ALLGATHERV,
    ALLTOALL,
    ALLTOALLV,
    ALLTOALLW,
    REDUCE,
    ALLREDUCE,
    REDUCE_SCATTER,
    REDUCE_SCATTER_BLOCK,
    SCAN,
    EXSCAN,
    NEIGHBOR_ALLGATHER,
    NEIGHBOR_ALLGATHERV,
    NEIGHBOR_ALLTOALL,
    NEIGHBOR_ALLTOALLV,
    NEIGHBOR_ALLTOALLW,
    CALL_COUNT,
} call_t;

typedef enum trait {
    FROM_ROOT = 1 << 0,
    TO_ROOT = 1 << 1,
    DEALS = 1 << 2,    /* sends a block for each destination */
    COLLECTS = 1 << 3, /* receives a block from each source */
    VARIES = 1 << 4,   /* blocks differ in size */
    MIXES = 1 << 5,    /* and in type */
    REDUCES = 1 << 6,
    NEIGHBORLY = 1 << 7,
} trait_t;

const char *name_of_call(call_t call);
bool has_trait(call_t call, trait_t trait);

typedef enum form {
    BLOCKING,
    NONBLOCKING,
    PERSISTENT,
    FORM_COUNT,
} form_t;

extern const char *const form_names[FORM_COUNT];

/* The same on every rank. */
typedef struct plan {
    call_t call;
    form_t form;
    const item_t *item;
    int count; /* the items of a block; where blocks vary, of a typical one */
    int group; /* the items of an element of a derived type; it divides `count` */
    int root;
    bool is_in_place;
    /* Each side of each rank picks a shape. A reduction picks one, and needs a user's operation. */
    bool is_shaped;
    uint64_t seed;
} plan_t;

shape_t shape_of_reduction(plan_t plan);

typedef struct trial {
    plan_t plan;
    const team_t *team;
    bool is_in_place; /* on this rank */
    int round;
    buffer_t send;
    buffer_t receive;
    MPI_Op op;
    MPI_Request request;
} trial_t;

trial_t new_trial(const team_t *team, plan_t plan);

/* Writes new input and makes the call, or starts it. */
void start_trial(trial_t *trial);

/* Waits for the call, unless it is complete, and checks both buffers. */
void finish_trial(trial_t *trial);

/* Frees the datatypes and the operation, which a call under way must survive. */
void free_handles(trial_t *trial);
void free_trial(trial_t *trial);

/* All of the above. A persistent call is started three times. */
void run_trial(const team_t *team, plan_t plan);

#endif
