#include "p2p/transfer.h"

#include "base/topology.h"
#include "p2p/direct.h"
#include "p2p/fetch.h"
#include "p2p/staged.h"

static void end(nw_message_t *message)
{
    nw_list_remove(&message->link);
    nw_request_complete(message->transfer.request);
    if (!message->transfer.owes_done)
        message->offer.token = 0;
    nw_message_finish(message);
}

/* Transfers overlap, so each is charged only from the end of the one before. One that has turned
 * into an exchange proves nothing. */
void nw_transfer_succeed(nw_message_t *message)
{
    const nw_transfer_t *transfer = &message->transfer;
    nw_peer_t *peer = message->peer;
    const uint64_t start = nw_max_size(transfer->start, peer->transfers.last_end);
    const uint64_t now = nw_clock_now();
    const nw_choice_t choice = transfer->choice;
    const size_t size = transfer->size;
    const bool was_one_way = transfer->own_offers == peer->outbox.offer_count;
    end(message);
    peer->transfers.last_end = now;
    if (was_one_way)
        nw_tuner_record(choice, size, now - start);
    nw_job.stats.transfers[choice.strategy]++;
}

static bool run(nw_task_t *task)
{
    nw_transfers_t *transfers = NW_CONTAINER_OF(task, nw_transfers_t, task);
    if (nw_direct_advance(transfers) || nw_staged_advance(transfers))
        return true;
    if (nw_list_is_empty(&transfers->direct) && !nw_staged_is_busy(transfers))
        nw_job_retire(task);
    return false;
}

static bool prepare_sleep(nw_task_t *task)
{
    const nw_transfers_t *transfers = NW_CONTAINER_OF(task, nw_transfers_t, task);
    return !nw_direct_is_busy(transfers) && !nw_staged_is_busy(transfers);
}

void nw_transfers_init(nw_transfers_t *transfers)
{
    *transfers = (nw_transfers_t){
        .task = {NW_LIST_INIT(transfers->task.link), run, prepare_sleep},
        .staged = NW_LIST_INIT(transfers->staged),
        .direct = NW_LIST_INIT(transfers->direct),
        .fetched = NW_LIST_INIT(transfers->fetched),
        .next_serial = UINT32_MAX - 1, /* so that every run crosses the wrap */
    };
}

/* Clears the offer's address if it is of no use. */
static nw_reach_t find_reach(nw_message_t *message)
{
    const nw_peer_t *peer = message->peer;
    const nw_cursor_t *data = &message->transfer.request->data;
    const size_t size = message->transfer.size;
    const uint64_t address = message->offer.address;
    if (address != 0 && (nw_tuner_allows(NW_STRATEGY_PULL) || nw_tuner_allows(NW_STRATEGY_SPLIT))) {
        const bool is_contiguous = nw_cursor_is_contiguous(data);
        const bool is_target_mapped =
            is_contiguous && peer->endpoint->ops->map && !peer->transfers.cannot_map &&
            nw_btl_map(nw_peers[nw_job.rank]->endpoint, (uintptr_t)data->layout.base, size);
        if (nw_btl_map(peer->endpoint, address, size))
            return is_target_mapped ? NW_REACH_MAPPED_BOTH : NW_REACH_MAPPED_SOURCE;
        if (is_target_mapped)
            return NW_REACH_MAPPED_TARGET;
        if (peer->endpoint->ops->can_access(peer->endpoint))
            return is_contiguous ? NW_REACH_DIRECT : NW_REACH_STAGING;
    }
    message->offer.address = 0;
    return NW_REACH_STAGING;
}

static nw_company_t company_of(const nw_peer_t *peer)
{
    if (!nw_list_is_empty(&peer->outbox.offered) || !nw_list_is_empty(&peer->outbox.asked))
        return NW_COMPANY_EXCHANGE;
    return nw_transfers_are_done(&peer->transfers) ? NW_COMPANY_NONE : NW_COMPANY_BURST;
}

/* On a crowded CPU the sender is probably not running, so it is better not needed. */
static nw_choice_t choose(const nw_message_t *message, nw_reach_t reach)
{
    nw_peer_t *peer = message->peer;
    const nw_transfer_t *transfer = &message->transfer;
    if (peer->endpoint->transport != NW_TRANSPORT_SM)
        return (nw_choice_t){.strategy = NW_STRATEGY_CACHED};
    const bool has_address = message->offer.address != 0;
    if (has_address && (peer->number == nw_job.rank || nw_backoff_has_met_crowd(transfer->start)) &&
        nw_tuner_allows(NW_STRATEGY_PULL))
        return (nw_choice_t){.strategy = NW_STRATEGY_PULL};
    return nw_tuner_choose(&peer->tuner, peer->endpoint, transfer->size, reach, company_of(peer));
}

void nw_transfer_on_fetched(nw_message_t *message, bool has_worked)
{
    (has_worked ? end : nw_staged_take_up)(message);
}

void nw_transfer_start(nw_message_t *message, nw_request_t *request)
{
    nw_peer_t *peer = message->peer;
    const size_t size = nw_min_size(message->offer.size, request->data.layout.size);
    nw_transfer_t *transfer = &message->transfer;
    *transfer = (nw_transfer_t){
        .request = request,
        .size = size,
        .pulled_from = size,
        .owes_done = true,
        .fills_cache = nw_topology_fills_cache(size),
        .own_offers = peer->outbox.offer_count,
        .start = nw_clock_now(),
    };
    if (size == 0) {
        end(message);
        return;
    }
    if (message->has_key && nw_fetch_start(message))
        return;
    const nw_reach_t reach = find_reach(message);
    transfer->choice = choose(message, reach);
    nw_direct_share_out(message, reach);
    if (message->offer.address != 0)
        nw_job_schedule(&peer->transfers.task);
    if (transfer->choice.strategy >= NW_STRATEGY_PULL)
        nw_list_append(&peer->transfers.direct, &message->link);
    else
        nw_staged_start(message);
}

static void fail_all(nw_list_t *transfers)
{
    NW_LIST_FOR_EACH(link, transfers) {
        nw_message_t *message = NW_CONTAINER_OF(link, nw_message_t, link);
        message->transfer.request->status.result = NW_ERR_PEER_GONE;
        end(message);
    }
}

void nw_transfers_abandon(nw_peer_t *peer)
{
    fail_all(&peer->transfers.direct);
    fail_all(&peer->transfers.staged);
    peer->transfers.unclaimed_since = 0;
    peer->transfers.awaits_wrote = false;
}
