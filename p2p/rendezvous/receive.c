#include "p2p/rendezvous/receive.h"

#include "p2p/matching/context.h"
#include "p2p/matching/match.h"
#include "p2p/matching/unexpected.h"
#include "p2p/rendezvous/accept.h"
#include "p2p/rendezvous/buffering.h"
#include "p2p/rendezvous/deadlock.h"
#include "p2p/rendezvous/rdma_get.h"

/* `key` is NULL unless the sender's buffer is registered. */
static nw_delivery_t take_rts(const nw_frame_t *frame, const nw_rts_t *rts,
                              nw_payload_place_t place, const nw_rdma_key_t *key)
{
    nw_peer_t *peer = nw_peer_at(frame->peer);
    const nw_envelope_t envelope = nw_envelope_from(peer, frame->header);
    nw_message_t *message =
        nw_message_new(peer, envelope, rts->size, key ? sizeof(nw_rdma_get_t) : 0);
    if (!message)
        return NW_DELIVERY_REFUSED;
    message->place = place;
    message->token = rts->token;
    message->address = rts->address;
    message->may_pull = rts->may_pull;
    message->advice = rts->advice;
    message->owes_fin = true;
    if (rts->is_withheld || rts->may_buffer)
        message->senders_result = NW_OK; /* even if it is dropped, as an eager message may be */
    if (key)
        nw_rdma_get_keep_key(message, key);

    nw_request_t *request = nw_posted_find(envelope);
    if (request) {
        nw_posted_remove(request);
        nw_message_match(message, request);
        nw_rendezvous_accept(message, request, true);
    } else if (nw_unexpected_is_wanted(envelope)) {
        nw_unexpected_keep(message, 0);
        if (rts->is_withheld)
            nw_deadlock_watch(message);
        else if (rts->may_buffer)
            nw_buffering_watch(message);
    } else {
        nw_message_finish(message);
    }
    return NW_DELIVERY_TAKEN;
}

nw_delivery_t nw_rendezvous_on_rts(const nw_frame_t *frame)
{
    nw_rts_t rts;
    memcpy(&rts, frame->payload, sizeof rts);
    return take_rts(frame, &rts, NW_PAYLOAD_AT_SENDER, NULL);
}

nw_delivery_t nw_rendezvous_on_area_rts(const nw_frame_t *frame)
{
    nw_rts_t rts;
    memcpy(&rts, frame->payload, sizeof rts);
    return take_rts(frame, &rts, NW_PAYLOAD_IN_AREA, NULL);
}

nw_delivery_t nw_rendezvous_on_rdma_rts(const nw_frame_t *frame)
{
    nw_rdma_rts_t rts;
    memcpy(&rts, frame->payload, sizeof rts);
    return take_rts(frame, &(nw_rts_t){rts.token, rts.size, rts.address, .may_pull = true},
                    NW_PAYLOAD_REGISTERED, &rts.key);
}
