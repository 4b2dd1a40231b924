/* What happens to each frame that arrives. */
#include "p2p/message.h"

#include "base/error.h"
#include "p2p/fetch.h"
#include "p2p/flow.h"
#include "p2p/give_up.h"
#include "p2p/guest.h"
#include "p2p/match.h"
#include "p2p/outbox.h"
#include "p2p/replies.h"
#include "p2p/transfer.h"

#include <stdlib.h>

static nw_list_t set_aside = NW_LIST_INIT(set_aside);
static bool is_refusing;

NW_INLINE void note_match(nw_request_t *request, nw_peer_t *peer, nw_envelope_t envelope,
                          size_t size)
{
    request->peer = peer;
    request->status = (nw_status_t){
        .result = size > request->data.layout.size ? NW_ERR_TRUNCATED : NW_OK,
        .source = envelope.source,
        .tag = envelope.tag,
        .size = size,
    };
    nw_request_set_state(request, NW_REQUEST_MOVING);
}

static void release_hold(nw_message_t *message)
{
    nw_flow_release(message->held);
    message->held = 0;
}

void nw_message_finish(nw_message_t *message)
{
    nw_peer_t *peer = message->peer;
    if (peer->incoming.message == message)
        peer->incoming.message = NULL;
    release_hold(message);
    if (message->offer.token != 0 && !(peer->obstacles & NW_PEER_IS_GONE)) {
        nw_reply(message, NW_FRAME_DONE);
        return;
    }
    nw_list_remove(&message->reply_link);
    free(message);
}

static void accept_pushed(nw_message_t *message, nw_request_t *request)
{
    nw_incoming_t *incoming = &message->peer->incoming;
    const bool is_whole = incoming->message != message;
    nw_cursor_store(&request->data, 0, message->payload,
                    is_whole ? message->offer.size : incoming->arrived);
    if (is_whole)
        nw_request_complete(request);
    else
        incoming->request = request;
    nw_message_finish(message);
}

void nw_message_accept(nw_message_t *message, nw_request_t *request)
{
    message->is_accepted = true;
    note_match(request, message->peer, message->envelope, message->offer.size);
    if (message->offer.is_pushed) {
        accept_pushed(message, request);
    } else if (message->peer->obstacles & NW_PEER_IS_GONE) {
        nw_request_fail(request, NW_ERR_PEER_GONE);
        nw_message_finish(message);
    } else {
        nw_transfer_start(message, request);
    }
}

/* With neither a request nor a message, the bytes are dropped. */
static void take_more(nw_incoming_t *incoming, const void *bytes, size_t size)
{
    if (incoming->request)
        nw_cursor_store(&incoming->request->data, incoming->arrived, bytes, size);
    else if (incoming->message)
        nw_copy(incoming->message->payload + incoming->arrived, bytes, size);
    incoming->arrived += size;
    if (incoming->arrived < incoming->size)
        return;
    if (incoming->request)
        nw_request_complete(incoming->request);
    incoming->request = NULL;
    incoming->message = NULL;
}

static nw_message_t *new_message(nw_peer_t *peer, nw_envelope_t envelope, const nw_offer_t *offer,
                                 size_t room)
{
    nw_message_t *message = malloc(sizeof *message + room);
    if (!message) {
        static bool has_warned;
        if (!has_warned)
            nw_warn("rank %d has no memory for a message from rank %d, and waits for some; lower "
                    "NEARWIRE_UNEXPECTED_LIMIT or raise the memory limit",
                    nw_job.rank, peer->rank);
        has_warned = true;
        return NULL;
    }
    message->envelope = envelope;
    message->peer = peer;
    message->offer = *offer;
    message->held = 0;
    message->is_accepted = false;
    message->has_key = false;
    nw_list_init(&message->link);
    nw_list_init(&message->reply_link);
    return message;
}

NW_OUT_OF_LINE static bool take_offer(nw_peer_t *peer, nw_envelope_t envelope,
                                      const nw_offer_t *offer, const nw_rdma_key_t *key)
{
    nw_request_t *request = nw_posted_find(envelope);
    const bool is_kept = !request && !is_refusing &&
                         !(envelope.tag == NW_OWN_TAG && nw_context_is_given_up(envelope.context));
    const size_t room = is_kept && offer->is_pushed ? offer->size : 0;
    nw_message_t *message = new_message(peer, envelope, offer, key ? sizeof(nw_fetch_t) : room);
    if (!message)
        return false;
    if (key)
        nw_fetch_keep_key(message, key);
    if (offer->is_pushed)
        peer->incoming =
            (nw_incoming_t){.message = offer->size > 0 ? message : NULL, .size = offer->size};
    if (request) {
        nw_posted_remove(request);
        nw_message_accept(message, request);
    } else if (is_kept) {
        nw_unexpected_add(message);
        message->held = offer->is_pushed ? sizeof *message + room : 0;
        nw_flow_hold(peer, message->held);
    } else {
        nw_message_finish(message);
    }
    return true;
}

