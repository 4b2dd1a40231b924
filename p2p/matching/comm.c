#include "p2p/matching/comm.h"

#include "base/error.h"
#include "p2p/matching/unexpected.h"

#include <stdlib.h>

void nw_comm_note_deaths(nw_comm_t *comm)
{
    for (int rank = 0; rank < comm->size; rank++)
        if (comm->peers[rank]->state == NW_PEER_DEAD)
            comm->has_dead_member = true;
}

static bool enrol(nw_comm_t *comm, uint32_t context, const int *members)
{
    int highest_peer = 0;
    for (int i = 0; i < comm->size; i++) {
        comm->peers[i] = nw_peer_at(members ? members[i] : i);
        if (comm->peers[i]->number > highest_peer)
            highest_peer = comm->peers[i]->number;
    }
    comm->context = nw_context_use(context, highest_peer);
    if (!comm->context)
        return false;
    comm->key = comm->context->key;
    for (int i = 0; i < comm->size; i++)
        comm->generations[i] = comm->context->generations[comm->peers[i]->number];
    nw_comm_note_deaths(comm);
    nw_list_append(&nw_p2p()->comms, &comm->link);
    return true;
}

nw_result_t nw_comm_new(uint32_t context, const int *members, int size, int rank,
                        nw_comm_t **created)
{
    nw_comm_t *comm = malloc(sizeof *comm + (size_t)size * (sizeof(nw_peer_t *) + sizeof(uint8_t)));
    if (comm)
        *comm = (nw_comm_t){.rank = rank, .size = size, .generations = (void *)&comm->peers[size]};
    nw_engine_lock();
    const bool is_made = comm && enrol(comm, context, members);
    nw_engine_unlock();
    if (!is_made) {
        free(comm);
        return NW_FAIL(NW_ERR_NO_MEMORY, "no memory for a communicator of %d ranks", size);
    }
    *created = comm;
    return NW_OK;
}

void nw_comm_set_owner(nw_comm_t *comm, const void *owner)
{
    if (comm)
        atomic_store_explicit(&comm->owner, owner, memory_order_release);
}

void nw_comm_destroy(nw_comm_t *comm)
{
    nw_engine.stats.collectives += comm->collectives;
    nw_list_remove(&comm->link);
    nw_unexpected_drop(comm->key, false);
    nw_context_retire(comm->context, comm->peers, comm->generations, comm->size);
    free(comm);
}

nw_result_t nw_comm_refuse(const nw_comm_t *comm, int rank)
{
    if (!nw_engine.world)
        return nw_engine_refuse_closed();
    if (!comm)
        return NW_FAIL(NW_ERR_ARGUMENT, "the communicator is NULL");
    if (!nw_comm_has_rank(comm, rank))
        return NW_FAIL(NW_ERR_ARGUMENT, "rank %d is out of range: the communicator has 0 to %d",
                       rank, comm->size - 1);
    const nw_route_t *route = &comm->peers[rank]->route;
    char name[NW_ROUTE_NAME_MAX];
    return NW_FAIL(NW_ERR_UNREACHABLE, "no transport reaches %s%s", nw_route_name(route, name),
                   route->obstacle ? route->obstacle : "");
}

nw_result_t nw_comm_refuse_send(const nw_comm_t *comm, int dest)
{
    if (nw_engine.world && nw_comm_has_rank(comm, dest) && comm->peers[dest]->endpoint)
        return NW_FAIL(NW_ERR_ARGUMENT, "a send needs a tag, and -1 is NW_ANY_TAG");
    return nw_comm_refuse(comm, dest);
}
