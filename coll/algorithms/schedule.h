/* A collective as data: the steps that one rank takes, a round at a time.
 *
 * An algorithm only writes steps. coll/executor.h runs them, and tools can count them for a machine
 * that is not there. Steps start in order. Sends and receives go on until a wait, and every round
 * ends as with NW_STEP_WAIT_ALL. Between two ranks, receives match sends in their order. */
#ifndef NW_COLL_ALGORITHMS_SCHEDULE_H
#define NW_COLL_ALGORITHMS_SCHEDULE_H

#include "coll/algorithms/call.h"
#include "coll/algorithms/hierarchy.h"

typedef enum nw_step_kind {
    NW_STEP_SEND,  /* `from` to `peer`, by the protocol that suits the pair */
    NW_STEP_SHARE, /* the same, through the shared area: one copy for a run of them */
    NW_STEP_RECEIVE,
    NW_STEP_COPY,
    NW_STEP_REDUCE,       /* to = from op to */
    NW_STEP_REDUCE_LEFT,  /* to = (the message of `peer`) op from; it waits for all receives */
    NW_STEP_REDUCE_RIGHT, /* to = from op (that message); likewise */
    NW_STEP_WAIT_RECEIVES,
    NW_STEP_WAIT_ALL, /* for the receives, and until what was sent may be overwritten */
} nw_step_kind_t;

typedef struct nw_step {
    nw_step_kind_t kind;
    int peer;
    nw_span_t from;
    nw_span_t to;
} nw_step_t;

/* How far the earlier rounds have come. It starts at zero. */
typedef struct nw_stage {
    size_t rounds;
    size_t offset; /* these two are the algorithm's own */
    int partner;
    size_t received; /* the size of the last message */
    bool is_last;    /* the algorithm sets this in its last round */
} nw_stage_t;

typedef struct nw_schedule {
    const nw_hierarchy_t *hierarchy;
    const nw_collective_t *call;
    nw_stage_t stage;
    nw_layout_t scratch; /* this round's; it starts as the last one left it */
    size_t step_count;
    bool lacks_memory;

    /* These are kept from call to call. */
    nw_step_t *steps;
    size_t step_capacity;
    size_t *bounds;
    size_t bound_capacity;
} nw_schedule_t;

typedef void nw_algorithm_fn(nw_schedule_t *schedule);

/* For the algorithm of a short call. Spans then stay in registers, where copying them from the
 * stack would stall behind the last message's stores. */
#define NW_SHORT_CALLS __attribute__((flatten))

/* Replaces the steps by those of the next round, or sets `lacks_memory`. */
NW_INLINE void nw_schedule_round(nw_schedule_t *schedule, nw_algorithm_fn *algorithm)
{
    schedule->step_count = 0;
    schedule->scratch.size = 0;
    schedule->lacks_memory = false;
    algorithm(schedule);
    schedule->stage.rounds++;
}

void nw_schedule_destroy(nw_schedule_t *schedule);

/* The rest is for algorithms. */

bool nw_schedule_grow(nw_schedule_t *schedule);

NW_INLINE void nw_plan(nw_schedule_t *schedule, nw_step_kind_t kind, int peer, nw_span_t from,
                       nw_span_t to)
{
    if (NW_LIKELY(schedule->step_count < schedule->step_capacity) || nw_schedule_grow(schedule))
        schedule->steps[schedule->step_count++] = (nw_step_t){kind, peer, from, to};
}

NW_INLINE void nw_plan_send(nw_schedule_t *schedule, int peer, nw_span_t from)
{
    nw_plan(schedule, NW_STEP_SEND, peer, from, (nw_span_t){0});
}

NW_INLINE void nw_plan_share(nw_schedule_t *schedule, int peer, nw_span_t from)
{
    nw_plan(schedule, NW_STEP_SHARE, peer, from, (nw_span_t){0});
}

/* For bytes that several ranks need. Two ranks have nothing to share, and may copy only once. */
NW_INLINE void nw_plan_multicast(nw_schedule_t *schedule, int peer, nw_span_t from)
{
    nw_plan(schedule, schedule->hierarchy->size > 2 ? NW_STEP_SHARE : NW_STEP_SEND, peer, from,
            (nw_span_t){0});
}

NW_INLINE void nw_plan_receive(nw_schedule_t *schedule, int peer, nw_span_t to)
{
    nw_plan(schedule, NW_STEP_RECEIVE, peer, (nw_span_t){0}, to);
}

NW_INLINE void nw_plan_wait(nw_schedule_t *schedule, nw_step_kind_t kind)
{
    nw_plan(schedule, kind, 0, (nw_span_t){0}, (nw_span_t){0});
}

/* Left out if the bytes are there already. */
void nw_plan_copy(nw_schedule_t *schedule, nw_span_t from, nw_span_t to);

NW_INLINE nw_span_t nw_plan_scratch(nw_schedule_t *schedule, size_t size)
{
    const nw_span_t span = {&schedule->scratch, schedule->scratch.size, size};
    schedule->scratch.size += nw_round_up(size, NW_CACHE_LINE);
    return span;
}

/* Where each position's piece would start if bytes [offset, offset + most) of every block were
 * packed, and then their total. It is valid until the next call, and NULL if memory is lacking. */
const size_t *nw_plan_bounds(nw_schedule_t *schedule, const nw_coll_buffer_t *buffer, size_t offset,
                             size_t most);

typedef struct nw_block_survey {
    size_t largest;
    size_t unfinished; /* blocks that reach past the earlier rounds, but at least one */
} nw_block_survey_t;

nw_block_survey_t nw_plan_survey(const nw_schedule_t *schedule, const nw_coll_buffer_t *buffer);

/* Has this round take the next `most` of `total` bytes, and returns their offset. */
NW_INLINE size_t nw_plan_segment(nw_schedule_t *schedule, size_t most, size_t total)
{
    const size_t offset = schedule->stage.offset;
    schedule->stage.is_last = total - offset <= most;
    schedule->stage.offset += most;
    return offset;
}

#endif
