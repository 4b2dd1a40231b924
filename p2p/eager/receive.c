#include "p2p/eager/receive.h"

#include "p2p/matching/context.h"
#include "p2p/matching/match.h"
#include "p2p/matching/unexpected.h"

static void take_more(nw_incoming_t *incoming, const nw_frame_t *frame)
{
    if (incoming->request)
        nw_cursor_store_by(frame->way, &incoming->request->data, incoming->arrived, frame->payload,
                           frame->size);
    else if (incoming->message)
        nw_copy_by(frame->way, incoming->message->payload + incoming->arrived, frame->payload,
                   frame->size);
    incoming->arrived += frame->size;
    if (incoming->arrived < incoming->size)
        return;
    if (incoming->request)
        nw_request_complete(incoming->request);
    incoming->request = NULL;
    incoming->message = NULL;
}

nw_delivery_t nw_eager_on_more(const nw_frame_t *frame)
{
    take_more(&nw_peer_at(frame->peer)->incoming, frame);
    return NW_DELIVERY_TAKEN;
}

void nw_eager_accept(nw_message_t *message, nw_request_t *request)
{
    nw_incoming_t *incoming = &message->peer->incoming;
    const bool is_whole = incoming->message != message;
    nw_cursor_store(&request->data, 0, message->payload,
                    is_whole ? message->size : incoming->arrived);
    if (is_whole)
        nw_request_complete(request);
    else
        incoming->request = request;
    nw_message_finish(message);
}

/* For a message that needs a record: it is unexpected, or synchronous and so has a `token`. */
NW_OUT_OF_LINE static bool begin_message(nw_peer_t *peer, nw_btl_header_t header, const void *token)
{
    const nw_envelope_t envelope = nw_envelope_from(peer, header);
    const size_t size = nw_header_size(header);
    nw_request_t *request = token ? nw_posted_find(envelope) : NULL;
    const bool is_kept = !request && nw_unexpected_is_wanted(envelope);
    nw_message_t *message = nw_message_new(peer, envelope, size, is_kept ? size : 0);
    if (!message)
        return false;
    message->owes_fin = token != NULL;
    if (token)
        memcpy(&message->token, token, sizeof message->token);
    peer->incoming = (nw_incoming_t){.message = size > 0 ? message : NULL, .size = size};
    if (request) {
        nw_posted_remove(request);
        nw_message_match(message, request);
        nw_eager_accept(message, request);
    } else if (is_kept) {
        nw_unexpected_keep(message, sizeof *message + size);
    } else {
        nw_message_finish(message);
    }
    return true;
}

nw_delivery_t nw_eager_on_sync(const nw_frame_t *frame)
{
    if (!begin_message(nw_peer_at(frame->peer), frame->header, frame->payload))
        return NW_DELIVERY_REFUSED;
    return nw_header_size(frame->header) > 0 ? NW_DELIVERY_EXPECTS_MORE : NW_DELIVERY_TAKEN;
}

/* A long fragment stays where it is for one more poll. If a probe is waiting for the message, its
 * receive then takes the bytes from there. A message to oneself may be in no transport. */
static nw_delivery_t take_unexpected(nw_peer_t *peer, const nw_frame_t *frame)
{
    enum {
        SMALLEST_POSTPONED = 4 << 10
    };
    if (!begin_message(peer, frame->header, NULL))
        return NW_DELIVERY_REFUSED;
    peer->incoming.is_postponed = frame->size >= SMALLEST_POSTPONED && nw_area_of(peer) &&
                                  !(peer->obstacles & NW_PEER_IS_SELF);
    return peer->incoming.is_postponed ? NW_DELIVERY_POSTPONED : nw_eager_on_more(frame);
}

NW_OUT_OF_LINE static nw_delivery_t match_first(const nw_frame_t *frame)
{
    nw_peer_t *peer = nw_peer_at(frame->peer);
    if (NW_UNLIKELY(frame->offset > 0 || peer->incoming.is_postponed)) {
        peer->incoming.is_postponed = false;
        return nw_eager_on_more(frame);
    }
    const nw_envelope_t envelope = nw_envelope_from(peer, frame->header);
    nw_request_t *request = nw_posted_find(envelope);
    if (!request)
        return take_unexpected(peer, frame);
    const size_t size = frame->size;
    const size_t whole = nw_header_size(frame->header);
    nw_cursor_store_by(frame->way, &request->data, 0, frame->payload, size);
    nw_posted_remove(request);
    nw_request_note_match(request, peer, envelope, whole);
    if (NW_LIKELY(size == whole))
        nw_request_complete(request);
    else
        peer->incoming = (nw_incoming_t){.request = request, .arrived = size, .size = whole};
    return nw_is_any_posted() ? NW_DELIVERY_EXPECTS_MORE : NW_DELIVERY_TAKEN;
}

/* The fast path calls nothing: a short message on the peer's last communicator, for the oldest
 * receive, whose buffer has no gaps. */
nw_delivery_t nw_eager_on_first(const nw_frame_t *frame)
{
    nw_peer_t *peer = nw_peer_at(frame->peer);
    const size_t size = frame->size;
    if (NW_UNLIKELY(size > NW_BTL_SHORT_MAX || size != nw_header_size(frame->header) ||
                    !nw_context_is_cached(peer, frame->header)))
        return match_first(frame);
    const nw_envelope_t envelope = nw_envelope_from(peer, frame->header);
    nw_request_t *request = nw_posted_oldest_if_fits(envelope);
    if (NW_UNLIKELY(!request || !nw_cursor_is_contiguous(&request->data) ||
                    size > request->data.layout.size))
        return match_first(frame);
    nw_list_unlink(&request->link);
    nw_request_note_match(request, peer, envelope, size);
    nw_copy_short(request->data.layout.base, frame->payload, size);
    nw_request_complete(request);
    return nw_is_any_posted() ? NW_DELIVERY_EXPECTS_MORE : NW_DELIVERY_TAKEN;
}

/* An unexpected message keeps its place in matching, so that its receive gets the error. */
void nw_eager_abandon(nw_peer_t *peer)
{
    if (peer->incoming.request)
        nw_request_fail(peer->incoming.request, NW_ERR_PEER_GONE);
    if (peer->incoming.message)
        peer->incoming.message->place = NW_PAYLOAD_LOST;
    peer->incoming = (nw_incoming_t){0};
}
