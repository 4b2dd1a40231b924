#include "p2p/post.h"

#include "p2p/eager/receive.h"
#include "p2p/outbox.h"
#include "p2p/rendezvous/accept.h"

void nw_post_send(nw_request_t *request, const nw_comm_t *comm, int dest, nw_envelope_t envelope,
                  bool needs_fin)
{
    nw_peer_t *peer = comm->peers[dest];
    const size_t size = request->data.layout.size;
    /* The peer may have lifted the throttle since this rank last looked. */
    if (NW_UNLIKELY(peer->obstacles & NW_PEER_IS_THROTTLING))
        nw_flow_poll();
    request->status = (nw_status_t){.source = dest, .tag = envelope.tag, .size = size};
    request->peer = peer;
    request->send.envelope = envelope;
    request->send.offset = 0;
    request->send.size = size;
    request->send.needs_fin = needs_fin;
    if (NW_UNLIKELY(peer->obstacles & NW_PEER_IS_GONE)) {
        nw_list_init(&request->link);
        nw_send_end(request, NW_ERR_PEER_GONE);
        return;
    }
    nw_count_send(peer, size);
    nw_outbox_post(request);
    if (size <= peer->eager_limit)
        nw_flow_count_eager(size);
}

void nw_post_accept(nw_message_t *message, nw_request_t *request)
{
    nw_message_match(message, request);
    switch (message->place) {
    case NW_PAYLOAD_INLINE:
        nw_eager_accept(message, request);
        return;
    case NW_PAYLOAD_AT_SENDER:
    case NW_PAYLOAD_REGISTERED:
    case NW_PAYLOAD_IN_AREA:
        nw_rendezvous_accept(message, request, false);
        return;
    case NW_PAYLOAD_BUFFERED:
        nw_buffer_release(message->buffer, request);
        break;
    case NW_PAYLOAD_LOST:
        nw_request_fail(request, NW_ERR_PEER_GONE);
        break;
    }
    nw_message_finish(message);
}

void nw_post_marker(nw_request_t *request, nw_peer_t *peer)
{
    nw_request_init(request, NW_REQUEST_UNSENT, &(nw_layout_t){0});
    request->role = NW_ROLE_MARKER;
    request->status = (nw_status_t){0};
    request->peer = peer;
    nw_outbox_post(request);
}

void nw_flush_peer(nw_peer_t *peer)
{
    nw_request_t marker;
    nw_engine_lock();
    const bool waits = nw_needs_marker(peer);
    if (waits)
        nw_post_marker(&marker, peer);
    nw_engine_unlock();
    if (waits)
        nw_progress_wait(nw_request_is_complete, &marker);
}

void nw_post_cancel(nw_request_t *request)
{
    const nw_request_state_t state = nw_request_state(request);
    if (state == NW_REQUEST_POSTED) {
        nw_posted_remove(request);
        nw_request_fail(request, NW_ERR_CANCELLED);
    } else if (state < NW_REQUEST_MOVING) {
        nw_outbox_cancel(request);
    }
    nw_engine_wake();
}
