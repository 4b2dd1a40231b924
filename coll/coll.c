/* The public calls: each checks its arguments and picks a way. */
#include "base/copy.h"
#include "base/error.h"
#include "coll/relayed.h"
#include "p2p/comm.h"

#include <nearwire/coll.h>

static nw_result_t check(const nw_comm_t *comm, int root, const void *in, const void *out,
                         size_t count, size_t unit)
{
    if (!nw_comm_has_rank(comm, root))
        return nw_comm_refuse(comm, root, false);
    if (count > 0 && (!in || !out))
        return NW_FAIL(NW_ERR_ARGUMENT, "a buffer of the collective is NULL");
    if (count > PTRDIFF_MAX / unit)
        return NW_FAIL(NW_ERR_ARGUMENT, "%zu times %zu bytes is too large a buffer", count, unit);
    nw_job.stats.collectives++;
    return NW_OK;
}

static nw_result_t copy_alone(const nw_call_t *call)
{
    if (call->in != call->out)
        nw_copy(call->out, call->in, call->size);
    return NW_OK;
}

nw_result_t nw_barrier(nw_comm_t *comm)
{
    nw_label_t label;
    nw_label_push(&label, "barrier");
    nw_result_t result = check(comm, 0, NULL, NULL, 0, 1);
    if (result == NW_OK)
        result = nw_relayed_barrier(comm);
    nw_label_pop(&label);
    return result;
}

nw_result_t nw_bcast(nw_comm_t *comm, int root, void *data, size_t size)
{
    const nw_result_t result = check(comm, root, data, data, size, 1);
    if (result != NW_OK || size == 0)
        return result;
    return nw_relayed_bcast(comm, &(nw_call_t){data, data, size, root, NULL});
}

static nw_result_t reduce(nw_comm_t *comm, nw_call_t call, size_t count, nw_type_t type, nw_op_t op)
{
    call.combine = nw_combiner(type, op);
    if (!call.combine)
        return nw_combiner_refuse(type, op);
    const bool is_for_all = call.root == NW_ALL_RANKS;
    const nw_result_t result = check(comm, is_for_all ? 0 : call.root, call.in,
                                     is_for_all || call.root == nw_rank(comm) ? call.out : call.in,
                                     count, nw_type_size(type));
    if (result != NW_OK || count == 0)
        return result;
    call.size = count * nw_type_size(type);
    return comm->size == 1 ? copy_alone(&call) : nw_relayed_reduce_slices(comm, &call);
}

nw_result_t nw_reduce(nw_comm_t *comm, int root, const void *in, void *out, size_t count,
                      nw_type_t type, nw_op_t op)
{
    if (root < 0)
        return nw_comm_refuse(comm, root, false);
    return reduce(comm, (nw_call_t){.in = in, .out = out, .root = root}, count, type, op);
}

nw_result_t nw_allreduce(nw_comm_t *comm, const void *in, void *out, size_t count, nw_type_t type,
                         nw_op_t op)
{
    return reduce(comm, (nw_call_t){.in = in, .out = out, .root = NW_ALL_RANKS}, count, type, op);
}

nw_result_t nw_allgather(nw_comm_t *comm, const void *in, void *out, size_t size)
{
    const nw_result_t result = check(comm, 0, in, out, size, (size_t)nw_size(comm));
    if (result != NW_OK || size == 0)
        return result;
    return nw_relayed_allgather(comm, &(nw_call_t){in, out, size, NW_ALL_RANKS, NULL});
}

nw_result_t nw_alltoall(nw_comm_t *comm, const void *in, void *out, size_t size)
{
    const nw_result_t result = check(comm, 0, in, out, size, (size_t)nw_size(comm));
    if (result != NW_OK || size == 0)
        return result;
    const nw_call_t call = {in, out, size, NW_ALL_RANKS, NULL};
    return comm->size == 1 ? copy_alone(&call) : nw_relayed_alltoall(comm, &call);
}
