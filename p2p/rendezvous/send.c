#include "p2p/rendezvous/send.h"

#include "p2p/core/control.h"
#include "p2p/rendezvous/advice.h"

enum {
    /* Enough to stay ahead of the receiver, and little enough that other peers get their turn. */
    FRAMES_PER_TURN = 4,
    SMALLEST_REGISTERED = (4 << 10) + 1,
};

/* Returns whether it is registered, which an earlier try to send may have seen to. */
static bool register_for_reading(nw_request_t *request)
{
    nw_btl_endpoint_t *endpoint = request->peer->endpoint;
    const nw_rdma_ops_t *rdma = endpoint->ops->rdma;
    if (rdma && !request->is_pinned && request->send.size >= SMALLEST_REGISTERED &&
        rdma->may_copy(endpoint)) {
        request->pin =
            rdma->pin(endpoint, request->data.layout.base, request->send.size, NW_PIN_SOURCE);
        request->is_pinned = request->pin != NULL;
    }
    return request->is_pinned;
}

static bool send_rts(nw_request_t *request)
{
    nw_peer_t *peer = request->peer;
    const nw_envelope_t envelope = request->send.envelope;
    nw_rts_t rts = {
        .token = (uintptr_t)request,
        .size = request->send.size,
        .address = (uintptr_t)request->data.layout.base,
        .may_pull = nw_cursor_is_contiguous(&request->data),
        .advice = request->send.advice,
        .is_withheld = !request->send.needs_fin && request->send.size <= peer->eager_limit,
        .may_buffer = !request->send.needs_fin && !nw_send_is_from_area(request) &&
                      request->send.size <= nw_engine.host.largest_buffered,
    };
    if (nw_send_is_from_area(request)) {
        rts.address -= (uintptr_t)nw_area_of(nw_peer_at(nw_engine.rank));
        return nw_peer_send_short(peer, nw_header_of_message(NW_AM_AREA_RTS, envelope, 0), &rts,
                                  sizeof rts);
    }
    if (!rts.may_pull || rts.is_withheld || !register_for_reading(request))
        return nw_peer_send_short(peer, nw_header_of_message(NW_AM_RTS, envelope, 0), &rts,
                                  sizeof rts);
    const nw_rdma_rts_t keyed = {rts.token, rts.size, rts.address, request->pin->key};
    return nw_peer_send_short(peer, nw_header_of_message(NW_AM_RDMA_RTS, envelope, 0), &keyed,
                              sizeof keyed);
}

bool nw_rendezvous_send_rts(nw_request_t *request, nw_advice_t advice)
{
    request->send.advice = advice;
    request->send.copy_time = 0;
    if (!send_rts(request))
        return false;
    request->peer->outbox.rts_count++;
    request->send.needs_fin = true;
    request->has_sent_rts = true;
    const size_t others = nw_p2p()->rendezvous_sends++;
    nw_p2p()->rendezvous_peak = nw_max_size(others + 1, others > 0 ? nw_p2p()->rendezvous_peak : 0);
    return true;
}

nw_delivery_t nw_rendezvous_on_cts(const nw_frame_t *frame)
{
    nw_cts_t cts;
    memcpy(&cts, frame->payload, sizeof cts);
    nw_request_t *request = nw_request_of_token(frame->header);
    nw_outbox_t *outbox = &request->peer->outbox;
    request->send.serial = nw_header_serial(frame->header);
    request->send.size = cts.size;
    request->send.needs_fin = cts.will_send_fin;
    outbox->credit = cts.credit;
    nw_request_set_state(request, NW_REQUEST_MOVING);
    nw_list_move(&outbox->cleared, &request->link);
    nw_task_schedule(&outbox->task);
    return NW_DELIVERY_TAKEN;
}

static bool send_fragment(nw_request_t *request)
{
    const uint64_t start = nw_advice_start_timing(request->send.advice);
    if (!nw_send_fragment(
            request, nw_header_of_value(NW_AM_DATA, request->send.serial, request->send.offset)))
        return false;
    nw_advice_add_time(&request->send.copy_time, start);
    return true;
}

bool nw_rendezvous_send_data(nw_outbox_t *outbox)
{
    int frames = 0;
    for (; frames < FRAMES_PER_TURN; frames++) {
        nw_request_t *request = nw_request_first(&outbox->cleared);
        if (!request || !send_fragment(request))
            break;
        if (request->send.offset == request->send.size)
            nw_send_settle(request, NW_REQUEST_MOVING);
    }
    return frames > 0;
}

nw_delivery_t nw_rendezvous_on_split(const nw_frame_t *frame)
{
    nw_split_t split;
    memcpy(&split, frame->payload, sizeof split);
    const nw_request_t *request = nw_request_of_token(frame->header);
    nw_btl_endpoint_t *endpoint = request->peer->endpoint;
    char *share = (char *)request->data.layout.base + split.offset;
    /* A receiver that has kept no share is waiting, and is better told of a failure. */
    const bool tries = split.is_whole || nw_btl_map(endpoint, split.address, split.size) ||
                       endpoint->ops->can_access(endpoint);
    if (tries && endpoint->ops->claim(endpoint, false, split.ticket))
        nw_control_signal(request->peer, NW_AM_WROTE,
                          endpoint->ops->write(endpoint, split.address, share, split.size));
    return NW_DELIVERY_TAKEN;
}
