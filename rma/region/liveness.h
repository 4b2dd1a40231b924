/* Waits that a member's end cuts short, and the errors that say so. */
#ifndef NW_RMA_REGION_LIVENESS_H
#define NW_RMA_REGION_LIVENESS_H

#include "rma/region/region.h"

/* Before a wait: has the transport notice a member's end, even if the two have never talked. */
void nw_member_watch(nw_member_t *member);
void nw_region_watch_all(nw_region_t *region);

/* Each words an NW_ERR_PEER_GONE. The second waits a little to learn who has ended, and so must not
 * hold the engine's lock. */
NW_COLD nw_result_t nw_member_explain_end(const nw_member_t *member);
NW_COLD nw_result_t nw_region_explain_end(nw_region_t *region);

/* Pairs with the store at a peer's end: all that it did before is visible. */
NW_INLINE bool nw_member_has_ended(const nw_member_t *member)
{
    return atomic_load_explicit(&member->has_ended, memory_order_acquire);
}

/* A signal that one member is to raise. */
typedef struct nw_awaited_signal {
    const nw_signal_t *signal;
    uint64_t value;
    nw_member_t *writer;
    const nw_signal_t *failure; /* optional: raised after the last value that will ever come */
} nw_awaited_signal_t;

NW_INLINE bool nw_signal_is_raised(const nw_awaited_signal_t *awaited)
{
    return atomic_load_explicit(awaited->signal, memory_order_acquire) >= awaited->value;
}

static inline bool nw_signal_is_decided(void *context)
{
    const nw_awaited_signal_t *awaited = context;
    return nw_signal_is_raised(awaited) || nw_member_has_ended(awaited->writer) ||
           (awaited->failure && *awaited->failure != 0);
}

/* Returns false if the writer has ended, or failed, without raising it. */
NW_INLINE bool nw_signal_await(nw_awaited_signal_t awaited, const char *call)
{
    if (NW_UNLIKELY(!atomic_load_explicit(&awaited.writer->is_watched, memory_order_relaxed)))
        nw_member_watch(awaited.writer);
    nw_progress_watch(call, awaited.writer->peer->number, nw_signal_is_decided, &awaited);
    return nw_signal_is_raised(&awaited);
}

#endif
