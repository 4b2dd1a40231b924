/* What a dead or finalized peer means for the sends and receives that need it. Needs the engine's
 * lock. */
#ifndef NW_P2P_PEER_END_H
#define NW_P2P_PEER_END_H

#include "p2p/core/request.h"
#include "p2p/matching/comm.h"

/* Fails all that needs the peer. All that it sent has been delivered by now. */
void nw_p2p_on_peer_end(nw_peer_t *peer);

/* The rank whose death ends a wait for any source, or -1. A death is reported only once. */
int nw_take_dead_source(nw_comm_t *comm);

/* Whether nw_ended_source is certain to give -1. */
NW_INLINE bool nw_is_source_sound(const nw_comm_t *comm, int source)
{
    return source == NW_ANY_SOURCE
               ? nw_p2p()->death_count == 0
               : !(comm->peers[source]->obstacles & (NW_PEER_IS_GONE | NW_PEER_IS_UNWATCHED));
}

/* The rank whose end means that it is no use waiting for `source`, or -1. */
NW_INLINE int nw_ended_source(nw_comm_t *comm, int source)
{
    if (NW_LIKELY(nw_is_source_sound(comm, source)))
        return -1;
    if (source == NW_ANY_SOURCE)
        return nw_take_dead_source(comm);
    return nw_peer_watch(comm->peers[source]) ? source : -1;
}

/* Completes a receive that is in no list, because that rank has ended. */
NW_COLD void nw_receive_fail(nw_request_t *request, const nw_comm_t *comm, int rank);

#endif
