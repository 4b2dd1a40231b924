#include "p2p/rendezvous/transfer.h"

bool nw_transfer_pull(const nw_message_t *message, size_t from, size_t to)
{
    nw_btl_endpoint_t *endpoint = message->peer->endpoint;
    nw_cursor_t *data = &message->transfer.request->data;
    const uint64_t address = message->address;
    if (nw_cursor_is_contiguous(data))
        return endpoint->ops->read(endpoint, (char *)data->layout.base + from, address + from,
                                   to - from);
    const void *mapped = nw_btl_map(endpoint, address + from, to - from);
    if (mapped) {
        nw_cursor_unpack(data, from, mapped, to - from);
        return true;
    }
    char *bounce = nw_p2p()->bounce;
    for (size_t offset = from; offset < to; offset += sizeof nw_p2p()->bounce) {
        const size_t size = nw_min_size(sizeof nw_p2p()->bounce, to - offset);
        if (!endpoint->ops->read(endpoint, bounce, address + offset, size))
            return false;
        nw_cursor_unpack(data, offset, bounce, size);
    }
    return true;
}

void nw_transfer_end(nw_message_t *message)
{
    nw_list_remove(&message->link);
    nw_p2p()->peers_with_transfers -= nw_transfers_are_done(&message->peer->transfers);
    nw_request_complete(message->transfer.request);
    nw_message_finish(message);
}

/* One that has turned into an exchange proves nothing to the tuner. */
void nw_transfer_succeed(nw_message_t *message)
{
    const nw_transfer_t *transfer = &message->transfer;
    nw_peer_t *peer = message->peer;
    const uint64_t start = peer->transfers.timed_from;
    const uint64_t now = nw_clock_now();
    const nw_choice_t choice = transfer->choice;
    const nw_strategy_t strategy =
        choice.strategy < NW_STRATEGY_PULL ? transfer->staged_by : choice.strategy;
    const size_t size = transfer->size;
    const bool was_one_way = transfer->rts_count == peer->outbox.rts_count;
    peer->transfers.was_exchange = transfer->has_crossed || !was_one_way;
    nw_transfer_end(message);
    peer->transfers.timed_from = now;
    if (was_one_way)
        nw_tuner_record(choice, size, now - start);
    nw_engine.stats.transfers[strategy]++;
}
