/* The shared area: memory of this rank's that all of its neighbours can read. A collective copies
 * bytes there once, and any number of receivers take them without a further word from the sender.
 * Needs the engine's lock. */
#ifndef NW_P2P_CORE_AREA_H
#define NW_P2P_CORE_AREA_H

#include "p2p/core/peer.h"

/* NULL unless the peer shares memory with this rank. */
NW_INLINE char *nw_area_of(const nw_peer_t *peer)
{
    return peer->route.neighbour.coll_area;
}

/* Free room, or NULL. It stays free until a send holds it. */
char *nw_area_find_room(size_t size);

void nw_area_hold(const char *bytes, size_t size);
void nw_area_release(const char *bytes, size_t size);

#endif
