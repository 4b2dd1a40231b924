/* Makes all updates of one rank's memory atomic against each other: a reader-writer lock with a
 * bias towards its readers, in the manner of BRAVO.
 *
 * With the bias, an update of one aligned word is a single atomic instruction, and holds the lock
 * shared. Such instructions are atomic against each other whatever their types and widths. Every
 * other update (long, unaligned, custom, or by cross-memory attach) uses plain loads and stores,
 * and holds it exclusively. A target that serves a command does as a local origin would.
 *
 * Each rank has a lock, and a slot that only it writes. A sharer names the lock in its own slot and
 * then reads the mode, so sharers write no common line. An exclusive holder takes the spin lock,
 * writes the mode, and then reads all slots. Both orders are seq_cst, so one sees the other. Only
 * the holder writes the mode, which is one of:
 *
 *   BIASED       sharers may enter;
 *   REVOKING     they may not, but some may still be inside, so a holder must read the slots;
 *   a count      none is inside. Words are updated exclusively too, which takes one atomic
 *                instruction less. The bias comes once they have passed the lock between ranks that
 *                often, with no other update. So the slots are seldom read.
 *
 * Nothing here waits. A stopped rank keeps exclusive holders out until it goes on. A dead rank's
 * update of a word has either happened or not, so anyone may clear its slot, or unlock for it. Any
 * other holder may have left half an update, and its lock is lost for good. */
#ifndef NW_RMA_REGION_UPDATE_LOCK_H
#define NW_RMA_REGION_UPDATE_LOCK_H

#include "base/compiler.h"

#include <stdalign.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    NW_LINE_PAIR = 2 * NW_CACHE_LINE, /* CPUs fetch lines in pairs */

    NW_UPDATE_BIASED = 256,
    NW_UPDATE_REVOKING,
};

typedef struct nw_update_lock {
    alignas(NW_LINE_PAIR) _Atomic(uint32_t) holder; /* 0, or see nw_update_holder */
    _Atomic(uint32_t) mode;
    _Atomic(uint32_t) last_holder;
    atomic_bool is_wanted; /* by the owner, for a command; only a hint */
    alignas(NW_LINE_PAIR) _Atomic(uintptr_t) slot;
} nw_update_lock_t;

/* Those of one node, which lie in one mapping. */
typedef struct nw_update_locks {
    void *first;
    size_t stride;
    size_t count;
} nw_update_locks_t;

/* For the holder. Returns false, and unlocks, if a sharer is still inside. */
bool nw_update_lock_revoke_bias(nw_update_lock_t *lock, const nw_update_locks_t *all);

/* Never 0, and the same in every process. */
NW_INLINE uintptr_t nw_update_lock_mark(const nw_update_lock_t *lock, const nw_update_lock_t *own)
{
    return (uintptr_t)lock - (uintptr_t)own + 1;
}

NW_INLINE void nw_update_unlock_shared(nw_update_lock_t *own)
{
    /* Pairs with the load of the slot when the bias is revoked: the sharer's update is visible. */
    atomic_store_explicit(&own->slot, 0, memory_order_release);
}

/* Also fails while another thread of this rank has the slot. */
NW_INLINE bool nw_update_try_lock_shared(const nw_update_lock_t *lock, nw_update_lock_t *own)
{
    uintptr_t empty = 0;
    if (atomic_load_explicit(&lock->mode, memory_order_relaxed) != NW_UPDATE_BIASED ||
        !atomic_compare_exchange_strong_explicit(&own->slot, &empty, nw_update_lock_mark(lock, own),
                                                 memory_order_seq_cst, memory_order_relaxed))
        return false;
    /* Also pairs with the release of the mode: the last holder's update is visible. */
    if (NW_LIKELY(atomic_load_explicit(&lock->mode, memory_order_seq_cst) == NW_UPDATE_BIASED))
        return true;
    nw_update_unlock_shared(own);
    return false;
}

/* `is_word`: a shared hold would have done for its update. */
NW_INLINE uint32_t nw_update_holder(int rank, bool is_word)
{
    return ((uint32_t)rank + 1) << 1 | is_word;
}

NW_INLINE int nw_update_holder_rank(uint32_t holder)
{
    return (int)(holder >> 1) - 1;
}

NW_INLINE bool nw_update_holder_has_word(uint32_t holder)
{
    return holder & 1;
}

NW_INLINE bool nw_update_lock_claim(nw_update_lock_t *lock, uint32_t holder)
{
    uint32_t nobody = 0;
    /* Pairs with the release of `holder`: the last holder's update and mode are visible. */
    return atomic_compare_exchange_strong_explicit(&lock->holder, &nobody, holder,
                                                   memory_order_acquire, memory_order_relaxed);
}

NW_INLINE uint32_t nw_update_lock_mode(const nw_update_lock_t *lock)
{
    return atomic_load_explicit(&lock->mode, memory_order_relaxed);
}

NW_INLINE bool nw_update_try_lock(nw_update_lock_t *lock, uint32_t holder,
                                  const nw_update_locks_t *all)
{
    return nw_update_lock_claim(lock, holder) &&
           (NW_LIKELY(nw_update_lock_mode(lock) < NW_UPDATE_BIASED) ||
            nw_update_lock_revoke_bias(lock, all));
}

NW_INLINE void nw_update_lock_release(nw_update_lock_t *lock, uint32_t mode)
{
    atomic_store_explicit(&lock->mode, mode, memory_order_release);
    atomic_store_explicit(&lock->holder, 0, memory_order_release);
}

/* Leaves a biased lock alone, and so makes no call. */
NW_INLINE bool nw_update_try_lock_unbiased(nw_update_lock_t *lock, uint32_t holder)
{
    if (nw_update_lock_mode(lock) >= NW_UPDATE_BIASED || !nw_update_lock_claim(lock, holder))
        return false;
    const uint32_t mode = nw_update_lock_mode(lock);
    if (NW_UNLIKELY(mode >= NW_UPDATE_BIASED))
        nw_update_lock_release(lock, mode);
    return mode < NW_UPDATE_BIASED;
}

NW_INLINE void nw_update_unlock(nw_update_lock_t *lock, uint32_t holder)
{
    const uint32_t count =
        nw_update_lock_mode(lock) +
        (atomic_load_explicit(&lock->last_holder, memory_order_relaxed) != holder);
    atomic_store_explicit(&lock->last_holder, holder, memory_order_relaxed);
    nw_update_lock_release(lock, nw_update_holder_has_word(holder) ? count : 0);
}

#endif
