/* Falls back to the standby network, for good, for a pair that RDMA does not join.
 *
 * A rank sends no frame here before the peer has acknowledged it. It falls back by itself only
 * while it has acknowledged nothing, and then ignores the peer's packets. So neither side of such a
 * pair has sent a frame here, or ever will. The other side follows when the standby connects. */
#include "verbs_btl/state.h"

enum {
    /* About two seconds, in which a datagram has been tried some twenty times. */
    MOST_TIMES_IGNORED = 8
};

bool nw_verbs_try_to_fall_back(nw_verbs_peer_t *peer)
{
    nw_remote_t *standby = peer->remote.standby;
    const bool has_confirmed = peer->was_heard && peer->path;
    if (!standby || peer->remote.is_lost || (has_confirmed && !standby->has_answered))
        return peer->has_fallen_back;
    peer->has_fallen_back = true;
    peer->remote.base.transport = standby->base.transport;
    nw_remote_lose(&peer->remote, "is beyond RDMA");
    if (!peer->verbs->is_leaving)
        standby->base.ops->expect(&standby->base);
    return true;
}

bool nw_verbs_fall_back_if_due(nw_verbs_peer_t *peer)
{
    const nw_remote_t *standby = peer->remote.standby;
    const bool is_hopeless =
        peer->stage != NW_VERBS_UNUSED && peer->times_ignored >= MOST_TIMES_IGNORED;
    if (standby && (standby->has_answered || is_hopeless))
        return nw_verbs_try_to_fall_back(peer);
    return peer->has_fallen_back;
}

static bool share_a_port(const nw_verbs_peer_t *one, const nw_verbs_peer_t *other)
{
    return IN6_ARE_ADDR_EQUAL(&one->address.rails->gid, &other->address.rails->gid);
}

/* Gives up on all ranks behind the same port, which would each take as long to fail. */
void nw_verbs_on_ignored(nw_verbs_peer_t *peer)
{
    if (peer->was_heard || ++peer->times_ignored < MOST_TIMES_IGNORED)
        return;
    NW_VERBS_FOR_EACH_PEER(other, peer->verbs)
        if (share_a_port(peer, other))
            other->times_ignored = MOST_TIMES_IGNORED;
}
