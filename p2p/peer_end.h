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

/* The rank whose end means that it is no use waiting for `source`, or -1. */
NW_INLINE int nw_ended_source(nw_comm_t *comm, int source)
{
    if (source == NW_ANY_SOURCE)
        return NW_UNLIKELY(nw_p2p()->death_count > 0) ? nw_take_dead_source(comm) : -1;
    nw_peer_t *peer = comm->peers[source];
    const bool is_in_doubt = peer->obstacles & (NW_PEER_IS_GONE | NW_PEER_IS_UNWATCHED);
    return NW_UNLIKELY(is_in_doubt) && nw_peer_watch(peer) ? source : -1;
}

/* Completes a receive that is in no list, because that rank has ended. */
NW_COLD void nw_receive_fail(nw_request_t *request, const nw_comm_t *comm, int rank);

#endif
