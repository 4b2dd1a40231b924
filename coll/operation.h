/* A collective under way on this rank. Needs the engine's lock. */
#ifndef NW_COLL_OPERATION_H
#define NW_COLL_OPERATION_H

#include "coll/algorithms/schedule.h"
#include "coll/group.h"
#include "coll/operand.h"

/* Requests, oldest first. */
typedef struct nw_queue {
    nw_request_t *first;
    nw_request_t *last;
} nw_queue_t;

typedef struct nw_memory {
    char *bytes;
    size_t size;
} nw_memory_t;

typedef struct nw_operation {
    nw_group_wait_t wait; /* its `group` and `signature` are the operation's */
    nw_algorithm_fn *algorithm;
    int tag;
    size_t next_step;
    nw_queue_t receives;
    nw_queue_t sends;
    nw_queue_t shares; /* sends from the shared area, for which the call need not wait */
    const char *copy;  /* in the shared area, for the current run of NW_STEP_SHARE */
    bool is_taking_in;
    nw_intake_t intake;
    nw_status_t overflow; /* the first message for which a lenient call had no room */
    nw_schedule_t schedule;

    /* These are kept from call to call. */
    nw_memory_t scratch;
    nw_memory_t spill;
    struct nw_operation *next_spare;

    /* For a nonblocking call. */
    nw_request_t *handle;
    unsigned float_mode; /* the program's, for the progress thread */
    nw_collective_t call;
} nw_operation_t;

/* NULL stands for NW_ERR_NO_MEMORY. */
nw_operation_t *nw_operation_take(void);
void nw_operation_give_back(nw_operation_t *operation);
void nw_operations_close(void);

/* Keeps the bytes. On failure it fails the group. */
bool nw_operation_grow(const nw_operation_t *operation, nw_memory_t *memory, size_t size);

NW_INLINE bool nw_operation_reserve(const nw_operation_t *operation, nw_memory_t *memory,
                                    size_t size)
{
    return NW_LIKELY(size <= memory->size) || nw_operation_grow(operation, memory, size);
}

NW_COLD void nw_fail_for_memory(nw_group_t *group);

NW_INLINE void nw_queue_push(nw_queue_t *queue, nw_request_t *request)
{
    request->next_step = NULL;
    *(queue->first ? &queue->last->next_step : &queue->first) = request;
    queue->last = request;
}

#endif
