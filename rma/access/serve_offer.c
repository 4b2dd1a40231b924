#include "rma/access/serve_offer.h"

#include "base/copy.h"
#include "base/float_mode.h"
#include "p2p/core/area.h"
#include "rma/access/burst.h"
#include "rma/access/offer.h"
#include "rma/access/serve.h"
#include "rma/access/update.h"
#include "rma/state.h"
#include "rma/sync/signal.h"

/* NULL if it lies outside this rank's part. The origin has not checked each range of a list. */
static char *place_of(const nw_region_t *region, nw_win_range_t range)
{
    const size_t limit = region->members[region->rank].part.size;
    if (region->kind != NW_WIN_DYNAMIC &&
        (range.offset > limit || range.size > limit - range.offset))
        return NULL;
    return nw_serve_place(region, range.offset, range.size);
}

static void copy_blocks(nw_peer_t *origin, const struct iovec *blocks, size_t count,
                        nw_access_t access)
{
    for (const struct iovec *block = blocks; block < blocks + count; block++) {
        if (access.result && count == 1 && block->iov_len > NW_CACHE_LINE)
            nw_sm_copy_for(origin->endpoint, access.result, block->iov_base, block->iov_len);
        else if (access.result)
            nw_store(access.result, block->iov_base, block->iov_len);
        else
            nw_store(block->iov_base, access.operand, block->iov_len);
        nw_access_advance(&access, block->iov_len);
    }
}

/* Does all of it, or nothing. Until the claim, the origin may be using the room for something else:
 * a list is then read in vain, but never trusted. */
static bool carry_out(const nw_region_t *region, const nw_member_t *origin, const nw_offer_t *offer,
                      uint32_t number)
{
    char *const room = nw_area_of(origin->peer) + (size_t)offer->room * NW_AREA_UNIT;
    const bool is_list = offer->flags & NW_OFFER_IS_LIST;
    const nw_win_range_t *ranges =
        is_list ? (const void *)room : &(nw_win_range_t){offer->offset, offer->size};
    const size_t count = is_list ? offer->count : 1;
    struct iovec blocks[NW_MOST_OFFERED_RANGES];
    for (size_t i = 0; i < count; i++) {
        const nw_win_range_t range = ranges[i];
        blocks[i] = (struct iovec){place_of(region, range), range.size};
        if (!blocks[i].iov_base)
            return false;
    }
    uint32_t last = number - 1;
    /* Only who wins matters: the frame and the signal order the work. */
    if (!atomic_compare_exchange_strong_explicit(
            &region->control->pairs[origin->rank].decided_offer, &last, number,
            memory_order_relaxed, memory_order_relaxed))
        return false;

    nw_access_t access = {offer->update, offer->flags & NW_OFFER_IS_COPY, offer->operand, NULL};
    const bool is_inline = offer->flags & NW_OFFER_IS_INLINE;
    if (!is_inline)
        access.operand = room + nw_offer_operand_start(offer);
    if (offer->flags & NW_OFFER_FETCHES)
        access.result = is_inline ? origin->part.control->pairs[region->rank].fetched
                                  : room + nw_offer_result_start(offer);
    if (access.is_copy)
        copy_blocks(origin->peer, blocks, count, access);
    else
        nw_region_update_blocks(region, blocks, offer->size, &access);
    return true;
}

static bool is_worth_taking(const nw_offer_t *offer)
{
    const bool is_idle = !nw_progress_is_borrowing_time() && nw_engine.rma->offering == 0;
    if (offer->flags & NW_OFFER_IS_MAPPED)
        return is_idle && (offer->flags & NW_OFFER_IS_COPY || nw_float_mode_is_default());
    return (offer->flags & (NW_OFFER_IS_COPY | NW_OFFER_IS_LIST)) != NW_OFFER_IS_COPY ||
           offer->size < NW_LONG_OFFERED_COPY || is_idle;
}

nw_delivery_t nw_serve_offer(const nw_frame_t *frame)
{
    nw_region_t *region = nw_serve_find_region(nw_header_serial(frame->header));
    if (!region || region->is_zombie)
        return NW_DELIVERY_TAKEN;
    nw_member_t *origin = &region->members[nw_header_value(frame->header)];
    nw_pair_signals_t *signals = &region->control->pairs[origin->rank];
    const uint64_t number = ++origin->served.offers;
    atomic_store_explicit(&signals->seen_offer, (uint32_t)number, memory_order_relaxed);
    nw_offer_t offer;
    memcpy(&offer, frame->payload, sizeof offer);
    nw_update_lock_t *lock = offer.flags & NW_OFFER_IS_COPY ? NULL : &region->control->update_lock;
    const uint32_t holder = nw_update_holder(region->rank, false);
    if (atomic_load_explicit(&signals->decided_offer, memory_order_relaxed) !=
            (uint32_t)(number - 1) ||
        !is_worth_taking(&offer) ||
        (lock && !nw_update_try_lock(lock, holder, &region->update_locks)))
        return NW_DELIVERY_TAKEN;
    if (nw_offer_is_long_get(&offer))
        nw_sm_adopt_distance(origin->peer->endpoint, offer.flags & NW_OFFER_IS_FAR);
    const bool is_done = carry_out(region, origin, &offer, (uint32_t)number);
    if (lock)
        nw_update_unlock(lock, holder);
    if (!is_done)
        return NW_DELIVERY_TAKEN;
    nw_signal_raise(region, origin, &region->control->pairs[region->rank].done_offer, number);
    nw_burst_note_polling(region, origin);
    origin->offers.pause.left = 0; /* it polls while it waits for its own offers */
    return NW_DELIVERY_TAKEN;
}
