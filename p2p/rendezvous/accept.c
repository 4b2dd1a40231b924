#include "p2p/rendezvous/accept.h"

#include "base/topology.h"
#include "p2p/rendezvous/advice.h"
#include "p2p/rendezvous/rdma_get.h"
#include "p2p/rendezvous/single_copy.h"
#include "p2p/rendezvous/staged.h"

#include <stdlib.h>

/* On a crowded node, a rank that pulled from several senders would make all the copies while they
 * wait. If they stage, they share the work. That shows only once the receives have all been posted,
 * and so when a pull's turn comes. Says whether it has chosen again for the first. */
static bool share_out_fan_in(nw_transfers_t *transfers)
{
    if (nw_p2p()->peers_with_transfers < 2 || nw_p2p()->rendezvous_sends > 0 ||
        nw_list_is_empty(&transfers->single_copy) || nw_progress_is_borrowing_time())
        return false;
    nw_message_t *const first = NW_CONTAINER_OF(transfers->single_copy.next, nw_message_t, link);
    nw_transfer_t *const transfer = &first->transfer;
    if (!transfer->may_stage_instead || !nw_sm_crowd_fits_cache(nw_engine.sm, 0))
        return false;
    transfer->may_stage_instead = false;
    transfer->choice = nw_tuner_choose(&first->peer->tuner, first->peer->endpoint, transfer->size,
                                       NW_REACH_DIRECT, NW_TRAFFIC_EXCHANGE);
    if (transfer->choice.strategy < NW_STRATEGY_PULL)
        nw_staged_start(first);
    return true;
}

static bool run(nw_task_t *task)
{
    nw_transfers_t *transfers = NW_CONTAINER_OF(task, nw_transfers_t, task);
    while (share_out_fan_in(transfers))
        continue;
    if (nw_single_copy_advance(transfers) || nw_staged_advance(transfers))
        return true;
    if (nw_list_is_empty(&transfers->single_copy) && !nw_staged_is_busy(transfers))
        nw_task_retire(task);
    return false;
}

static bool prepare_sleep(nw_task_t *task)
{
    const nw_transfers_t *transfers = NW_CONTAINER_OF(task, nw_transfers_t, task);
    return !nw_single_copy_is_busy(transfers) && !nw_staged_is_busy(transfers);
}

void nw_transfers_init(nw_transfers_t *transfers)
{
    *transfers = (nw_transfers_t){
        .task = {NW_LIST_INIT(transfers->task.link), run, prepare_sleep},
        .staged = NW_LIST_INIT(transfers->staged),
        .single_copy = NW_LIST_INIT(transfers->single_copy),
        .rdma = NW_LIST_INIT(transfers->rdma),
        .next_serial = UINT32_MAX - 1, /* so that every run crosses the wrap */
    };
}

/* Clears `may_pull` if no single copy is possible. */
static nw_reach_t find_reach(nw_message_t *message)
{
    const nw_peer_t *peer = message->peer;
    const nw_cursor_t *data = &message->transfer.request->data;
    const size_t size = message->transfer.size;
    const uint64_t address = message->address;
    if (message->may_pull &&
        (nw_tuner_allows(NW_STRATEGY_PULL) || nw_tuner_allows(NW_STRATEGY_SPLIT))) {
        const bool is_contiguous = nw_cursor_is_contiguous(data);
        const bool is_target_mapped =
            is_contiguous && peer->endpoint->ops->map && !peer->transfers.cannot_map &&
            nw_btl_map(nw_peer_at(nw_engine.rank)->endpoint, (uintptr_t)data->layout.base, size);
        if (nw_btl_map(peer->endpoint, address, size))
            return is_target_mapped ? NW_REACH_MAPPED_BOTH : NW_REACH_MAPPED_SOURCE;
        if (is_target_mapped)
            return NW_REACH_MAPPED_TARGET;
        if (peer->endpoint->ops->can_access(peer->endpoint))
            return is_contiguous ? NW_REACH_DIRECT : NW_REACH_STAGING;
    }
    message->may_pull = false;
    return NW_REACH_STAGING;
}

static nw_traffic_t traffic_of(const nw_message_t *message)
{
    const nw_peer_t *peer = message->peer;
    if (peer->route.is_crowded || message->transfer.has_crossed || message->advice.is_binding)
        return NW_TRAFFIC_EXCHANGE;
    return nw_transfers_are_done(&peer->transfers) ? NW_TRAFFIC_SINGLE : NW_TRAFFIC_BURST;
}

/* On a crowded CPU the sender is probably not running, so it is better not needed. But on a crowded
 * node it soon will be, and two copies beat the kernel's one if the staged bytes stay in cache, the
 * message needs few of its turns, and this rank has to wait anyway: for a send, or for more from
 * this peer. */
static bool is_sender_worth_waiting_for(const nw_transfers_t *transfers, nw_reach_t reach,
                                        size_t size)
{
    enum {
        SMALLEST_PULLED_IN_A_CROWD = 768 << 10
    };
    return !nw_backoff_has_met_crowd(transfers->timed_from) ||
           (reach == NW_REACH_DIRECT && size < SMALLEST_PULLED_IN_A_CROWD &&
            (nw_p2p()->rendezvous_sends > 0 || !nw_transfers_are_done(transfers)) &&
            nw_sm_crowd_fits_cache(nw_engine.sm, nw_p2p()->rendezvous_peak * size));
}

