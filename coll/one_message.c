#include "coll/one_message.h"

#include "base/copy.h"
#include "coll/algorithms/algorithms.h"
#include "coll/small.h"

/* Schedules leave out empty blocks. */
NW_INLINE bool send_block(const nw_comm_t *comm, int rank, int tag, nw_span_t from)
{
    return from.size > 0 && nw_try_send_span(comm, rank, tag, from);
}

NW_INLINE bool receive_block(const nw_comm_t *comm, int rank, int tag, nw_span_t to)
{
    return to.size > 0 && nw_try_receive_span(comm, rank, tag, to);
}

/* Such a copy cannot fail, and may be made twice. */
NW_INLINE bool is_plain_copy(nw_span_t from, nw_span_t to)
{
    return from.size == to.size && from.size <= NW_BTL_SMALL_MAX && !nw_has_gaps(from) &&
           !nw_has_gaps(to) && !nw_overlap(nw_address_of(to), nw_address_of(from), to.size);
}

static bool gather(const nw_comm_t *comm, const nw_collective_t *call, int tag)
{
    const nw_span_t own = nw_whole(&call->in.layout);
    if (comm->rank != call->root)
        return send_block(comm, call->root, tag, own);
    if (comm->size != 2)
        return false;
    if (!nw_is_in_place(call)) {
        const nw_span_t kept = nw_block(&call->out, 2, call->root);
        if (!is_plain_copy(own, kept))
            return false;
        nw_copy(nw_address_of(kept), nw_address_of(own), own.size);
    }
    return receive_block(comm, 1 - call->root, tag, nw_block(&call->out, 2, 1 - call->root));
}

static bool scatter(const nw_comm_t *comm, const nw_collective_t *call, int tag)
{
    const nw_span_t own = nw_whole(&call->out.layout);
    if (comm->rank != call->root)
        return receive_block(comm, call->root, tag, own);
    if (comm->size != 2)
        return false;
    const nw_span_t kept = nw_block(&call->in, 2, call->root);
    if ((!nw_is_in_place(call) && !is_plain_copy(kept, own)) ||
        !send_block(comm, 1 - call->root, tag, nw_block(&call->in, 2, 1 - call->root)))
        return false;
    if (!nw_is_in_place(call))
        nw_copy(nw_address_of(own), nw_address_of(kept), own.size);
    return true;
}

/* The two ends of the chain. */
static bool exscan(const nw_comm_t *comm, const nw_collective_t *call, int tag)
{
    if (comm->rank == 0)
        return comm->size > 1 && send_block(comm, 1, tag, nw_operand_of(call));
    return comm->rank == comm->size - 1 &&
           receive_block(comm, comm->rank - 1, tag, nw_whole(&call->out.layout));
}

bool nw_try_one_message(const nw_group_t *group, const nw_collective_t *call, int tag)
{
    if (call->kind != NW_COLL_GATHER && call->kind != NW_COLL_SCATTER &&
        call->kind != NW_COLL_EXSCAN)
        return false;
    nw_algorithm_fn *const algorithm = nw_algorithm_for(group->by_location, call);
    const nw_comm_t *const comm = group->comm;
    nw_engine_lock();
    const bool is_done =
        !nw_group_has_failed(group) &&
        (algorithm == nw_gather_linear    ? gather(comm, call, tag)
         : algorithm == nw_scatter_linear ? scatter(comm, call, tag)
                                          : algorithm == nw_scan_chain && exscan(comm, call, tag));
    nw_engine_unlock();
    return is_done;
}
