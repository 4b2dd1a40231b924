/* The origin's side of offers. */
#include "rma/access/offer.h"

#include "base/clock.h"
#include "base/copy.h"
#include "p2p/core/area.h"
#include "rma/access/burst.h"
#include "rma/region/liveness.h"
#include "rma/state.h"

enum {
    SMALLEST_PIECE = 8 << 10,
    LARGEST_PIECE = 64 << 10,

    CALLS_TIMED = 4,
    BYTES_IN_A_NANOSECOND = 8, /* of cross-memory attach, roughly */
    DISTANT_BYTES_IN_A_NANOSECOND = 4,
    /* Each miss in a row doubles the pause, so that misses cost next to nothing. */
    LONGEST_PAUSE = 4096,
    LONGEST_PAUSE_BEFORE_BURST = 16, /* which one success can start */
};

static const uint64_t distant_round_trip = NW_MICROSECOND;
static const uint64_t longest_patience = 100 * NW_MICROSECOND;

typedef struct piece {
    size_t size;
    const void *result;
    uint64_t patience;
} piece_t;

/* One access. Its offers [first, target->offers.made] are under way. */
typedef struct series {
    const nw_region_t *region;
    nw_member_t *target;
    nw_access_t rest;
    const nw_win_range_t *range; /* the next, of which `within` bytes have been offered */
    const nw_win_range_t *end;
    size_t within;
    size_t piece_size;
    char *result;
    size_t done;
    uint64_t first;
    piece_t pieces[NW_MOST_OPEN_OFFERS];
} series_t;

static nw_pair_signals_t *signals_from(const nw_region_t *region, const nw_member_t *target)
{
    return &region->control->pairs[target->rank];
}

static nw_pair_signals_t *signals_at(const nw_region_t *region, const nw_member_t *target)
{
    return &target->part.control->pairs[region->rank];
}

/* Pairs with the target's release: it is done with the room, and the result is there. */
static bool is_done(const nw_region_t *region, const nw_member_t *target, uint64_t number)
{
    return atomic_load_explicit(&signals_from(region, target)->done_offer, memory_order_acquire) >=
           number;
}

static void free_room(nw_offers_t *offers, uint64_t number)
{
    struct iovec *room = &offers->rooms[number % NW_MOST_OPEN_OFFERS];
    if (room->iov_base)
        nw_area_release(room->iov_base, room->iov_len);
    room->iov_base = NULL;
}

static void settle(const nw_region_t *region, nw_member_t *target)
{
    nw_offers_t *offers = &target->offers;
    if (offers->unfinished == 0 ||
        !(is_done(region, target, offers->unfinished) || nw_member_has_ended(target)))
        return;
    offers->unfinished = 0;
    for (uint64_t number = 0; number < NW_MOST_OPEN_OFFERS; number++)
        free_room(offers, number);
}

/* It must not overtake commands. Without cross-memory attach those are better, as they need no
 * wait, and so are loads and stores where the transport maps the memory. */
static bool may_gain(const nw_member_t *target, nw_win_range_t range)
{
    const nw_peer_t *peer = target->peer;
    if (!target->part.control || target->completion.is_busy || peer->route.is_crowded ||
        peer->state != NW_PEER_ALIVE)
        return false;
    return target->part.data ||
           (peer->endpoint->ops->can_access(peer->endpoint) &&
            !nw_btl_map(peer->endpoint, target->part.address + range.offset, range.size));
}

/* Withdrawn offers must not pile up in front of a target that computes. */
static bool is_due(const nw_region_t *region, nw_member_t *target, nw_offer_pause_t *pause,
                   size_t calls)
{
    nw_offers_t *offers = &target->offers;
    if (pause->left >= calls) {
        pause->left -= calls;
        return false;
    }
    settle(region, target);
    offers->has_withdrawn =
        offers->has_withdrawn && signals_at(region, target)->seen_offer != (uint32_t)offers->made;
    return !offers->is_open && !offers->has_withdrawn && offers->unfinished == 0;
}

/* It depends on the kernel, its mitigations and the hypervisor. */
static uint64_t time_a_call(nw_btl_endpoint_t *endpoint, uint64_t address)
{
    uint64_t least = UINT64_MAX;
    for (int i = 0; i < CALLS_TIMED; i++) {
        const uint64_t start = nw_clock_now();
        endpoint->ops->read(endpoint, &(char){0}, address, 1);
        least = nw_min_size(least, nw_clock_now() - start);
    }
    return least;
}

