#include "p2p/core/flow.h"

#include "p2p/core/control.h"

enum {
    BYTES_BETWEEN_POLLS = 256 << 10,
    SENDERS_IN_THE_LIMIT = 256,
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

/* A sender of which little is held is likely the one that the receiver is waiting for. */
static size_t allowance(void)
{
    return nw_engine.settings.unexpected_limit / SENDERS_IN_THE_LIMIT;
}

void nw_flow_hold(nw_peer_t *sender, size_t size)
{
    nw_p2p()->flow.held += size;
    sender->held += size;
    if (nw_flow_has_room() || sender->held <= allowance() || !nw_list_is_empty(&sender->throttled))
        return;
    nw_list_append(&nw_p2p()->flow.throttled, &sender->throttled);
    nw_control_signal(sender, NW_AM_THROTTLE, true);
}

static void end_throttling_of(nw_peer_t *sender)
{
    nw_list_remove(&sender->throttled);
    nw_control_signal(sender, NW_AM_THROTTLE, false);
}

void nw_flow_end_throttling(void)
{
    NW_LIST_FOR_EACH(link, &nw_p2p()->flow.throttled)
        end_throttling_of(NW_CONTAINER_OF(link, nw_peer_t, throttled));
}

/* The margins keep a receiver at the limit from sending two frames for each message. */
void nw_flow_release(nw_peer_t *sender, size_t size)
{
    nw_flow_t *flow = &nw_p2p()->flow;
    flow->held -= size;
    sender->held -= size;
    flow->extra -= nw_min_size(flow->extra, size);
    if (nw_list_is_empty(&flow->throttled))
        return;
    if (flow->held <= limit() / 16 * 15)
        nw_flow_end_throttling();
    else if (!nw_list_is_empty(&sender->throttled) && sender->held <= allowance() / 2)
        end_throttling_of(sender);
}

void nw_flow_hold_buffered(nw_peer_t *sender, size_t size)
{
    nw_p2p()->flow.buffered += size;
    sender->buffered += size;
}

void nw_flow_release_buffered(nw_peer_t *sender, size_t size)
{
    nw_p2p()->flow.buffered -= size;
    sender->buffered -= size;
    sender->bufferable.is_overdue = false;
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
