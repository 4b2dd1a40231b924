#include "p2p/replies.h"

#include <stdlib.h>

static bool send_reply(nw_message_t *message)
{
    const nw_transfer_t *transfer = &message->transfer;
    if (message->reply == NW_FRAME_DONE) {
        const nw_btl_header_t header =
            nw_header_of_value(NW_FRAME_DONE, message->is_accepted, message->offer.token);
        if (!nw_peer_send_short(message->peer, header, NULL, 0))
            return false;
        nw_list_remove(&message->reply_link);
        free(message);
        return true;
    }
    const nw_ask_t ask = {
        .size = transfer->size,
        .is_streaming = transfer->choice.strategy == NW_STRATEGY_STREAMING,
        .will_say_done = transfer->owes_done,
    };
    const nw_btl_header_t header =
        nw_header_of_value(NW_FRAME_ASK, transfer->serial, message->offer.token);
    if (!nw_peer_send_short(message->peer, header, &ask, sizeof ask))
        return false;
    nw_list_remove(&message->reply_link);
    return true;
}

static void flush_word(const nw_peer_t *peer, bool *is_owed, nw_frame_kind_t kind, bool value)
{
    if (*is_owed && nw_peer_send_short(peer, nw_header_of_value(kind, 0, value), NULL, 0))
        *is_owed = false;
}

bool nw_replies_flush(nw_peer_t *peer)
{
    bool has_moved = false;
    nw_outbox_t *outbox = &peer->outbox;
    flush_word(peer, &outbox->owes_throttle, NW_FRAME_THROTTLE,
               !nw_list_is_empty(&peer->throttled));
    flush_word(peer, &outbox->owes_wrote, NW_FRAME_WROTE, outbox->has_written);
    NW_LIST_FOR_EACH(link, &outbox->replies) {
        if (!send_reply(NW_CONTAINER_OF(link, nw_message_t, reply_link)))
            break;
        has_moved = true;
    }
    return has_moved;
}

static void flush_or_schedule(nw_peer_t *peer)
{
    nw_replies_flush(peer);
    if (nw_replies_are_owed(&peer->outbox))
        nw_job_schedule(&peer->outbox.task);
}

void nw_reply(nw_message_t *message, nw_frame_kind_t reply)
{
    message->reply = reply;
    nw_list_move(&message->peer->outbox.replies, &message->reply_link);
    flush_or_schedule(message->peer);
}

void nw_reply_throttle(nw_peer_t *peer)
{
    if (peer->obstacles & NW_PEER_IS_GONE)
        return;
    peer->outbox.owes_throttle = true;
    flush_or_schedule(peer);
}

void nw_reply_wrote(nw_peer_t *peer, bool has_written)
{
    peer->outbox.has_written = has_written;
    peer->outbox.owes_wrote = true;
    flush_or_schedule(peer);
}

void nw_replies_drop(nw_outbox_t *outbox)
{
    NW_LIST_FOR_EACH(link, &outbox->replies)
        free(NW_CONTAINER_OF(link, nw_message_t, reply_link));
    nw_list_init(&outbox->replies);
    outbox->owes_throttle = false;
    outbox->owes_wrote = false;
}
