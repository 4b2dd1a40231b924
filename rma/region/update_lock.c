#include "rma/region/update_lock.h"

NW_OUT_OF_LINE bool nw_update_lock_revoke_bias(nw_update_lock_t *lock, const nw_update_locks_t *all)
{
    atomic_store_explicit(&lock->mode, NW_UPDATE_REVOKING, memory_order_seq_cst);
    for (size_t i = 0; i < all->count; i++) {
        const nw_update_lock_t *other = (void *)((char *)all->first + i * all->stride);
        if (atomic_load_explicit(&other->slot, memory_order_seq_cst) ==
            nw_update_lock_mark(lock, other)) {
            nw_update_lock_release(lock, NW_UPDATE_REVOKING);
            return false;
        }
    }
    atomic_store_explicit(&lock->mode, 0, memory_order_relaxed);
    return true;
}