NW_OUT_OF_LINE static bool take_unexpected(nw_peer_t *peer, nw_btl_header_t header,
                                           const void *bytes, size_t size)
{
    const nw_offer_t offer = {.size = nw_header_size(header), .is_pushed = true};
    if (!take_offer(peer, nw_header_envelope(header), &offer, NULL))
        return false;
    take_more(&peer->incoming, bytes, size);
    return true;
}

NW_INLINE bool take_eager(nw_peer_t *peer, nw_btl_header_t header, const void *bytes, size_t size)
{
    const nw_envelope_t envelope = nw_header_envelope(header);
    nw_request_t *request = nw_posted_find(envelope);
    if (!request)
        return take_unexpected(peer, header, bytes, size);
    const size_t whole = nw_header_size(header);
    nw_cursor_store(&request->data, 0, bytes, size);
    nw_posted_remove(request);
    note_match(request, peer, envelope, whole);
    if (NW_LIKELY(size == whole))
        nw_request_complete(request);
    else
        peer->incoming = (nw_incoming_t){.request = request, .arrived = size, .size = whole};
    return true;
}

static bool take_keyed_offer(nw_peer_t *peer, nw_btl_header_t header, const void *payload)
{
    nw_keyed_offer_t keyed;
    memcpy(&keyed, payload, sizeof keyed);
    const nw_offer_t offer = {.token = keyed.token, .size = keyed.size, .address = keyed.address};
    return take_offer(peer, nw_header_envelope(header), &offer, &keyed.key);
}

static void take_throttle(nw_peer_t *peer, bool is_throttling)
{
    if (is_throttling)
        peer->obstacles |= NW_PEER_IS_THROTTLING;
    else
        peer->obstacles &= ~(unsigned)NW_PEER_IS_THROTTLING;
}

NW_OUT_OF_LINE static bool take_other(nw_peer_t *peer, nw_btl_header_t header, const void *payload,
                                      size_t size)
{
    nw_offer_t offer;
    switch (nw_header_kind(header)) {
    case NW_FRAME_OFFER:
        memcpy(&offer, payload, sizeof offer);
        return take_offer(peer, nw_header_envelope(header), &offer, NULL);
    case NW_FRAME_KEYED_OFFER:
        return take_keyed_offer(peer, header, payload);
    case NW_FRAME_MORE:
        take_more(&peer->incoming, payload, size);
        break;
    case NW_FRAME_DATA:
        nw_transfer_on_data(peer, header, payload, size);
        break;
    case NW_FRAME_WROTE:
        nw_transfer_on_wrote(peer, nw_header_value(header));
        break;
    case NW_FRAME_ASK:
        nw_outbox_on_ask(header, payload);
        break;
    case NW_FRAME_SPLIT:
        nw_outbox_on_split(header, payload);
        break;
    case NW_FRAME_DONE:
        nw_outbox_on_done(header);
        break;
    case NW_FRAME_THROTTLE:
        take_throttle(peer, nw_header_value(header));
        break;
    case NW_FRAME_GUEST:
        return nw_guest->deliver(peer, payload, size);
    case NW_FRAME_EAGER:
        break;
    }
    return true;
}

nw_delivery_t nw_deliver(int peer, nw_btl_header_t header, const void *payload, size_t size)
{
    if (NW_UNLIKELY(nw_header_kind(header) != NW_FRAME_EAGER))
        return take_other(nw_peers[peer], header, payload, size) ? NW_DELIVERY_TAKEN
                                                                 : NW_DELIVERY_REFUSED;
    if (NW_UNLIKELY(!take_eager(nw_peers[peer], header, payload, size)))
        return NW_DELIVERY_REFUSED;
    return nw_is_any_posted() ? NW_DELIVERY_EXPECTS_MORE : NW_DELIVERY_TAKEN;
}

bool nw_deliver_rest(int peer, nw_btl_header_t header, size_t offset, const void *bytes,
                     size_t size)
{
    if (nw_header_kind(header) == NW_FRAME_EAGER)
        header = nw_header_of_value(NW_FRAME_MORE, 0, 0);
    else if (nw_header_kind(header) == NW_FRAME_DATA)
        header = nw_header_of_value(NW_FRAME_DATA, nw_header_serial(header),
                                    nw_header_value(header) + offset);
    return take_other(nw_peers[peer], header, bytes, size);
}

void nw_message_set_aside(nw_message_t *message)
{
    nw_unexpected_remove(message);
    nw_list_append(&set_aside, &message->link);
}

void nw_messages_drop(uint32_t context, int tag)
{
    NW_LIST_FOR_EACH(link, &nw_matching.arrivals) {
        nw_message_t *message = NW_CONTAINER_OF(link, nw_message_t, link);
        if (message->envelope.context == context &&
            (tag == NW_ANY_TAG || message->envelope.tag == tag)) {
            nw_unexpected_remove(message);
            nw_message_finish(message);
        }
    }
}

void nw_messages_refuse(void)
{
    is_refusing = true;
    NW_LIST_FOR_EACH(link, &nw_matching.arrivals)
        nw_message_set_aside(NW_CONTAINER_OF(link, nw_message_t, link));
    NW_LIST_FOR_EACH(link, &set_aside) {
        nw_list_remove(link);
        nw_message_finish(NW_CONTAINER_OF(link, nw_message_t, link));
    }
}
