/* Parts from peers in good order: one side says goodbye, and the other farewell. */
#include "base/clock.h"
#include "verbs_btl/state.h"

enum {
    /* Nothing confirms a farewell, and its sender may be gone before it is missed. */
    FAREWELLS = 2,
    MOST_STRANGERS_TOLD = 256,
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
    peer->farewells_owed = peer->stage == NW_VERBS_UNUSED ? 0 : FAREWELLS;
    part_from(peer);
}

void nw_verbs_repeat_farewell(nw_verbs_peer_t *peer)
{
    peer->farewells_owed++;
    peer->verbs->linger_until = nw_clock_now() + lingering;
}

void nw_verbs_on_farewell(nw_verbs_peer_t *peer)
{
    if (peer->verbs->is_leaving)
        part_from(peer);
}

/* Nothing here refuses a call to a rank that has gone, so in a job that is small enough even those
 * who have never called are told. Their answers are not waited for. */
void nw_verbs_start_leaving(nw_network_t *network)
{
    nw_verbs_t *verbs = nw_verbs_of(&network->base);
    verbs->is_leaving = true;
    NW_VERBS_FOR_EACH_PEER(peer, verbs)
        if (peer->stage != NW_VERBS_UNUSED || verbs->peer_count <= MOST_STRANGERS_TOLD)
            nw_verbs_say_goodbye(peer);
}

bool nw_verbs_is_owing(const nw_network_t *network)
{
    const nw_verbs_t *verbs = nw_verbs_of(&network->base);
    NW_VERBS_FOR_EACH_PEER(peer, verbs)
        if (nw_verbs_is_in_use(peer) || !nw_list_is_empty(&peer->remote.attention) ||
            peer->connections->posted[NW_WORK_DATAGRAM] > 0)
            return true;
    return nw_clock_now() < verbs->linger_until;
}
