#include "p2p/comm.h"

#include "base/error.h"
#include "p2p/message.h"

#include <stdlib.h>

nw_list_t nw_comms = NW_LIST_INIT(nw_comms);

static nw_comm_t *world;

void nw_comm_note_deaths(nw_comm_t *comm)
{
    for (int rank = 0; rank < comm->size; rank++)
        if (comm->peers[rank]->fate == NW_FATE_DIED)
            comm->has_dead_member = true;
}

/* With the lock. No `members` stands for all ranks. */
static bool enrol(nw_comm_t *comm, uint32_t context, const int *members)
{
    int highest_peer = 0;
    for (int i = 0; i < comm->size; i++) {
        comm->peers[i] = nw_peers[members ? members[i] : i];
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
    nw_list_append(&nw_comms, &comm->link);
    return true;
}

static nw_result_t create(uint32_t context, const int *members, int size, int rank,
                          nw_comm_t **created)
{
    nw_comm_t *comm = malloc(sizeof *comm + (size_t)size * (sizeof(nw_peer_t *) + sizeof(uint8_t)));
    if (comm)
        *comm = (nw_comm_t){.rank = rank, .size = size, .generations = (void *)&comm->peers[size]};
    nw_job_lock();
    const bool is_made = comm && enrol(comm, context, members);
    nw_job_unlock();
    if (!is_made) {
        free(comm);
        return NW_FAIL(NW_ERR_NO_MEMORY, "no memory for a communicator of %d ranks", size);
    }
    *created = comm;
    return NW_OK;
}

nw_result_t nw_comms_open(void)
{
    nw_contexts_open();
    return create(0, NULL, nw_job.size, nw_job.rank, &world);
}

static void destroy(nw_comm_t *comm)
{
    nw_job.stats.collectives += comm->collectives;
    if (comm->extension)
        comm->extension->release(comm->extension);
    free(comm);
}

void nw_comms_close(void)
{
    NW_LIST_FOR_EACH(link, &nw_comms)
        destroy(NW_CONTAINER_OF(link, nw_comm_t, link));
    nw_list_init(&nw_comms);
    nw_contexts_close();
    world = NULL;
}

nw_result_t nw_comm_create(uint32_t context, const int *members, int size, int rank,
                           nw_comm_t **comm)
{
    if (!world)
        return nw_job_refuse_outside();
    if (context == 0 || context > NW_CONTEXT_MAX)
        return NW_FAIL(NW_ERR_ARGUMENT, "context %u is out of range: use 1 to %u", context,
                       NW_CONTEXT_MAX);
    if (!members || size < 1 || rank < 0 || !comm)
        return NW_FAIL(NW_ERR_ARGUMENT, "a communicator needs members, a rank and a handle");
    nw_job_lock();
    const int peer_count = nw_peer_count;
    nw_job_unlock();
    for (int i = 0; i < size; i++)
        if (members[i] < 0 || members[i] >= peer_count)
            return NW_FAIL(NW_ERR_ARGUMENT, "rank %d is out of range: the peers are 0 to %d",
                           members[i], peer_count - 1);
    return create(context, members, size, rank, comm);
}

void nw_comm_free(nw_comm_t *comm)
{
    if (!world || !comm || comm == world)
        return;
    nw_job_lock();
    nw_list_remove(&comm->link);
    nw_messages_drop(comm->key, NW_ANY_TAG);
    nw_context_retire(comm->context, comm->peers, comm->generations, comm->size);
    destroy(comm);
    nw_job_unlock();
}

nw_result_t nw_comm_refuse(const nw_comm_t *comm, int rank)
{
    if (!world)
        return nw_job_refuse_outside();
    if (!comm)
        return NW_FAIL(NW_ERR_ARGUMENT, "the communicator is NULL");
    if (!nw_comm_has_rank(comm, rank))
        return NW_FAIL(NW_ERR_ARGUMENT, "rank %d is out of range: the communicator has 0 to %d",
                       rank, comm->size - 1);
    const nw_route_t *route = comm->peers[rank]->route;
    char name[NW_ROUTE_NAME_MAX];
    return NW_FAIL(NW_ERR_UNREACHABLE, "no transport reaches %s%s", nw_route_name(route, name),
                   route->obstacle ? route->obstacle : "");
}

nw_result_t nw_comm_refuse_send(const nw_comm_t *comm, int dest)
{
    if (world && nw_comm_has_rank(comm, dest) && comm->peers[dest]->endpoint)
        return NW_FAIL(NW_ERR_ARGUMENT, "a send needs a tag, and -1 is NW_ANY_TAG");
    return nw_comm_refuse(comm, dest);
}

nw_comm_t *nw_world(void)
{
    return world;
}

int nw_rank(const nw_comm_t *comm)
{
    return comm ? comm->rank : -1;
}

int nw_size(const nw_comm_t *comm)
{
    return comm ? comm->size : -1;
}
