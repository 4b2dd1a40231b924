/* What the end of a peer means for the operations that need it. Needs the job's lock. */
#ifndef NW_P2P_DEPARTURE_H
#define NW_P2P_DEPARTURE_H

#include "p2p/comm.h"
#include "p2p/request.h"

extern int nw_death_count;

void nw_departure_of(int number, nw_fate_t fate);

/* Sets the error's text. Needs no lock. */
NW_COLD void nw_departure_explain(const nw_peer_t *peer);
NW_COLD void nw_departure_explain_fate(const nw_peer_t *peer, nw_fate_t fate);

/* The rank whose death ends a wait for any source, or -1. A death is reported only once. */
int nw_departure_for_wildcard(nw_comm_t *comm);

/* Makes sure that the peer's end is noticed, and says whether it has come. */
bool nw_departure_watch_for(nw_peer_t *peer);

/* The rank whose end means that it is no use waiting for `source`, or -1. */
NW_INLINE int nw_departure_blocking(nw_comm_t *comm, int source)
{
    if (source == NW_ANY_SOURCE)
        return NW_UNLIKELY(nw_death_count > 0) ? nw_departure_for_wildcard(comm) : -1;
    nw_peer_t *peer = comm->peers[source];
    const bool is_in_doubt = peer->obstacles & (NW_PEER_IS_GONE | NW_PEER_IS_UNWATCHED);
    return NW_UNLIKELY(is_in_doubt) && nw_departure_watch_for(peer) ? source : -1;
}

/* Completes a receive that is in no list. */
NW_COLD void nw_departure_fail_receive(nw_request_t *request, const nw_comm_t *comm, int rank);

#endif
