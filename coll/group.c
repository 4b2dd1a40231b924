#include "coll/group.h"

#include "base/error.h"
#include "p2p/post.h"

#include <stdio.h>
#include <stdlib.h>

static nw_hierarchy_t *hierarchy_of(const nw_comm_t *comm, bool keeps_order)
{
    nw_location_t *locations = calloc((size_t)comm->size, sizeof *locations);
    bool is_crowded = false;
    for (int rank = 0; locations && rank < comm->size; rank++) {
        locations[rank] = comm->peers[rank]->route.location;
        is_crowded |= comm->peers[rank]->route.is_crowded;
    }
    nw_hierarchy_t *hierarchy =
        locations ? nw_hierarchy_new(locations, comm->size, comm->rank, keeps_order) : NULL;
    free(locations);
    if (hierarchy)
        hierarchy->is_crowded = is_crowded;
    return hierarchy;
}

static nw_group_t *new_group(nw_comm_t *comm)
{
    nw_group_t *group = malloc(sizeof *group);
    nw_hierarchy_t *hierarchy = group ? hierarchy_of(comm, false) : NULL;
    if (!hierarchy) {
        free(group);
        return NULL;
    }
    *group = (nw_group_t){.comm = comm, .by_location = hierarchy};
    if (comm->context->is_revoked)
        nw_group_fail(group, NW_ERR_PEER_GONE);
    return group;
}

NW_OUT_OF_LINE nw_group_t *nw_group_create(nw_comm_t *comm, nw_result_t *result)
{
    if (comm->rank >= comm->size || comm->peers[comm->rank]->number != nw_engine.rank) {
        *result = NW_FAIL(NW_ERR_ARGUMENT, "a collective needs a communicator that holds this "
                                           "process at its own rank");
        return NULL;
    }
    nw_engine_lock();
    if (!comm->group)
        comm->group = new_group(comm);
    nw_engine_unlock();
    if (!comm->group)
        *result = NW_FAIL(NW_ERR_NO_MEMORY, "no memory for a collective of %d ranks", comm->size);
    return comm->group;
}

void nw_group_destroy(nw_group_t *group)
{
    free(group->by_location);
    free(group->by_rank);
    free(group);
}

const nw_hierarchy_t *nw_group_by_rank(nw_group_t *group)
{
    if (!group->by_rank)
        group->by_rank = hierarchy_of(group->comm, true);
    return group->by_rank;
}

/* Asks the transport, because the news of a failure can overtake the job's own. */
static const nw_peer_t *find_member(const nw_comm_t *comm, nw_peer_state_t state)
{
    for (int rank = 0; rank < comm->size; rank++) {
        const nw_btl_endpoint_t *endpoint = comm->peers[rank]->endpoint;
        if (endpoint && endpoint->ops->state(endpoint) == state)
            return comm->peers[rank];
    }
    return NULL;
}

static void blame_member(const nw_comm_t *comm)
{
    const nw_peer_t *dead = find_member(comm, NW_PEER_DEAD);
    const nw_peer_t *ended = dead ? dead : find_member(comm, NW_PEER_FINALIZED);
    if (ended)
        nw_peer_explain_state(ended, dead ? NW_PEER_DEAD : NW_PEER_FINALIZED);
    else
        nw_set_error("a collective on this communicator failed on another rank");
}

void nw_group_fail(nw_group_t *group, nw_result_t result)
{
    if (nw_group_has_failed(group))
        return;
    if (result == NW_ERR_PEER_GONE)
        blame_member(group->comm);
    snprintf(group->cause, sizeof group->cause, "%s", nw_last_error());
    group->failure = result;
    NW_LIST_FOR_EACH(link, &nw_coll()->waits) {
        const nw_group_wait_t *wait = NW_CONTAINER_OF(link, nw_group_wait_t, link);
        if (wait->group == group && wait->request)
            nw_post_cancel(wait->request);
    }
    nw_engine_wake();
}

nw_result_t nw_refuse_other_call(const nw_peer_t *peer)
{
    char name[NW_ROUTE_NAME_MAX];
    return NW_FAIL(NW_ERR_TRUNCATED,
                   "the ranks' collectives differ: %s has made another call, or has another size",
                   nw_route_name(&peer->route, name));
}
