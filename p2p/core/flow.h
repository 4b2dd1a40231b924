/* Flow control: bounds the memory that unexpected messages take. Needs the engine's lock.
 *
 * A receiver that holds more than the limit throttles each peer that adds more than a little to it,
 * and such a peer sends only by rendezvous. What was already on its way still arrives, so the limit
 * can be passed by about a mebibyte for each sender. p2p/rendezvous/deadlock.h has it give way if
 * it must. */
#ifndef NW_P2P_CORE_FLOW_H
#define NW_P2P_CORE_FLOW_H

#include "p2p/core/peer.h"

nw_am_handler_fn nw_flow_on_throttle;

void nw_flow_hold(nw_peer_t *sender, size_t size);
void nw_flow_release(nw_peer_t *sender, size_t size);

/* For what p2p/rendezvous/buffering.h takes in, which has a limit of its own. */
void nw_flow_hold_buffered(nw_peer_t *sender, size_t size);
void nw_flow_release_buffered(nw_peer_t *sender, size_t size);

bool nw_flow_has_room(void);

/* Raises a limit that has been passed by half. It falls back as messages are received. */
void nw_flow_give_way(void);
void nw_flow_end_throttling(void);

void nw_flow_poll(void);

/* A sender that always finds room would never poll, and never learn that it is throttled. */
NW_INLINE void nw_flow_count_eager(size_t size)
{
    enum {
        BYTES_HELD_FOR_ANY_MESSAGE = 256
    };
    nw_p2p()->flow.bytes_until_poll -= (ptrdiff_t)size + BYTES_HELD_FOR_ANY_MESSAGE;
    if (NW_UNLIKELY(nw_p2p()->flow.bytes_until_poll < 0))
        nw_flow_poll();
}

#endif
