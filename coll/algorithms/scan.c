/* Prefix reductions, which go by the order of the ranks. */
#include "coll/algorithms/algorithms.h"
#include "coll/algorithms/fold.h"

static void pass_along(nw_schedule_t *schedule, nw_region_t own, nw_region_t result)
{
    const int rank = schedule->hierarchy->rank;
    if (rank == 0)
        nw_plan_copy(schedule, own, result);
    else
        nw_plan(schedule, NW_STEP_REDUCE_LEFT, rank - 1, own, result);
    if (rank + 1 < schedule->hierarchy->size)
        nw_plan_share(schedule, rank + 1, result);
}

static void pass_along_exclusive(nw_schedule_t *schedule, nw_region_t own, nw_region_t result)
{
    const int rank = schedule->hierarchy->rank;
    const bool is_last = rank + 1 == schedule->hierarchy->size;
    const nw_region_t sum = rank == 0 || is_last ? own : nw_plan_scratch(schedule, own.size);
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
void nw_scan_chain(nw_schedule_t *schedule)
{
    const nw_collective_t *call = schedule->call;
    const size_t most = nw_whole_elements(call, NW_SHORT_SEGMENT);
    const size_t offset = nw_plan_segment(schedule, most, nw_operand_of(call).size);
    const nw_region_t own =
        nw_plan_dense_input(schedule, nw_part(nw_operand_of(call), offset, most));
    if (call->kind == NW_COLL_EXSCAN && schedule->hierarchy->rank == 0) {
        pass_along_exclusive(schedule, own, own);
        return;
    }
    const nw_region_t out = {&call->out.layout, offset, own.size};
    const nw_region_t result = nw_plan_dense_output(schedule, out);
    (call->kind == NW_COLL_SCAN ? pass_along : pass_along_exclusive)(schedule, own, result);
    nw_plan_copy(schedule, result, out);
}

/* Each step doubles the ranks that a sum covers. An exscan then shifts the sums by one rank. */
void nw_scan_doubling(nw_schedule_t *schedule)
{
    const nw_collective_t *call = schedule->call;
    const int rank = schedule->hierarchy->rank;
    const int size = schedule->hierarchy->size;
    nw_region_t sum = nw_plan_dense_input(schedule, nw_operand_of(call));
    for (int distance = 1; distance < size; distance *= 2) {
        if (distance < size - rank)
            nw_plan_send(schedule, rank + distance, sum);
        if (distance > rank)
            continue;
        const nw_region_t wider = nw_plan_scratch(schedule, sum.size);
        nw_plan(schedule, NW_STEP_REDUCE_LEFT, rank - distance, sum, wider);
        sum = wider;
    }
    nw_plan_wait(schedule, NW_STEP_WAIT_ALL);
    if (call->kind == NW_COLL_SCAN)
        nw_plan_copy(schedule, sum, nw_whole(&call->out.layout));
    if (call->kind == NW_COLL_EXSCAN && rank + 1 < size)
        nw_plan_send(schedule, rank + 1, sum);
    if (call->kind == NW_COLL_EXSCAN && rank > 0)
        nw_plan_receive(schedule, rank - 1, nw_whole(&call->out.layout));
    schedule->stage.is_last = true;
}
