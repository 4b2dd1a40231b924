#include "p2p/eager/send.h"

#include "p2p/eager/receive.h"
#include "p2p/matching/context.h"
#include "p2p/matching/match.h"

/* MPI forbids it, but hosts let a program shift an array by a message to itself. */
static bool may_overlap_receive(nw_peer_t *peer, const nw_frame_t *frame)
{
    const nw_request_t *receive = nw_posted_find(nw_envelope_from(peer, frame->header));
    return receive && (!nw_cursor_is_contiguous(&receive->data) ||
                       nw_overlap(receive->data.layout.base, frame->payload, frame->size));
}

/* A message to this rank needs no transport, unless it would overtake one that is there. */
static bool deliver_to_self(nw_request_t *request, nw_btl_header_t header)
{
    nw_peer_t *peer = request->peer;
    if (NW_LIKELY(peer->number != nw_engine.rank) || !nw_cursor_is_contiguous(&request->data) ||
        !nw_sm_is_drained(peer->endpoint))
        return false;
    const nw_frame_t frame = {header, request->data.layout.base, request->send.size,
                              .peer = peer->number};
    if (may_overlap_receive(peer, &frame) || nw_eager_on_first(&frame) == NW_DELIVERY_REFUSED)
        return false;
    request->send.offset = frame.size;
    nw_engine_wake();
    return true;
}

bool nw_eager_send_first(nw_request_t *request)
{
    nw_peer_t *peer = request->peer;
    const size_t size = request->send.size;
    const nw_btl_header_t header = nw_header_of_message(
        request->send.needs_fin ? NW_AM_EAGER_SYNC : NW_AM_EAGER, request->send.envelope, size);
    if (request->send.needs_fin)
        return nw_peer_send_short(peer, header, &(uint64_t){(uintptr_t)request}, sizeof(uint64_t));
    if (size == 0)
        return nw_peer_send_short(peer, header, NULL, 0);
    return deliver_to_self(request, header) || nw_send_fragment(request, header);
}

bool nw_eager_send_rest(nw_request_t *request, bool *has_moved)
{
    while (request->send.offset < request->send.size) {
        if (!nw_send_fragment(request, nw_header_of_value(NW_AM_MORE, 0, 0)))
            return false;
        *has_moved = true;
    }
    return true;
}
