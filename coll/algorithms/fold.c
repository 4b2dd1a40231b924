#include "coll/algorithms/fold.h"

static void fold_into(nw_schedule_t *schedule, const int *ranks, int count, nw_span_t own,
                      nw_span_t sum)
{
    const int rank = schedule->hierarchy->rank;
    int next = count - 3;
    if (ranks[count - 1] == rank) {
        nw_plan(schedule, NW_STEP_REDUCE_LEFT, ranks[count - 2], own, sum);
    } else if (ranks[count - 2] == rank) {
        nw_plan(schedule, NW_STEP_REDUCE_RIGHT, ranks[count - 1], own, sum);
    } else {
        nw_plan_receive(schedule, ranks[count - 1], sum);
        nw_plan_wait(schedule, NW_STEP_WAIT_RECEIVES);
        next++;
    }
    for (; next >= 0; next--) {
        if (ranks[next] == rank)
            nw_plan(schedule, NW_STEP_REDUCE, 0, own, sum);
        else
            nw_plan(schedule, NW_STEP_REDUCE_LEFT, ranks[next], sum, sum);
    }
}

void nw_plan_fold(nw_schedule_t *schedule, const int *ranks, int count, nw_span_t own,
                  nw_span_t result)
{
    const bool would_overwrite = count > 2 && nw_is_same_place(own, result);
    const nw_span_t sum = would_overwrite ? nw_plan_scratch(schedule, result.size) : result;
    fold_into(schedule, ranks, count, own, sum);
    nw_plan_copy(schedule, sum, result);
}

void nw_plan_fold_slice(nw_schedule_t *schedule, const int *ranks, int count, nw_span_t own,
                        nw_span_t result)
{
    const nw_reduction_t *reduction = &schedule->call->reduction;
    const int rank = schedule->hierarchy->rank;
    if (count != 2 || !reduction->function || reduction->keeps_order ||
        (ranks[0] != rank && ranks[1] != rank)) {
        nw_plan_fold(schedule, ranks, count, own, result);
        return;
    }
    const bool is_in_place = nw_is_same_place(own, result);
    nw_plan(schedule, is_in_place ? NW_STEP_REDUCE_LEFT : NW_STEP_REDUCE_RIGHT,
            ranks[ranks[0] == rank], own, result);
}

nw_span_t nw_plan_dense_output(nw_schedule_t *schedule, nw_span_t span)
{
    return nw_has_gaps(span) ? nw_plan_scratch(schedule, span.size) : span;
}

nw_span_t nw_plan_dense_input(nw_schedule_t *schedule, nw_span_t span)
{
    const nw_span_t dense = nw_plan_dense_output(schedule, span);
    nw_plan_copy(schedule, span, dense);
    return dense;
}
