#include "rma/completion/offer.h"

#include "base/clock.h"
#include "rma/region/liveness.h"

enum {
    CALLS_TIMED = 4,
    BYTES_IN_A_NANOSECOND = 8, /* of cross-memory attach, roughly */
    /* Each refused or late offer in a row doubles the pause, so that they cost next to nothing. */
    LONGEST_PAUSE = 4096,
};

static const uint64_t longest_patience = 100 * NW_MICROSECOND;

typedef struct nw_open_offer {
    void *result;
    uint64_t patience;
    bool is_taken;
    nw_signal_t has_verdict;
} open_offer_t;

static bool is_first_to_decide(nw_control_t *control, int origin, uint64_t number)
{
    /* Only who wins matters: the work itself is ordered by the frames around it. */
    return atomic_exchange_explicit(&control->pairs[origin].decided_offer, number,
                                    memory_order_relaxed) != number;
}

/* It must not overtake commands. Without cross-memory attach those are better, as they need no
 * wait, and so are loads and stores where the memory is mapped. */
static bool may_gain(const nw_member_t *target, const nw_offer_t *offer)
{
    const nw_peer_t *peer = target->peer;
    return offer->size <= NW_LARGEST_OFFER && target->part.control && !target->completion.is_busy &&
           !peer->route.is_crowded && peer->state == NW_PEER_ALIVE &&
           peer->endpoint->ops->can_access(peer->endpoint) &&
           !nw_btl_map(peer->endpoint, target->part.address + offer->ranges->offset,
                       offer->ranges->size);
}

static bool is_due(nw_offers_t *offers, size_t count)
{
    if (offers->pause < count)
        return !offers->awaits_verdict;
    offers->pause -= count;
    return false;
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

/* How long the access would take by cross-memory attach. */
static uint64_t patience_for(const nw_member_t *target, const nw_offer_t *offer)
{
    nw_offers_t *offers = &target->peer->channel->offers;
    if (offers->call_time == 0)
        offers->call_time =
            time_a_call(target->peer->endpoint, target->part.address + offer->ranges->offset);
    const bool reads = offer->result || offer->update.action != NW_ACTION_REPLACE;
    const bool writes = offer->update.action != NW_ACTION_KEEP;
    const uint64_t one_way = offer->count * offers->call_time + offer->size / BYTES_IN_A_NANOSECOND;
    return nw_min_size(reads && writes ? 2 * one_way : one_way, longest_patience);
}

static bool send_offer(const nw_region_t *region, const nw_member_t *target,
                       const nw_offer_t *offer, open_offer_t *open)
{
    const nw_command_t command = {.kind = NW_COMMAND_OFFER,
                                  .fetches = offer->result != NULL,
                                  .ranges = offer->count > 1 ? (uint16_t)offer->count : 0,
                                  .size = (uint32_t)offer->size,
                                  .region_id = target->region_id,
                                  .origin = region->rank,
                                  .offset = offer->ranges->offset,
                                  .update = offer->update};
    nw_channel_t *channel = may_gain(target, offer) ? nw_channel_to(target->peer) : NULL;
    if (!channel || !is_due(&channel->offers, offer->count) ||
        !nw_channel_reserve(channel, nw_command_payload_size(&command)))
        return false;
    open->patience = patience_for(target, offer);
    nw_channel_write_two(channel, &command, offer->ranges, command.ranges * sizeof *offer->ranges,
                         offer->operand);
    nw_channel_push(channel);
    channel->offers.made++;
    channel->offers.awaits_verdict = true;
    channel->offers.open = open;
    return true;
}

/* With the engine's lock, which it lets go of for a while if the target has been first. */
static void withdraw_or_await(const nw_region_t *region, nw_member_t *target, open_offer_t *open)
{
    nw_offers_t *offers = &target->peer->channel->offers;
    if (!is_first_to_decide(target->part.control, region->rank, offers->made)) {
        nw_engine_unlock();
        nw_signal_await((nw_awaited_signal_t){&open->has_verdict, 1, target, NULL},
                        "one-sided access");
        nw_engine_lock();
    }
    if (offers->open == open)
        offers->open = NULL;
}

bool nw_offer_make(const nw_region_t *region, nw_member_t *target, const nw_offer_t *offer)
{
    open_offer_t open = {.result = offer->result};
    nw_engine_lock();
    const bool is_sent = send_offer(region, target, offer, &open);
    nw_engine_unlock();
    if (!is_sent)
        return false;
    /* Not a wait, which may yield: that would cost far more than is to be gained. */
    for (const uint64_t end = nw_clock_now() + open.patience;
         !open.has_verdict && nw_clock_now() < end;)
        nw_progress_step(0);

    nw_engine_lock();
    nw_offers_t *offers = &target->peer->channel->offers;
    offers->last_pause = open.is_taken ? 0 : nw_min_size(2 * offers->last_pause + 1, LONGEST_PAUSE);
    offers->pause = offers->last_pause;
    if (!open.has_verdict)
        withdraw_or_await(region, target, &open);
    nw_engine_unlock();
    return open.is_taken;
}

bool nw_offer_claim(nw_channel_t *channel, const nw_region_t *region)
{
    const uint64_t number = ++channel->offers.received;
    return region && is_first_to_decide(region->control, channel->command.origin, number);
}

void nw_offer_give_verdict(nw_channel_t *channel, bool is_taken, const void *earlier)
{
    const nw_command_t *offer = &channel->command;
    const nw_command_t verdict = {.kind = NW_COMMAND_VERDICT,
                                  .size = is_taken && offer->fetches ? offer->size : 0,
                                  .value = is_taken};
    nw_channel_write(channel, &verdict, earlier);
}

void *nw_offer_sink(const nw_channel_t *channel)
{
    return channel->offers.open ? channel->offers.open->result : NULL;
}

void nw_offer_take_verdict(nw_channel_t *channel)
{
    nw_offers_t *offers = &channel->offers;
    open_offer_t *open = offers->open;
    offers->awaits_verdict = false;
    if (!open)
        return;
    offers->open = NULL;
    open->is_taken = channel->command.value;
    open->has_verdict = 1;
}