static nw_choice_t choose(const nw_message_t *message, nw_reach_t reach)
{
    nw_peer_t *peer = message->peer;
    const nw_transfer_t *transfer = &message->transfer;
    if (peer->endpoint->transport != NW_TRANSPORT_SM)
        return (nw_choice_t){.strategy = NW_STRATEGY_CACHED};
    if (message->may_pull &&
        (peer->number == nw_engine.rank ||
         (reach == NW_REACH_DIRECT && nw_is_pull_advised(message)) ||
         !is_sender_worth_waiting_for(&peer->transfers, reach, transfer->size)) &&
        nw_tuner_allows(NW_STRATEGY_PULL))
        return (nw_choice_t){.strategy = NW_STRATEGY_PULL};
    return nw_tuner_choose(&peer->tuner, peer->endpoint, transfer->size, reach,
                           traffic_of(message));
}

/* A handshake keeps a sender from working while its receiver does. So one whose receiver was ready,
 * and stages anyway, may do without for a while. That much is within its quota of the staging area.
 */
static uint32_t credit_for(const nw_message_t *message, bool was_awaited)
{
    enum {
        CREDIT = 384 << 10
    };
    return was_awaited && !message->peer->transfers.was_exchange &&
                   nw_tuner_favours_staging(message->transfer.choice)
               ? CREDIT
               : 0;
}

/* The bytes stay there until the FIN, even if the sender has ended. */
static void read_from_area(nw_message_t *message, nw_request_t *request)
{
    nw_cursor_store(&request->data, 0, nw_area_of(message->peer) + message->address, message->size);
    nw_request_complete(request);
    nw_message_finish(message);
}

void nw_rendezvous_accept(nw_message_t *message, nw_request_t *request, bool was_awaited)
{
    if (message->place == NW_PAYLOAD_IN_AREA) {
        read_from_area(message, request);
        return;
    }
    nw_peer_t *peer = message->peer;
    const size_t size = nw_min_size(message->size, request->data.layout.size);
    nw_transfer_t *transfer = &message->transfer;
    *transfer = (nw_transfer_t){
        .request = request,
        .size = size,
        .pulled_from = size,
        .has_crossed =
            !nw_list_is_empty(&peer->outbox.unanswered) || !nw_list_is_empty(&peer->outbox.cleared),
        .fills_cache = nw_topology_fills_cache(size),
        .rts_count = peer->outbox.rts_count,
    };
    if (nw_transfers_are_done(&peer->transfers)) {
        peer->transfers.timed_from = nw_clock_now();
        nw_p2p()->peers_with_transfers++;
    }
    if (peer->obstacles & NW_PEER_IS_GONE)
        request->status.result = NW_ERR_PEER_GONE;
    if (size == 0 || peer->obstacles & NW_PEER_IS_GONE) {
        nw_transfer_end(message);
        return;
    }
    if (message->place == NW_PAYLOAD_REGISTERED && nw_rdma_get_start(message))
        return;
    const nw_reach_t reach = find_reach(message);
    transfer->choice = choose(message, reach);
    transfer->may_stage_instead = transfer->choice.strategy == NW_STRATEGY_PULL &&
                                  reach == NW_REACH_DIRECT && peer->number != nw_engine.rank &&
                                  !nw_is_pull_advised(message);
    transfer->credit = credit_for(message, was_awaited);
    nw_single_copy_share_out(message, reach);
    if (message->may_pull)
        nw_task_schedule(&peer->transfers.task);
    if (transfer->choice.strategy >= NW_STRATEGY_PULL)
        nw_list_append(&peer->transfers.single_copy, &message->link);
    else
        nw_staged_start(message);
}

/* A twin of the message answers the sender, and the message keeps its place in matching. */
bool nw_rendezvous_accept_into_buffer(nw_message_t *message)
{
    nw_buffer_t *buffer = nw_buffer_new(message->size);
    if (!buffer)
        nw_message_warn_of_memory(message->peer);
    nw_message_t *twin =
        buffer ? nw_message_new(message->peer, message->envelope, message->size, 0) : NULL;
    if (!twin) {
        free(buffer);
        return false;
    }
    twin->token = message->token;
    twin->address = message->address;
    twin->may_pull = message->may_pull;
    twin->owes_fin = true;
    message->owes_fin = false;
    message->place = NW_PAYLOAD_BUFFERED;
    message->buffer = buffer;
    nw_message_match(twin, &buffer->fill);
    nw_rendezvous_accept(twin, &buffer->fill, false);
    return true;
}

static void fail_all(nw_list_t *transfers)
{
    NW_LIST_FOR_EACH(link, transfers) {
        nw_message_t *message = NW_CONTAINER_OF(link, nw_message_t, link);
        message->transfer.request->status.result = NW_ERR_PEER_GONE;
        nw_transfer_end(message);
    }
}

void nw_transfers_abandon(nw_peer_t *peer)
{
    fail_all(&peer->transfers.single_copy);
    fail_all(&peer->transfers.staged);
    peer->transfers.is_unclaimed = false;
    peer->transfers.awaits_wrote = false;
}
