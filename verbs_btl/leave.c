/* Orderly shutdown: one side sends GOODBYE, and the other GOODBYE_ACK. */
#include "base/clock.h"
#include "verbs_btl/state.h"

enum {
    /* Sent twice, since nothing acknowledges it and its sender may exit before a retry. */
    GOODBYE_ACKS = 2,
    MOST_UNCONNECTED_TOLD = 256,
};

static const uint64_t lingering = 250 * NW_MILLISECOND;

static void part_from(nw_verbs_peer_t *peer)
{
    peer->remote.has_left = true;
    nw_remote_lose(&peer->remote, "has already finalized");
}

void nw_verbs_say_goodbye(nw_verbs_peer_t *peer)
{
    if (peer->remote.is_lost || peer->was_told_goodbye)
        return;
    peer->was_told_goodbye = true;
    nw_verbs_send_datagram(peer, (nw_verbs_record_t){.kind = NW_VERBS_GOODBYE}, NULL, 0);
}

void nw_verbs_on_goodbye(nw_verbs_peer_t *peer)
{
    peer->goodbye_acks_owed = peer->stage == NW_VERBS_UNUSED ? 0 : GOODBYE_ACKS;
    part_from(peer);
}

void nw_verbs_repeat_goodbye_ack(nw_verbs_peer_t *peer)
{
    peer->goodbye_acks_owed++;
    peer->verbs->linger_until = nw_clock_now() + lingering;
}

void nw_verbs_on_goodbye_ack(nw_verbs_peer_t *peer)
{
    if (peer->verbs->is_leaving)
        part_from(peer);
}

/* UD has no "connection refused", so in a small job even unconnected peers get a GOODBYE. Their
 * ACKs are not waited for. */
void nw_verbs_start_leaving(nw_network_t *network)
{
    nw_verbs_t *verbs = nw_verbs_of(&network->base);
    verbs->is_leaving = true;
    NW_VERBS_FOR_EACH_PEER(peer, verbs)
        if (peer->stage != NW_VERBS_UNUSED || verbs->peer_count <= MOST_UNCONNECTED_TOLD)
            nw_verbs_say_goodbye(peer);
}

bool nw_verbs_is_draining(const nw_network_t *network)
{
    const nw_verbs_t *verbs = nw_verbs_of(&network->base);
    NW_VERBS_FOR_EACH_PEER(peer, verbs)
        if (nw_verbs_is_in_use(peer) || !nw_list_is_empty(&peer->remote.scheduled) ||
            peer->connections->posted[NW_WORK_DATAGRAM] > 0)
            return true;
    return nw_clock_now() < verbs->linger_until;
}