/* How long that much of the access would take by cross-memory attach, or in a distant cache. */
static uint64_t patience_for(const series_t *series, size_t count, size_t size)
{
    const nw_member_t *target = series->target;
    if (target->part.data)
        return distant_round_trip + size / DISTANT_BYTES_IN_A_NANOSECOND;
    uint64_t *call_time = &nw_engine.rma->call_time;
    if (*call_time == 0)
        *call_time =
            time_a_call(target->peer->endpoint, target->part.address + series->range->offset);
    const nw_access_t *access = &series->rest;
    const bool reads = access->result || access->update.action != NW_ACTION_REPLACE;
    const bool writes = access->update.action != NW_ACTION_KEEP;
    const uint64_t one_way = count * *call_time + size / BYTES_IN_A_NANOSECOND;
    return nw_min_size(reads && writes ? 2 * one_way : one_way, longest_patience);
}

/* A part of the next range, or else as many whole ones as fit. */
static nw_offer_t next_offer(const series_t *series)
{
    const nw_win_range_t *range = series->range;
    const size_t most = nw_min_size((size_t)(series->end - range), NW_MOST_OFFERED_RANGES);
    size_t size = nw_min_size(range->size - series->within, series->piece_size);
    size_t count = 1;
    if (size == range->size)
        while (count < most && range[count].size <= series->piece_size - size)
            size += range[count++].size;
    const bool is_inline =
        count == 1 && size <= sizeof(uint64_t) && series->first > series->target->offers.made;
    return (nw_offer_t){.offset = count > 1 ? count : range->offset + series->within,
                        .update = series->rest.update,
                        .size = (uint32_t)size,
                        .flags = (series->rest.is_copy ? NW_OFFER_IS_COPY : 0) |
                                 (series->rest.result ? NW_OFFER_FETCHES : 0) |
                                 (count > 1 ? NW_OFFER_IS_LIST : 0) |
                                 (is_inline ? NW_OFFER_IS_INLINE : 0) |
                                 (series->target->part.data ? NW_OFFER_IS_MAPPED : 0)};
}

/* Returns where the result will be, or NULL for lack of room. */
static const void *stage(const series_t *series, nw_offer_t *offer, struct iovec *room)
{
    const size_t operand_size = nw_operand_size(offer->update, offer->size);
    if (offer->flags & NW_OFFER_IS_INLINE) {
        if (operand_size > 0)
            memcpy(offer->operand, series->rest.operand, operand_size);
        return signals_from(series->region, series->target)->fetched;
    }
    const size_t size = nw_offer_result_start(offer) + (series->rest.result ? offer->size : 1);
    char *const bytes = nw_area_find_room(size);
    if (!bytes)
        return NULL;
    nw_area_hold(bytes, size);
    *room = (struct iovec){bytes, size};
    offer->room = (uint16_t)((bytes - nw_area_of(nw_peer_at(nw_engine.rank))) / NW_AREA_UNIT);
    if (offer->flags & NW_OFFER_IS_LIST)
        nw_copy(bytes, series->range, offer->count * sizeof *series->range);
    if (operand_size > 0)
        nw_sm_copy_for(series->target->peer->endpoint, bytes + nw_offer_operand_start(offer),
                       nw_without_const(series->rest.operand), operand_size);
    return bytes + nw_offer_result_start(offer);
}

static bool send_offer(series_t *series)
{
    nw_member_t *target = series->target;
    const uint64_t number = target->offers.made + 1;
    if (series->range == series->end || number - series->first == NW_MOST_OPEN_OFFERS)
        return false;
    nw_offer_t offer = next_offer(series);
    nw_btl_endpoint_t *const endpoint = target->peer->endpoint;
    if (nw_offer_is_long_get(&offer) && endpoint->ops->is_far(endpoint, offer.size))
        offer.flags |= NW_OFFER_IS_FAR;
    const size_t count = offer.flags & NW_OFFER_IS_LIST ? offer.count : 1;
    const piece_t piece = {
        offer.size, stage(series, &offer, &target->offers.rooms[number % NW_MOST_OPEN_OFFERS]),
        patience_for(series, count, offer.size)};
    const nw_btl_header_t header =
        nw_header_of_value(NW_AM_OFFER, target->region_id, (uint64_t)series->region->rank);
    if (!piece.result || target->peer->state != NW_PEER_ALIVE ||
        !nw_peer_send_short(target->peer, header, &offer, sizeof offer)) {
        free_room(&target->offers, number);
        return false;
    }
    target->offers.made = number;
    series->pieces[number % NW_MOST_OPEN_OFFERS] = piece;
    nw_access_advance(&series->rest, offer.size);
    series->within += offer.size;
    if (count > 1 || series->within == series->range->size) {
        series->range += count;
        series->within = 0;
    }
    return true;
}

static void finish_first(series_t *series)
{
    const piece_t *piece = &series->pieces[series->first % NW_MOST_OPEN_OFFERS];
    if (series->result)
        nw_copy_by(piece->size < SMALLEST_PIECE ? NW_COPY_BY_VECTORS : NW_COPY_INTERLEAVED,
                   series->result + series->done, piece->result, piece->size);
    if (series->rest.update.action != NW_ACTION_KEEP)
        series->target->peer->bytes_sent += piece->size;
    series->done += piece->size;
    free_room(&series->target->offers, series->first++);
}

