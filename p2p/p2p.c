#include "p2p/p2p.h"

#include "base/error.h"
#include "p2p/core/arrival.h"
#include "p2p/matching/context.h"
#include "p2p/matching/match.h"
#include "p2p/matching/unexpected.h"
#include "p2p/outbox.h"
#include "p2p/rendezvous/accept.h"
#include "p2p/rendezvous/buffering.h"

#include <stdlib.h>

nw_result_t nw_p2p_open(void)
{
    nw_p2p_t *p2p = nw_engine.p2p = calloc(1, sizeof *p2p);
    if (!p2p)
        return NW_FAIL(NW_ERR_NO_MEMORY, "no memory to join the job");
    nw_list_init(&p2p->flow.throttled);
    nw_list_init(&p2p->matching.unfiled);
    nw_list_init(&p2p->matching.arrivals);
    nw_list_init(&p2p->matching.probed);
    nw_list_init(&p2p->stall.withheld);
    nw_buffering_init(&p2p->buffering);
    nw_list_init(&p2p->comms);
    nw_table_init(&p2p->matching.posted);
    nw_table_init(&p2p->matching.unexpected);
    nw_table_init(&p2p->contexts);
    p2p->area.free_units = NW_AREA_UNITS;
    return NW_OK;
}

/* Programs that have run on Open MPI's TCP count on its sends of up to 64 KiB not waiting. */
static size_t eager_limit_for(const nw_route_t *route)
{
    enum {
        DEFAULT = 32 << 10,
        BETWEEN_NODES = 64 << 10
    };
    const size_t limit = nw_engine.settings.eager_limit;
    const bool is_local = route->endpoint && route->endpoint->transport == NW_TRANSPORT_SM;
    return is_local || limit < DEFAULT ? limit : nw_max_size(limit, BETWEEN_NODES);
}

void nw_p2p_add_peer(nw_route_t *route)
{
    nw_peer_t *peer = NW_CONTAINER_OF(route, nw_peer_t, route);
    peer->endpoint = route->endpoint;
    peer->number = route->number;
    peer->eager_limit = eager_limit_for(route);
    if (!peer->endpoint)
        peer->obstacles = NW_PEER_IS_UNREACHABLE;
    else if (peer->endpoint->ops->expect)
        peer->obstacles = NW_PEER_IS_UNWATCHED;
    else if (peer->number == nw_engine.rank)
        peer->obstacles = NW_PEER_IS_SELF;
    if (peer->endpoint && peer->endpoint->ops->send_small)
        peer->small_limit = nw_min_size(peer->eager_limit, NW_BTL_SMALL_MAX);
    nw_list_init(&peer->throttled);
    nw_list_init(&peer->bufferable.link);
    nw_list_init(&peer->bufferable.messages);
    nw_list_init(&peer->bufferable.steps);
    nw_outbox_init(&peer->outbox);
    nw_transfers_init(&peer->transfers);
}

/* The receives' buffers may be gone already. Refusing answers every RTS, so ranks that finalize
 * never wait for each other's receives. */
void nw_p2p_begin_closing(void)
{
    nw_list_t posted = NW_LIST_INIT(posted);
    nw_posted_list(&posted);
    NW_LIST_FOR_EACH(link, &posted)
        nw_posted_remove(NW_CONTAINER_OF(link, nw_request_t, link));
    nw_unexpected_refuse();
}

bool nw_p2p_is_draining(void)
{
    for (int i = 0; i < nw_engine.route_count; i++)
        if (!nw_outbox_is_empty(&nw_peer_at(i)->outbox) ||
            !nw_transfers_are_done(&nw_peer_at(i)->transfers))
            return true;
    return false;
}

/* Replies may be left that became due after this rank's goodbye. */
void nw_p2p_close(void)
{
    for (int i = 0; i < nw_engine.route_count; i++) {
        nw_peer_t *peer = nw_peer_at(i);
        if (peer->endpoint && i != nw_engine.rank)
            nw_engine.stats.bytes[peer->endpoint->transport] += peer->bytes_sent;
        nw_outbox_abandon(peer);
        nw_tuner_destroy(&peer->tuner);
    }
    nw_contexts_close();
    nw_messages_close();
    nw_requests_close();
    nw_table_destroy(&nw_p2p()->matching.posted);
    nw_table_destroy(&nw_p2p()->matching.unexpected);
    free(nw_engine.p2p);
    nw_engine.p2p = NULL;
}
