/* Backoff between polls that found nothing: spin, yield, then sleep.
 *
 * On a node with more ranks than CPUs, a wait yields at once, and sleeps if a few turns bring
 * nothing. Elsewhere the yields tell who else wants the CPU. If they switch to other threads, the
 * CPU is crowded and spinning only delays them. If they lose it for whole time slices, to a busy
 * process, they are left out: the wait spins for a while, and then sleeps.
 *
 * Under a host that never yields, a yield must not cost the program time that it would have had.
 * So only other ranks make a CPU crowded, and polls yield ever less often while that brings no
 * news, since their caller may be at work. */
#ifndef NW_BASE_BACKOFF_H
#define NW_BASE_BACKOFF_H

#include "base/compiler.h"
#include "base/crowd.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    NW_SPINS_WITHOUT_PAUSE = 128,
    /* In a crowd, a rank on another CPU is often about to answer when this one's turn has come.
     * In a longer wait, that would only lengthen every round of turns. */
    NW_SPINS_AFTER_A_YIELD = 16,
    NW_MOVES_BETWEEN_YIELDS = 16,
};

/* Zero at the start of a wait, and whenever something has moved. */
typedef struct nw_backoff {
    uint32_t spins;
    uint32_t ticket; /* of the last sleep */
    uint32_t yields;
    uint64_t first_yield;
} nw_backoff_t;

/* Polls between two yields; zero while the CPU is crowded. */
extern _Atomic(uint32_t) nw_backoff_spin_limit;

NW_INLINE bool nw_backoff_is_crowded(void)
{
    return atomic_load_explicit(&nw_backoff_spin_limit, memory_order_relaxed) == 0;
}

void nw_backoff_set_crowd(nw_crowd_t node);

/* See `yields` in nw_host_t. */
void nw_backoff_follow_host(const bool *yields);

/* Whether this thread has lately had to share its CPU. */
bool nw_backoff_has_met_crowd(uint64_t now);

void nw_backoff_give_way(void);

/* After something has moved in a wait, for that many times. In a crowd, other ranks' messages must
 * not keep the CPU from the one that is awaited. */
NW_INLINE void nw_backoff_restart(nw_backoff_t *backoff, uint32_t moves)
{
    *backoff = (nw_backoff_t){0};
    if (NW_UNLIKELY(moves % NW_MOVES_BETWEEN_YIELDS == 0))
        nw_backoff_give_way();
}

/* Returns false when it is time to yield. A pause leaves the core to its other hardware thread, but
 * delays the next poll, so an answer that comes at once is awaited without. */
NW_INLINE bool nw_backoff_spin(nw_backoff_t *backoff)
{
    if (backoff->spins >= NW_SPINS_WITHOUT_PAUSE)
        nw_cpu_pause();
    return backoff->spins++ < atomic_load_explicit(&nw_backoff_spin_limit, memory_order_relaxed) ||
           (backoff->yields == 1 && backoff->spins <= NW_SPINS_AFTER_A_YIELD);
}

/* On a crowded node most waits end after one yield, which this makes with no other work. Returns
 * false elsewhere, for later yields, and now and then, so that the caller's other work gets done.
 */
bool nw_backoff_yield_at_once(nw_backoff_t *backoff);

/* Returns false when it is time to sleep. */
bool nw_backoff_yield(nw_backoff_t *backoff);

/* For a caller that should have slept and could not. */
void nw_backoff_stay_awake(nw_backoff_t *backoff);

/* For polls that found nothing, in a caller that must not sleep and may have work of its own.
 * `has_sent` is since the last such poll. Returns true if it has yielded, and the caller then
 * polls again and calls nw_backoff_note_yield. */
bool nw_backoff_poll_failed(unsigned count, bool has_sent);

/* Only yields that bring news are soon repeated. */
void nw_backoff_note_yield(bool has_brought_news);

/* Only failures in a row lead to a yield. */
void nw_backoff_poll_succeeded(void);

#endif
