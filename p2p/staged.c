#include "p2p/staged.h"

#include "p2p/direct.h"
#include "p2p/replies.h"
#include "p2p/transfer.h"

enum {
    /* A sender that comes back finds most of the work still there for it. */
    TAKEOVER_PIECE = 256 << 10
};

void nw_staged_start(nw_message_t *message)
{
    nw_transfers_t *transfers = &message->peer->transfers;
    message->transfer.serial = transfers->next_serial++;
    message->transfer.owes_done = message->offer.address != 0;
    if (nw_list_is_empty(&transfers->staged))
        transfers->silent_since = 0;
    nw_list_move(&transfers->staged, &message->link);
    nw_reply(message, NW_FRAME_ASK);
}

void nw_staged_take_up(nw_message_t *message)
{
    message->offer.address = 0;
    message->transfer.pulled_from = message->transfer.size;
    message->transfer.choice = (nw_choice_t){.strategy = NW_STRATEGY_CACHED};
    nw_staged_start(message);
}

/* A serial before the first is that of a transfer which was pulled to its end. */
static nw_message_t *find_staged(const nw_transfers_t *transfers, uint32_t serial)
{
    NW_LIST_FOR_EACH(link, &transfers->staged) {
        nw_message_t *message = NW_CONTAINER_OF(link, nw_message_t, link);
        if ((int32_t)(message->transfer.serial - serial) >= 0)
            return message->transfer.serial == serial ? message : NULL;
    }
    return NULL;
}

static void store(const nw_transfer_t *transfer, size_t offset, const void *bytes, size_t size)
{
    nw_cursor_t *data = &transfer->request->data;
    const bool is_contiguous = nw_cursor_is_contiguous(data);
    if (is_contiguous && transfer->fills_cache)
        nw_copy_kernel->streaming((char *)data->layout.base + offset, bytes, size);
    else if (is_contiguous && transfer->choice.strategy == NW_STRATEGY_STREAMING)
        nw_copy_kernel->from_memory((char *)data->layout.base + offset, bytes, size);
    else
        nw_cursor_store(data, offset, bytes, size);
}

void nw_staged_on_data(nw_peer_t *peer, nw_btl_header_t header, const void *bytes, size_t size)
{
    peer->transfers.silent_since = 0;
    peer->transfers.has_just_heard = true;
    nw_message_t *message = find_staged(&peer->transfers, nw_header_serial(header));
    if (!message)
        return;
    nw_transfer_t *transfer = &message->transfer;
    store(transfer, nw_header_value(header), bytes, size);
    nw_tuner_follow(&peer->tuner, peer->endpoint, transfer->size, transfer->staged,
                    transfer->staged + size);
    transfer->staged += size;
    if (transfer->staged >= transfer->pulled_from)
        nw_transfer_succeed(message);
}

static nw_message_t *first_to_take_over(const nw_transfers_t *transfers)
{
    NW_LIST_FOR_EACH(link, &transfers->staged) {
        nw_message_t *message = NW_CONTAINER_OF(link, nw_message_t, link);
        if (message->offer.address != 0)
            return message;
    }
    return NULL;
}

static bool has_lost_patience(nw_transfers_t *transfers)
{
    if (transfers->has_just_heard) {
        transfers->has_just_heard = false; /* and needs no clock */
        return false;
    }
    const uint64_t now = nw_clock_now();
    if (transfers->silent_since == 0)
        transfers->silent_since = now;
    return now - transfers->silent_since > NW_TRANSFER_PATIENCE;
}

static void take_over(nw_message_t *message)
{
    nw_transfer_t *transfer = &message->transfer;
    const size_t missing = transfer->pulled_from - transfer->staged;
    const size_t from = transfer->pulled_from - nw_min_size(missing, TAKEOVER_PIECE);
    if (!nw_direct_pull(message, from, transfer->pulled_from)) {
        message->offer.address = 0;
        return;
    }
    transfer->pulled_from = from;
    if (from == transfer->staged)
        nw_transfer_succeed(message);
}

bool nw_staged_is_busy(const nw_transfers_t *transfers)
{
    return first_to_take_over(transfers) != NULL;
}

bool nw_staged_advance(nw_transfers_t *transfers)
{
    nw_message_t *message = first_to_take_over(transfers);
    if (!message || !has_lost_patience(transfers))
        return false;
    take_over(message);
    return true;
}
