/* Adds, finds and ends peers. */
#include "base/error.h"
#include "verbs_btl/state.h"

#include <search.h>
#include <stdlib.h>

static int compare_ids(const void *one, const void *other)
{
    const uint64_t left = *(const uint64_t *)one;
    const uint64_t right = *(const uint64_t *)other;
    return (left > right) - (left < right);
}

nw_verbs_peer_t *nw_verbs_find_peer(const nw_verbs_t *verbs, const uint64_t *id)
{
    void *const *node = tfind(id, &verbs->peers_by_id, compare_ids);
    return node ? NW_CONTAINER_OF(*node, nw_verbs_peer_t, address.id) : NULL;
}

nw_result_t nw_verbs_add_peer(nw_verbs_t *verbs, int number, nw_unpacker_t address,
                              nw_btl_endpoint_t **endpoint)
{
    nw_verbs_address_t theirs = {0};
    const nw_result_t result = nw_verbs_address_unpack(address, &verbs->address, &theirs);
    if (result != NW_OK)
        return result;
    nw_verbs_peer_t *peer = malloc(sizeof *peer);
    if (peer)
        *peer = (nw_verbs_peer_t){
            .verbs = verbs,
            .address = theirs,
            .copies = NW_LIST_INIT(peer->copies),
            .window = {.datagrams = NW_LIST_INIT(peer->window.datagrams),
                       .size = nw_max_size(theirs.window / 2, 1)},
            .next_number = NW_VERBS_FIRST_NUMBER,
            .held = NW_LIST_INIT(peer->held),
            .expected = NW_VERBS_FIRST_NUMBER,
        };
    if (!peer || !tsearch(&peer->address.id, &verbs->peers_by_id, compare_ids)) {
        free(peer);
        return NW_FAIL(NW_ERR_NO_MEMORY, "no memory for another peer");
    }
    nw_remote_init(&peer->remote, &verbs->network, NW_TRANSPORT_VERBS, number);
    nw_list_append(&verbs->peers, &peer->entry);
    verbs->peer_count++;
    *endpoint = &peer->remote.base;
    return NW_OK;
}

static void free_peer(void *id)
{
    nw_verbs_peer_t *peer = NW_CONTAINER_OF(id, nw_verbs_peer_t, address.id);
    nw_verbs_close_connections(peer);
    nw_verbs_drop_datagrams(peer);
    if (peer->path)
        nw_ibv.destroy_ah(peer->path);
    free(peer);
}

void nw_verbs_free_peers(nw_verbs_t *verbs)
{
    tdestroy(verbs->peers_by_id, free_peer);
}

void nw_verbs_on_loss(nw_remote_t *remote)
{
    nw_verbs_peer_t *peer = nw_verbs_peer_of(&remote->base);
    for (size_t rail = 0; rail < NW_VERBS_RAILS_MAX; rail++)
        nw_verbs_break_connection(peer, rail);
    /* Nothing may be delivered from it after its end. */
    if (remote->standby && !peer->has_fallen_back)
        nw_remote_lose(remote->standby, "%s", remote->trouble);
}

void nw_verbs_end_if_drained(nw_verbs_peer_t *peer)
{
    for (size_t rail = 0; rail < NW_VERBS_RAILS_MAX; rail++) {
        const unsigned *posted = peer->connections[rail].posted;
        if (posted[NW_WORK_FRAME] + posted[NW_WORK_COPY] + posted[NW_WORK_PROBE] > 0)
            return;
    }
    nw_remote_t *remote = &peer->remote;
    if (remote->state != NW_PEER_ALIVE)
        return;
    nw_verbs_drop_held(peer);
    /* The queue pairs stay, in the error state, until the transport closes. mlx5 discards a
     * destroyed one's completions, and the shared receive buffers that it had taken would never be
     * posted again. NEARWIRE_VERBS_RC_LIMIT counts ended peers too, so it bounds how many stay. */
    if (peer->has_fallen_back) {
        remote->base.trouble = remote->standby->base.trouble;
        remote->state = remote->standby->state;
    } else {
        nw_remote_end(remote, !remote->has_answered);
    }
}
