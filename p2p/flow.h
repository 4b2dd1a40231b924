/* Bounds the memory that messages take while they wait for their receives. Needs the job's lock.
 *
 * A receiver that holds more than the limit throttles each peer that adds to it, and such a peer
 * only offers its messages. What was already on its way still arrives, so the limit can be passed
 * by about a mebibyte for each sender. p2p/deadlock.h keeps the limit from causing a deadlock. */
#ifndef NW_P2P_FLOW_H
#define NW_P2P_FLOW_H

#include "p2p/peer.h"

void nw_flow_hold(nw_peer_t *sender, size_t size);
void nw_flow_release(size_t size);

size_t nw_flow_held(void);
bool nw_flow_has_room(void);

/* Raises a limit that has been passed by half. It falls back as messages are received. */
void nw_flow_give_way(void);

extern ptrdiff_t nw_flow_bytes_until_poll;

void nw_flow_poll(void);

/* A sender that always finds room would never poll, and never learn that it is throttled. */
NW_INLINE void nw_flow_count_push(size_t size)
{
    enum {
        BYTES_HELD_FOR_ANY_MESSAGE = 256
    };
    nw_flow_bytes_until_poll -= (ptrdiff_t)size + BYTES_HELD_FOR_ANY_MESSAGE;
    if (NW_UNLIKELY(nw_flow_bytes_until_poll < 0))
        nw_flow_poll();
}

#endif
