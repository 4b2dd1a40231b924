#include "p2p/core/peer.h"

#include "base/error.h"

void nw_peer_explain_state(const nw_peer_t *peer, nw_peer_state_t state)
{
    const char *how = "finalized, or freed the communicator, without receiving the message";
    if (state == NW_PEER_DEAD)
        how = "died, or exited without finalizing";
    else if (state == NW_PEER_FINALIZED)
        how = "has already finalized";
    if (state != NW_PEER_ALIVE && peer->endpoint->trouble)
        how = peer->endpoint->trouble;
    char name[NW_ROUTE_NAME_MAX];
    nw_set_error("%s %s", nw_route_name(&peer->route, name), how);
}

void nw_peer_explain_end(const nw_peer_t *peer)
{
    nw_peer_explain_state(peer, peer->state);
}

NW_OUT_OF_LINE bool nw_peer_watch(nw_peer_t *peer)
{
    if (peer->obstacles & NW_PEER_IS_UNWATCHED)
        peer->endpoint->ops->expect(peer->endpoint);
    peer->obstacles &= ~(unsigned)NW_PEER_IS_UNWATCHED;
    return peer->obstacles & NW_PEER_IS_GONE;
}
