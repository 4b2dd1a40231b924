/* Raises the signals in the members' control blocks. The caller names another
 * member's signal by `own`, the one at the same place in its own block. */
#ifndef NW_RMA_SYNC_SIGNAL_H
#define NW_RMA_SYNC_SIGNAL_H

#include "rma/region/liveness.h"

/* Raise it by command. The first needs the engine's lock, and the second takes it. */
nw_result_t nw_signal_write(nw_region_t *region, nw_member_t *target, const nw_signal_t *own,
                            uint64_t value);
nw_result_t nw_signal_send(nw_region_t *region, nw_member_t *target, const nw_signal_t *own,
                           uint64_t value);

NW_INLINE size_t nw_signal_offset(const nw_region_t *region, const nw_signal_t *own)
{
    return (uintptr_t)own - (uintptr_t)region->control;
}

NW_INLINE void nw_signal_store(nw_control_t *control, size_t offset, uint64_t value)
{
    /* Pairs with the acquire of whoever waits for it: the writer's accesses come first. */
    atomic_store_explicit((nw_signal_t *)(void *)((char *)control + offset), value,
                          memory_order_release);
}

NW_INLINE nw_result_t nw_signal_raise(nw_region_t *region, nw_member_t *target,
                                      const nw_signal_t *own, uint64_t value)
{
    if (NW_UNLIKELY(!target->part.control))
        return nw_signal_send(region, target, own, value);
    nw_signal_store(target->part.control, nw_signal_offset(region, own), value);
    nw_member_wake(target);
    return NW_OK;
}

#endif
