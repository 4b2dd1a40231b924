#include "p2p/core/flow.h"

#include "p2p/core/control.h"

enum {
    BYTES_BETWEEN_POLLS = 256 << 10
};

static size_t limit(void)
{
    return nw_engine.settings.unexpected_limit + nw_p2p()->flow.extra;
}

bool nw_flow_has_room(void)
{
    return nw_p2p()->flow.held <= limit();
}

nw_delivery_t nw_flow_on_throttle(const nw_frame_t *frame)
{
    nw_peer_t *peer = nw_peer_at(frame->peer);
    peer->obstacles &= ~(unsigned)NW_PEER_IS_THROTTLING;
    peer->obstacles |= nw_header_value(frame->header) ? NW_PEER_IS_THROTTLING : 0;
    return NW_DELIVERY_TAKEN;
}

void nw_flow_hold(nw_peer_t *sender, size_t size)
{
    nw_p2p()->flow.held += size;
    if (nw_flow_has_room() || !nw_list_is_empty(&sender->throttled))
        return;
    nw_list_append(&nw_p2p()->flow.throttled, &sender->throttled);
    nw_control_signal(sender, NW_AM_THROTTLE, true);
}

void nw_flow_end_throttling(void)
{
    NW_LIST_FOR_EACH(link, &nw_p2p()->flow.throttled) {
        nw_list_remove(link);
        nw_control_signal(NW_CONTAINER_OF(link, nw_peer_t, throttled), NW_AM_THROTTLE, false);
    }
}

/* The margin keeps a receiver at the limit from sending two frames for each message. */
void nw_flow_release(size_t size)
{
    nw_flow_t *flow = &nw_p2p()->flow;
    flow->held -= size;
    flow->extra -= nw_min_size(flow->extra, size);
    if (!nw_list_is_empty(&flow->throttled) && flow->held <= limit() / 16 * 15)
        nw_flow_end_throttling();
}

void nw_flow_give_way(void)
{
    nw_flow_t *flow = &nw_p2p()->flow;
    flow->extra = flow->held / 2 * 3 - nw_engine.settings.unexpected_limit;
}

NW_OUT_OF_LINE void nw_flow_poll(void)
{
    nw_p2p()->flow.bytes_until_poll = BYTES_BETWEEN_POLLS;
    nw_progress_drain();
}
