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

/* A program may wait for other work in a loop of such messages, so some must make it poll. A send
 * may be tried twice. */
static bool is_poll_due(void)
{
    enum {
        TRIES_BETWEEN_POLLS = 64
    };
    return ++nw_p2p()->messages_to_self % TRIES_BETWEEN_POLLS < 2;
}

bool nw_eager_deliver_to_self(nw_peer_t *self, nw_btl_header_t header, const void *data,
                              size_t size)
{
    const nw_frame_t frame = {header, data, size, .peer = self->number};
    if (is_poll_due() || !nw_sm_is_drained(self->endpoint) || may_overlap_receive(self, &frame) ||
        nw_eager_on_first(&frame) == NW_DELIVERY_REFUSED)
        return false;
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
    if (NW_LIKELY(!(peer->obstacles & NW_PEER_IS_SELF)) ||
        !nw_cursor_is_contiguous(&request->data) ||
        !nw_eager_deliver_to_self(peer, header, request->data.layout.base, size))
        return nw_send_fragment(request, header);
    request->send.offset = size;
    return true;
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
