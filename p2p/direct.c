#include "p2p/direct.h"

#include "p2p/staged.h"
#include "p2p/transfer.h"

enum {
    BOUNCE_SIZE = 64 << 10,
    SHARE_ALIGNMENT = 4 << 10,
};

static nw_message_t *first_of(const nw_transfers_t *transfers)
{
    return NW_CONTAINER_OF(transfers->direct.next, nw_message_t, link);
}

bool nw_direct_pull(const nw_message_t *message, size_t from, size_t to)
{
    nw_btl_endpoint_t *endpoint = message->peer->endpoint;
    nw_cursor_t *data = &message->transfer.request->data;
    const uint64_t address = message->offer.address;
    if (nw_cursor_is_contiguous(data))
        return endpoint->ops->read(endpoint, (char *)data->layout.base + from, address + from,
                                   to - from);
    const void *mapped = nw_btl_map(endpoint, address + from, to - from);
    if (mapped) {
        nw_cursor_unpack(data, from, mapped, to - from);
        return true;
    }
    static char bounce[BOUNCE_SIZE];
    for (size_t offset = from; offset < to; offset += sizeof bounce) {
        const size_t size = nw_min_size(sizeof bounce, to - offset);
        if (!endpoint->ops->read(endpoint, bounce, address + offset, size))
            return false;
        nw_cursor_unpack(data, offset, bounce, size);
    }
    return true;
}

/* Ends a direct transfer of which only [from, to) is missing. */
static void pull_rest(nw_message_t *message, size_t from, size_t to)
{
    if (nw_direct_pull(message, from, to))
        nw_transfer_succeed(message);
    else
        nw_staged_take_up(message);
}

/* Each rank of a pair takes the same half in both directions, so that data which is passed back
 * stays in one cache. */
void nw_direct_share_out(nw_message_t *message, nw_reach_t reach)
{
    nw_transfer_t *transfer = &message->transfer;
    const size_t middle = transfer->size / 2 / SHARE_ALIGNMENT * SHARE_ALIGNMENT;
    transfer->sender_to = transfer->size;
    if (reach == NW_REACH_MAPPED_TARGET)
        return;
    if (message->peer->number < nw_job.rank && middle > 0)
        transfer->sender_to = middle;
    else
        transfer->sender_from = middle;
}

static bool is_left_to_sender(const nw_transfer_t *transfer)
{
    return transfer->sender_to - transfer->sender_from == transfer->size;
}

static bool offer_share(const nw_message_t *message)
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
    if (!nw_peer_send_short(peer, nw_header_of_value(NW_FRAME_SPLIT, 0, message->offer.token),
                            &split, sizeof split))
        return false;
    peer->transfers.ticket++;
    return true;
}

static void end_split(nw_peer_t *peer, bool has_written)
{
    nw_message_t *message = first_of(&peer->transfers);
    const nw_transfer_t *transfer = &message->transfer;
    peer->transfers.awaits_wrote = false;
    peer->transfers.unclaimed_since = 0;
    if (!transfer->has_own_share)
        nw_staged_take_up(message);
    else if (has_written)
        nw_transfer_succeed(message);
    else
        pull_rest(message, transfer->sender_from, transfer->sender_to);
}

/* Once the sender has claimed its share, the buffer is in use until its WROTE comes. */
static void take_back_share(nw_peer_t *peer)
{
    peer->transfers.unclaimed_since = 0;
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
        peer->transfers.unclaimed_since = nw_clock_now();
        return;
    }
    transfer->has_own_share = transfer->sender_from > 0
                                  ? nw_direct_pull(message, 0, transfer->sender_from)
                                  : nw_direct_pull(message, transfer->sender_to, transfer->size);
    take_back_share(peer);
}

void nw_direct_on_wrote(nw_peer_t *peer, bool has_written)
{
    if (!has_written && is_left_to_sender(&first_of(&peer->transfers)->transfer))
        peer->transfers.cannot_map = true;
    end_split(peer, has_written);
}

static void run_first(nw_message_t *message)
{
    if (message->transfer.choice.strategy == NW_STRATEGY_SPLIT && offer_share(message))
        run_split(message);
    else
        pull_rest(message, 0, message->transfer.size);
}

static bool can_run_first(const nw_transfers_t *transfers)
{
    return !nw_list_is_empty(&transfers->direct) && !transfers->awaits_wrote;
}

bool nw_direct_is_busy(const nw_transfers_t *transfers)
{
    return can_run_first(transfers) || transfers->unclaimed_since != 0;
}

bool nw_direct_advance(nw_transfers_t *transfers)
{
    if (can_run_first(transfers)) {
        run_first(first_of(transfers));
        return true;
    }
    if (transfers->unclaimed_since == 0 ||
        nw_clock_now() - transfers->unclaimed_since <= NW_TRANSFER_PATIENCE)
        return false;
    take_back_share(NW_CONTAINER_OF(transfers, nw_peer_t, transfers));
    return true;
}
