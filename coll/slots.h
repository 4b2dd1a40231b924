/* The straight path for a barrier, and for an allreduce of one cache line, on one node.
 *
 * Each member has a slot of cells in shared memory. The call goes up the tree of leaders, those of
 * the topmost parts read each other, and it comes down again: no frames, no matching and no lock.
 * Operands combine as in coll/algorithms/fold.h. A slot is used again once all who read it have
 * left. */
#ifndef NW_COLL_SLOTS_H
#define NW_COLL_SLOTS_H

#include "coll/cell.h"
#include "coll/group.h"

#include <nearwire/coll.h>

/* Collective and blocking. Unless all members are on one node and have a slot to spare, it leaves
 * the group without. */
nw_result_t nw_slots_open(nw_group_t *group, int tag);

void nw_slots_close(nw_group_t *group);

/* For a group with slots, in its synchronizing call of that number. */
nw_result_t nw_slots_barrier(nw_group_t *group, uint64_t number);

/* `size` is from 1 to NW_CELL_PAYLOAD, and `in` may equal `out`. */
nw_result_t nw_slots_allreduce(nw_group_t *group, uint64_t number, const void *in, void *out,
                               size_t size, const nw_reduction_t *reduction);

#endif
