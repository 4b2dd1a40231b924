#include "p2p/deliver.h"

#include "p2p/context.h"
#include "p2p/deadlock.h"
#include "p2p/direct.h"
#include "p2p/guest.h"
#include "p2p/match.h"
#include "p2p/outbox.h"
#include "p2p/replies.h"
#include "p2p/staged.h"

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

NW_OUT_OF_LINE static bool take_unexpected(nw_peer_t *peer, nw_btl_header_t header,
                                           const void *bytes, size_t size)
{
    const nw_offer_t offer = {.size = nw_header_size(header), .is_pushed = true};
    if (!nw_message_take_offer(peer, nw_envelope_from(peer, header), &offer, NULL))
        return false;
    take_more(&peer->incoming, bytes, size);
    return true;
}

NW_INLINE bool take_eager(nw_peer_t *peer, nw_btl_header_t header, const void *bytes, size_t size)
{
    const nw_envelope_t envelope = nw_envelope_from(peer, header);
    nw_request_t *request = nw_posted_find(envelope);
    if (!request)
        return take_unexpected(peer, header, bytes, size);
    const size_t whole = nw_header_size(header);
    nw_cursor_store(&request->data, 0, bytes, size);
    nw_posted_remove(request);
    nw_request_note_match(request, peer, envelope, whole);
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
    return nw_message_take_offer(peer, nw_envelope_from(peer, header), &offer, &keyed.key);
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
        return nw_message_take_offer(peer, nw_envelope_from(peer, header), &offer, NULL);
    case NW_FRAME_KEYED_OFFER:
        return take_keyed_offer(peer, header, payload);
    case NW_FRAME_MORE:
        take_more(&peer->incoming, payload, size);
        break;
    case NW_FRAME_DATA:
        nw_staged_on_data(peer, header, payload, size);
        break;
    case NW_FRAME_WROTE:
        nw_direct_on_wrote(peer, nw_header_value(header));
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
    case NW_FRAME_CANCEL:
        memcpy(&offer.token, payload, sizeof offer.token);
        nw_message_cancel(nw_envelope_from(peer, header), offer.token);
        break;
    case NW_FRAME_QUERY:
        nw_reply_signal(peer, NW_FRAME_ANSWER, nw_job_activity());
        break;
    case NW_FRAME_ANSWER:
        nw_deadlock_on_answer(peer, (nw_activity_t)nw_header_value(header));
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
