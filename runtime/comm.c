/* The calls that make, free and describe communicators. */
#include "p2p/matching/comm.h"
#include "base/error.h"
#include "coll/coll.h"

nw_result_t nw_comm_create(uint32_t context, const int *members, int size, int rank,
                           nw_comm_t **comm)
{
    if (!nw_engine.world)
        return nw_engine_refuse_closed();
    if (context == 0 || context > NW_CONTEXT_MAX)
        return NW_FAIL(NW_ERR_ARGUMENT, "context %u is out of range: use 1 to %u", context,
                       NW_CONTEXT_MAX);
    if (!members || size < 1 || rank < 0 || !comm)
        return NW_FAIL(NW_ERR_ARGUMENT, "a communicator needs members, a rank and a handle");
    nw_engine_lock();
    const int peer_count = nw_engine.route_count;
    nw_engine_unlock();
    for (int i = 0; i < size; i++)
        if (members[i] < 0 || members[i] >= peer_count)
            return NW_FAIL(NW_ERR_ARGUMENT, "rank %d is out of range: the peers are 0 to %d",
                           members[i], peer_count - 1);
    return nw_comm_new(context, members, size, rank, comm);
}

void nw_comm_free(nw_comm_t *comm)
{
    if (!nw_engine.world || !comm || comm == nw_engine.world)
        return;
    nw_coll_cancel(comm);
    nw_engine_lock();
    nw_coll_release(comm);
    nw_comm_destroy(comm);
    nw_engine_unlock();
}

nw_comm_t *nw_world(void)
{
    return nw_engine.world;
}

int nw_rank(const nw_comm_t *comm)
{
    return comm ? comm->rank : -1;
}

int nw_size(const nw_comm_t *comm)
{
    return comm ? comm->size : -1;
}
