/* Prefix reductions, which go by the order of the ranks. */
#include "coll/algorithms/algorithms.h"
#include "coll/algorithms/fold.h"

/* This round's part of the output. */
static nw_span_t next_segment(nw_schedule_t *schedule)
{
    const nw_span_t out = nw_whole(&schedule->call->out.layout);
    const size_t most = nw_whole_elements(schedule->call, NW_SHORT_SEGMENT);
    return nw_part(out, nw_plan_segment(schedule, most, out.size), most);
}

static nw_span_t operand_for(nw_schedule_t *schedule, nw_span_t out)
{
    return nw_plan_dense_input(schedule,
                               nw_part(nw_operand_of(schedule->call), out.offset, out.size));
}

static void pass_along(nw_schedule_t *schedule, nw_span_t own, nw_span_t result)
{
    const int rank = schedule->hierarchy->rank;
    if (rank == 0)
        nw_plan_copy(schedule, own, result);
    else
        nw_plan(schedule, NW_STEP_REDUCE_LEFT, rank - 1, own, result);
    if (rank + 1 < schedule->hierarchy->size)
        nw_plan_share(schedule, rank + 1, result);
}

static void pass_along_exclusive(nw_schedule_t *schedule, nw_span_t own, nw_span_t result)
{
    const int rank = schedule->hierarchy->rank;
    const bool is_last = rank + 1 == schedule->hierarchy->size;
    const nw_span_t sum = rank == 0 || is_last ? own : nw_plan_scratch(schedule, own.size);
    nw_plan_copy(schedule, own, sum);
    if (rank > 0)
        nw_plan_receive(schedule, rank - 1, result);
    nw_plan_wait(schedule, NW_STEP_WAIT_RECEIVES);
    if (rank > 0 && !is_last)
        nw_plan(schedule, NW_STEP_REDUCE, 0, result, sum);
    if (!is_last)
        nw_plan_share(schedule, rank + 1, sum);
}

/* The least work, and a pipeline for long arrays. */
NW_SHORT_CALLS void nw_scan_chain(nw_schedule_t *schedule)
{
    const nw_collective_t *call = schedule->call;
    const nw_span_t out = next_segment(schedule);
    const nw_span_t own = operand_for(schedule, out);
    if (call->kind == NW_COLL_EXSCAN && schedule->hierarchy->rank == 0) {
        pass_along_exclusive(schedule, own, own);
        return;
    }
    const nw_span_t result = nw_plan_dense_output(schedule, out);
    if (call->kind == NW_COLL_SCAN)
        pass_along(schedule, own, result);
    else
        pass_along_exclusive(schedule, own, result);
    nw_plan_copy(schedule, result, out);
}

/* Each step doubles the ranks that a sum covers. An exscan then shifts the sums by one rank. */
void nw_scan_doubling(nw_schedule_t *schedule)
{
    const nw_collective_t *call = schedule->call;
    const int rank = schedule->hierarchy->rank;
    const int size = schedule->hierarchy->size;
    const nw_span_t out = next_segment(schedule);
    nw_span_t sum = operand_for(schedule, out);
    for (int distance = 1; distance < size; distance *= 2) {
        if (distance < size - rank)
            nw_plan_send(schedule, rank + distance, sum);
        if (distance > rank)
            continue;
        const nw_span_t wider = nw_plan_scratch(schedule, sum.size);
        nw_plan(schedule, NW_STEP_REDUCE_LEFT, rank - distance, sum, wider);
        sum = wider;
    }
    nw_plan_wait(schedule, NW_STEP_WAIT_ALL);
    if (call->kind == NW_COLL_SCAN)
        nw_plan_copy(schedule, sum, out);
    if (call->kind == NW_COLL_EXSCAN && rank + 1 < size)
        nw_plan_send(schedule, rank + 1, sum);
    if (call->kind == NW_COLL_EXSCAN && rank > 0)
        nw_plan_receive(schedule, rank - 1, out);
}
