#include "p2p/core/arrival.h"

#include "p2p/core/control.h"
#include "p2p/core/flow.h"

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
    if (NW_UNLIKELY(message->is_buffered_for_host))
        nw_flow_release_buffered(peer, message->size);
    if (message->owes_fin && !(peer->obstacles & NW_PEER_IS_GONE)) {
        nw_control_reply(message, NW_AM_FIN);
        return;
    }
    nw_list_remove(&message->reply_link);
    nw_message_free(message);
}