/* Not a wait, which may yield: that would cost far more than is to be gained. */
static bool is_done_in_time(const series_t *series, uint64_t number, uint64_t patience)
{
    if (is_done(series->region, series->target, number))
        return true;
    bool is_in_time = false;
    nw_engine_unlock();
    for (const uint64_t end = nw_clock_now() + patience;
         !(is_in_time = is_done(series->region, series->target, number)) && nw_clock_now() < end;)
        nw_progress_step(0);
    nw_engine_lock();
    return is_in_time;
}

static void await(const nw_region_t *region, nw_member_t *target, uint64_t number)
{
    nw_signal_await(
        (nw_awaited_signal_t){&signals_from(region, target)->done_offer, number, target, NULL},
        "one-sided access");
}

void nw_offers_finish(const nw_region_t *region, nw_member_t *target)
{
    if (target->offers.unfinished == 0)
        return;
    await(region, target, target->offers.unfinished);
    nw_engine_lock();
    settle(region, target);
    nw_engine_unlock();
}

static void withdraw(series_t *series)
{
    nw_member_t *target = series->target;
    nw_offers_t *offers = &target->offers;
    /* Only the count matters: frames and signals order the work. */
    const uint32_t decided =
        atomic_exchange_explicit(&signals_at(series->region, target)->decided_offer,
                                 (uint32_t)offers->made, memory_order_relaxed);
    const uint64_t claimed = offers->made - ((uint32_t)offers->made - decided);
    offers->has_withdrawn = claimed < offers->made;
    if (claimed >= series->first && !is_done_in_time(series, claimed, longest_patience)) {
        if (series->rest.is_copy && series->result) {
            offers->unfinished = claimed;
            return;
        }
        nw_engine_unlock();
        await(series->region, target, claimed);
        nw_engine_lock();
    }
    while (series->first <= claimed && is_done(series->region, target, series->first))
        finish_first(series);
    while (series->first <= offers->made)
        free_room(offers, series->first++);
}

static size_t piece_size_for(const nw_win_range_t *range, size_t unit)
{
    const size_t share = nw_round_up(range->size / NW_MOST_OPEN_OFFERS, NW_CACHE_LINE);
    const size_t size = nw_min_size(nw_max_size(share, SMALLEST_PIECE), LARGEST_PIECE);
    return size - size % unit;
}

/* The time that an access has saved so far may be spent on an interrupt at the target. */
static uint64_t patience_for_first(const series_t *series)
{
    return series->pieces[series->first % NW_MOST_OPEN_OFFERS].patience +
           nw_min_size(series->done / BYTES_IN_A_NANOSECOND / 2, longest_patience);
}

static void run(series_t *series, nw_offer_pause_t *pause)
{
    nw_offers_t *offers = &series->target->offers;
    offers->is_open = true;
    nw_engine.rma->offering++;
    for (;;) {
        while (send_offer(series))
            continue;
        if (series->first > offers->made ||
            !is_done_in_time(series, series->first, patience_for_first(series)))
            break;
        finish_first(series);
    }
    const bool was_in_time = series->done > 0;
    if (series->first <= offers->made)
        withdraw(series);
    /* For mapped memory only a miss counts here, since a bandit judges the speed. */
    const bool has_gained = series->target->part.data ? series->done > 0 : was_in_time;
    const size_t longest_pause =
        nw_has_bursts(series->region, series->target) ? LONGEST_PAUSE_BEFORE_BURST : LONGEST_PAUSE;
    pause->last = has_gained ? 0 : nw_min_size(2 * pause->last + 1, longest_pause);
    pause->left = pause->last;
    if (was_in_time)
        nw_burst_note_polling(series->region, series->target);
    nw_engine.rma->offering--;
    offers->is_open = false;
}

size_t nw_offer_access(const nw_region_t *region, nw_member_t *target, const nw_win_range_t *ranges,
                       size_t count, const nw_access_t *access)
{
    nw_offer_pause_t *const pause = access->is_copy && ranges->size >= NW_LONG_OFFERED_COPY
                                        ? &target->offers.pause_of_long_copies
                                        : &target->offers.pause;
    size_t done = 0;
    nw_engine_lock();
    const bool is_eligible = may_gain(target, *ranges);
    if (is_eligible && is_due(region, target, pause, count + ranges->size / SMALLEST_PIECE)) {
        series_t series = {.region = region,
                           .target = target,
                           .rest = *access,
                           .range = ranges,
                           .end = ranges + count,
                           .piece_size = piece_size_for(ranges, access->update.unit),
                           .result = access->result,
                           .first = target->offers.made + 1};
        run(&series, pause);
        done = series.done;
    }
    nw_engine_unlock();
    /* Two ranks that make system calls for each other would otherwise never find one polling. */
    if (is_eligible && done == 0 && !target->part.data)
        nw_progress_step(0);
    return done;
}
