#include "p2p/core/arrival.h"

#include "base/error.h"
#include "p2p/core/control.h"
#include "p2p/core/flow.h"

#include <stdlib.h>

/* Senders that run ahead leave more records at once than malloc keeps at hand. */
enum {
    SMALL_ROOM = 64,
    MOST_SPARES = 4096,
};

static nw_message_t *take_spare(void)
{
    nw_list_t *const spare = nw_p2p()->spare_messages;
    if (!spare)
        return NULL;
    nw_p2p()->spare_messages = spare->next;
    nw_p2p()->spare_message_count--;
    return NW_CONTAINER_OF(spare, nw_message_t, link);
}

void nw_messages_close(void)
{
    for (nw_message_t *spare = NULL; (spare = take_spare());)
        free(spare);
}

static void give_back(nw_message_t *message)
{
    if (!message->is_small || nw_p2p()->spare_message_count == MOST_SPARES) {
        free(message);
        return;
    }
    message->link.next = nw_p2p()->spare_messages;
    nw_p2p()->spare_messages = &message->link;
    nw_p2p()->spare_message_count++;
}

nw_message_t *nw_message_new(nw_peer_t *peer, nw_envelope_t envelope, size_t size, size_t room)
{
    nw_message_t *message = room <= SMALL_ROOM ? take_spare() : NULL;
    if (!message)
        message = malloc(sizeof *message + nw_max_size(room, SMALL_ROOM));
    if (!message) {
        if (!nw_p2p()->flow.has_warned)
            nw_warn("rank %d has no memory for a message from rank %d, and waits for some; lower "
                    "NEARWIRE_UNEXPECTED_LIMIT or raise the memory limit",
                    nw_engine.rank, peer->number);
        nw_p2p()->flow.has_warned = true;
        return NULL;
    }
    message->envelope = envelope;
    message->peer = peer;
    message->size = size;
    message->held = 0;
    message->place = NW_PAYLOAD_INLINE;
    message->senders_result = NW_ERR_PEER_GONE;
    message->owes_fin = false;
    message->is_small = room <= SMALL_ROOM;
    nw_list_init(&message->link);
    nw_list_init(&message->reply_link);
    return message;
}

void nw_message_match(nw_message_t *message, nw_request_t *request)
{
    message->senders_result = NW_OK;
    nw_list_remove(&message->reply_link);
    nw_request_note_match(request, message->peer, message->envelope, message->size);
}

void nw_message_finish(nw_message_t *message)
{
    nw_peer_t *peer = message->peer;
    if (peer->incoming.message == message)
        peer->incoming.message = NULL;
    nw_flow_release(peer, message->held);
    if (message->owes_fin && !(peer->obstacles & NW_PEER_IS_GONE)) {
        nw_control_reply(message, NW_AM_FIN);
        return;
    }
    nw_list_remove(&message->reply_link);
    give_back(message);
}
