#include "p2p/peer.h"

#include "p2p/outbox.h"
#include "p2p/transfer.h"

#include <stdlib.h>

nw_peer_t **nw_peers;
int nw_peer_count;

static int capacity;
static nw_peer_t *reserved;

nw_result_t nw_peers_reserve(void)
{
    if (nw_peer_count == capacity) {
        nw_peer_t **peers = reallocarray(nw_peers, 2 * (size_t)capacity + 1, sizeof(nw_peer_t *));
        if (!peers)
            return NW_ERR_NO_MEMORY;
        nw_peers = peers;
        capacity = 2 * capacity + 1;
    }
    if (!reserved)
        reserved = malloc(sizeof *reserved);
    return reserved ? NW_OK : NW_ERR_NO_MEMORY;
}

/* Programs that have run on Open MPI's TCP count on its sends of up to 64 KiB not waiting. */
static size_t eager_limit_for(const nw_route_t *route)
{
    enum {
        DEFAULT = 32 << 10,
        BETWEEN_NODES = 64 << 10
    };
    const size_t limit = nw_job.settings.eager_limit;
    const bool is_local = route->endpoint && route->endpoint->transport == NW_TRANSPORT_SM;
    return is_local || limit < DEFAULT ? limit : nw_max_size(limit, BETWEEN_NODES);
}

void nw_peers_add(const nw_route_t *route)
{
    nw_peer_t *peer = nw_peers[nw_peer_count++] = reserved;
    reserved = NULL;
    *peer = (nw_peer_t){.endpoint = route->endpoint,
                        .number = route->number,
                        .route = route,
                        .eager_limit = eager_limit_for(route),
                        .throttled = NW_LIST_INIT(peer->throttled)};
    if (!peer->endpoint)
        peer->obstacles = NW_PEER_IS_UNREACHABLE;
    else if (peer->endpoint->ops->expect)
        peer->obstacles = NW_PEER_IS_UNWATCHED;
    nw_outbox_init(&peer->outbox);
    nw_transfers_init(&peer->transfers);
}

bool nw_peers_are_owed(void)
{
    for (int i = 0; i < nw_peer_count; i++)
        if (!nw_outbox_is_empty(&nw_peers[i]->outbox) ||
            !nw_transfers_are_done(&nw_peers[i]->transfers))
            return true;
    return false;
}

/* Replies may be left that became due after this rank's goodbye. */
void nw_peers_close(void)
{
    while (nw_peer_count > 0) {
        nw_peer_t *peer = nw_peers[--nw_peer_count];
        nw_outbox_abandon(peer);
        nw_tuner_destroy(&peer->tuner);
        free(peer);
    }
    free(reserved);
    free(nw_peers);
    reserved = NULL;
    nw_peers = NULL;
    capacity = 0;
}
