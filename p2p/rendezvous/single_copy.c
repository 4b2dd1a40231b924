#include "p2p/rendezvous/single_copy.h"

#include "p2p/rendezvous/advice.h"
#include "p2p/rendezvous/staged.h"

enum {
    SHARE_ALIGNMENT = 4 << 10,
};

static nw_message_t *first_of(const nw_transfers_t *transfers)
{
    return NW_CONTAINER_OF(transfers->single_copy.next, nw_message_t, link);
}

/* Each rank of a pair takes the same half in both directions, so that data which is passed back
 * stays in one cache. */
void nw_single_copy_share_out(nw_message_t *message, nw_reach_t reach)
{
    nw_transfer_t *transfer = &message->transfer;
    const size_t middle = transfer->size / 2 / SHARE_ALIGNMENT * SHARE_ALIGNMENT;
    transfer->sender_to = transfer->size;
    if (reach == NW_REACH_MAPPED_TARGET)
        return;
    if (message->peer->number < nw_engine.rank && middle > 0)
        transfer->sender_to = middle;
    else
        transfer->sender_from = middle;
}

static bool is_left_to_sender(const nw_transfer_t *transfer)
{
    return transfer->sender_to - transfer->sender_from == transfer->size;
}

static bool send_split(const nw_message_t *message)
{
    const nw_transfer_t *transfer = &message->transfer;
    nw_peer_t *peer = message->peer;
    const nw_split_t split = {
        .ticket = peer->transfers.ticket + 1,
        .address = (uintptr_t)transfer->request->data.layout.base + transfer->sender_from,
        .offset = transfer->sender_from,
        .size = transfer->sender_to - transfer->sender_from,
        .is_whole = is_left_to_sender(transfer),
    };
    if (!nw_peer_send_short(peer, nw_header_of_value(NW_AM_SPLIT, 0, message->token), &split,
                            sizeof split))
        return false;
    peer->transfers.ticket++;
    return true;
}

static void end_split(nw_peer_t *peer, bool has_written)
{
    nw_message_t *message = first_of(&peer->transfers);
    const nw_transfer_t *transfer = &message->transfer;
    peer->transfers.awaits_wrote = false;
    peer->transfers.is_unclaimed = false;
    if (transfer->has_own_share &&
        (has_written || nw_transfer_pull(message, transfer->sender_from, transfer->sender_to)))
        nw_transfer_succeed(message);
    else
        nw_staged_take_up(message);
}

/* Once the sender has claimed its share, the buffer is in use until its WROTE comes. */
static void take_back_share(nw_peer_t *peer)
{
    peer->transfers.is_unclaimed = false;
    if (peer->endpoint->ops->claim(peer->endpoint, true, peer->transfers.ticket))
        end_split(peer, false);
}

static void run_split(nw_message_t *message)
{
    nw_transfer_t *transfer = &message->transfer;
    nw_peer_t *peer = message->peer;
    peer->transfers.awaits_wrote = true;
    if (is_left_to_sender(transfer)) {
        transfer->has_own_share = true;
        peer->transfers.is_unclaimed = true;
        peer->transfers.unclaimed_since = nw_clock_now();
        return;
    }
    transfer->has_own_share = transfer->sender_from > 0
                                  ? nw_transfer_pull(message, 0, transfer->sender_from)
                                  : nw_transfer_pull(message, transfer->sender_to, transfer->size);
    take_back_share(peer);
}

nw_delivery_t nw_single_copy_on_wrote(const nw_frame_t *frame)
{
    nw_peer_t *peer = nw_peer_at(frame->peer);
    const bool has_written = nw_header_value(frame->header);
    if (!has_written && is_left_to_sender(&first_of(&peer->transfers)->transfer))
        peer->transfers.cannot_map = true;
    end_split(peer, has_written);
    return NW_DELIVERY_TAKEN;
}

static void pull_all(nw_message_t *message)
{
    const uint64_t start = nw_advice_start_timing(message->advice);
    if (!nw_transfer_pull(message, 0, message->transfer.size)) {
        nw_staged_take_up(message);
        return;
    }
    nw_advice_add_time(&message->copy_time, start);
    nw_transfer_succeed(message);
}

static void run_first(nw_message_t *message)
{
    if (message->transfer.choice.strategy == NW_STRATEGY_SPLIT && send_split(message))
        run_split(message);
    else
        pull_all(message);
}

static bool can_run_first(const nw_transfers_t *transfers)
{
    return !nw_list_is_empty(&transfers->single_copy) && !transfers->awaits_wrote;
}

bool nw_single_copy_is_busy(const nw_transfers_t *transfers)
{
    return can_run_first(transfers) || transfers->is_unclaimed;
}

bool nw_single_copy_advance(nw_transfers_t *transfers)
{
    if (can_run_first(transfers)) {
        run_first(first_of(transfers));
        return true;
    }
    if (!transfers->is_unclaimed ||
        nw_clock_now() - transfers->unclaimed_since <= NW_TRANSFER_PATIENCE)
        return false;
    take_back_share(NW_CONTAINER_OF(transfers, nw_peer_t, transfers));
    return true;
}
