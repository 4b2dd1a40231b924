#include "p2p/core/control.h"

static bool send_reply(nw_message_t *message)
{
    const nw_transfer_t *transfer = &message->transfer;
    if (message->reply == NW_AM_FIN) {
        const nw_btl_header_t header =
            nw_header_of_value(NW_AM_FIN, message->senders_result, message->token);
        if (!nw_peer_send_short(message->peer, header, &message->copy_time, sizeof(uint32_t)))
            return false;
        nw_list_remove(&message->reply_link);
        nw_message_free(message);
        return true;
    }
    const nw_cts_t cts = {
        .size = transfer->size,
        .will_send_fin = message->owes_fin,
        .credit = transfer->credit,
    };
    const nw_btl_header_t header = nw_header_of_value(NW_AM_CTS, transfer->serial, message->token);
    if (!nw_peer_send_short(message->peer, header, &cts, sizeof cts))
        return false;
    nw_list_remove(&message->reply_link);
    return true;
}

static void flush_signals(nw_peer_t *peer)
{
    nw_outbox_t *outbox = &peer->outbox;
    for (uint32_t *owed = &outbox->owed_signals; *owed != 0; *owed &= *owed - 1) {
        const nw_am_kind_t kind = (nw_am_kind_t)__builtin_ctz(*owed);
        if (!nw_peer_send_short(peer, nw_header_of_value(kind, 0, outbox->signals[kind]), NULL, 0))
            return;
    }
}

bool nw_control_flush(nw_peer_t *peer)
{
    bool has_moved = false;
    nw_outbox_t *outbox = &peer->outbox;
    flush_signals(peer);
    NW_LIST_FOR_EACH(link, &outbox->replies) {
        if (!send_reply(NW_CONTAINER_OF(link, nw_message_t, reply_link)))
            break;
        has_moved = true;
    }
    return has_moved;
}

static void flush_or_schedule(nw_peer_t *peer)
{
    nw_control_flush(peer);
    if (nw_control_is_owed(&peer->outbox))
        nw_task_schedule(&peer->outbox.task);
}

void nw_control_reply(nw_message_t *message, nw_am_kind_t reply)
{
    message->reply = reply;
    nw_list_move(&message->peer->outbox.replies, &message->reply_link);
    flush_or_schedule(message->peer);
}

void nw_control_signal(nw_peer_t *peer, nw_am_kind_t kind, uint8_t value)
{
    if (peer->obstacles & NW_PEER_IS_GONE)
        return;
    peer->outbox.signals[kind] = value;
    peer->outbox.owed_signals |= UINT32_C(1) << kind;
    flush_or_schedule(peer);
}

void nw_control_drop(nw_outbox_t *outbox)
{
    NW_LIST_FOR_EACH(link, &outbox->replies)
        nw_message_free(NW_CONTAINER_OF(link, nw_message_t, reply_link));
    nw_list_init(&outbox->replies);
    outbox->owed_signals = 0;
}
