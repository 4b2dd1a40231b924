/* A collective's small messages, which need no request if they can go or be taken at once. Needs
 * the engine's lock. */
#ifndef NW_COLL_SMALL_H
#define NW_COLL_SMALL_H

#include "coll/algorithms/call.h"
#include "p2p/post.h"

NW_INLINE nw_envelope_t nw_step_envelope_to(const nw_comm_t *comm, int rank, int tag)
{
    return nw_envelope_to(comm, rank, NW_COLLECTIVE_SOURCE, tag);
}

NW_INLINE nw_envelope_t nw_step_wanted_from(const nw_comm_t *comm, int rank, int tag)
{
    return (nw_envelope_t){comm->peers[rank]->number, tag, comm->key | NW_COLLECTIVE_CONTEXT};
}

NW_INLINE bool nw_try_send_span(const nw_comm_t *comm, int rank, int tag, nw_span_t from)
{
    return !nw_has_gaps(from) &&
           nw_post_small(comm->peers[rank], nw_step_envelope_to(comm, rank, tag),
                         nw_address_of(from), from.size);
}

/* No receive with that tag may be posted. A few calls go without, so that a loop of nonblocking
 * ones polls in its waits. */
NW_INLINE bool nw_try_receive(const nw_comm_t *comm, int rank, int tag, void *to, size_t size)
{
    enum {
        CALLS_BETWEEN_WAITS = 64
    };
    return comm->collectives % CALLS_BETWEEN_WAITS != 0 &&
           !nw_unexpected_find(nw_step_wanted_from(comm, rank, tag)) &&
           nw_take_small(comm->peers[rank], nw_step_envelope_to(comm, rank, tag), to, size);
}

NW_INLINE bool nw_try_receive_span(const nw_comm_t *comm, int rank, int tag, nw_span_t to)
{
    return !nw_has_gaps(to) && nw_try_receive(comm, rank, tag, nw_address_of(to), to.size);
}

#endif
