/* Backoff between polls that found nothing: spin, yield, then sleep.
 *
 * Affinity masks and quotas do not reveal oversubscription, but yields do. If they switch to other
 * threads, the CPU is "crowded" and spinning only delays them. If they lose it for whole time
 * slices, sleeping is better, because the kernel lets a woken thread run at once. */
#ifndef NW_BASE_BACKOFF_H
#define NW_BASE_BACKOFF_H

#include "base/compiler.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* Zero at the start of a wait, and whenever something has moved. */
typedef struct nw_backoff {
    uint32_t spins;
    uint32_t ticket; /* of the last sleep */
    uint64_t first_yield;
} nw_backoff_t;

/* Polls between two yields; zero while the CPU is crowded. */
extern _Atomic(uint32_t) nw_backoff_spin_limit;

NW_INLINE bool nw_backoff_is_crowded(void)
{
    return atomic_load_explicit(&nw_backoff_spin_limit, memory_order_relaxed) == 0;
}

/* Whether this thread has lately had to share its CPU. */
bool nw_backoff_has_met_crowd(uint64_t now);

/* Returns false when it is time to yield. */
NW_INLINE bool nw_backoff_spin(nw_backoff_t *backoff)
{
    return backoff->spins++ < atomic_load_explicit(&nw_backoff_spin_limit, memory_order_relaxed);
}

/* Returns false when it is time to sleep. */
bool nw_backoff_yield(nw_backoff_t *backoff);

/* For a caller that should have slept and could not. */
void nw_backoff_stay_awake(nw_backoff_t *backoff);

/* For a poll that found nothing, in a caller that must not sleep and may have work of its own. */
void nw_backoff_poll_failed(void);

#endif
