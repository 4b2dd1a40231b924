/* Steps that combine operands.
 *
 * Every reduction but a scan combines a group's parts as a op (b op (c op ...)), from the lowest
 * level up. So its bits depend on neither the algorithm nor the root, if the operation commutes
 * where it is said to. */
#ifndef NW_COLL_ALGORITHMS_FOLD_H
#define NW_COLL_ALGORITHMS_FOLD_H

#include "coll/algorithms/schedule.h"

/* Each of two or more ranks has sent an operand; this rank's, if it is one of them, is `own`.
 * Neither span has gaps, and they may be the same. */
void nw_plan_fold(nw_schedule_t *schedule, const int *ranks, int count, nw_span_t own,
                  nw_span_t result);

/* The same, where no other rank combines these bytes. A program's function leaves its result in the
 * right operand, so if it commutes, a pair is put in the order that saves a copy. */
void nw_plan_fold_slice(nw_schedule_t *schedule, const int *ranks, int count, nw_span_t own,
                        nw_span_t result);

/* The span, or a packed copy if it has gaps. */
nw_span_t nw_plan_dense_input(nw_schedule_t *schedule, nw_span_t span);

/* The span, or room for its bytes if it has gaps. The caller copies them there in the end. */
nw_span_t nw_plan_dense_output(nw_schedule_t *schedule, nw_span_t span);

/* The most whole elements in that many bytes, but at least one. */
NW_INLINE size_t nw_whole_elements(const nw_collective_t *call, size_t size)
{
    const size_t element = nw_element_size(call);
    return nw_max_size(size - size % element, element);
}

#endif
