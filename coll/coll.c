/* The public calls: each checks its arguments, and runs on one node or across several. */
#include "base/error.h"
#include "coll/node.h"
#include "coll/relayed.h"
#include "coll/span.h"
#include "p2p/core/layout.h"
#include "p2p/outbox.h"

#include <nearwire/coll.h>

enum {
    /* A call that need not wait does not drive the transports, but a run of them must. */
    CALLS_BETWEEN_POLLS = 32
};

typedef void way_fn(nw_group_t *group, const nw_call_t *call);

NW_INLINE nw_result_t check(const nw_comm_t *comm, int root, const void *in, const void *out,
                            size_t count, size_t unit)
{
    ptrdiff_t size = 0;
    if (!nw_comm_has_rank(comm, root))
        return nw_comm_refuse(comm, root);
    if (count > 0 && (!in || !out))
        return NW_FAIL(NW_ERR_ARGUMENT, "a buffer of the collective is NULL");
    if (__builtin_mul_overflow(count, unit, &size))
        return NW_FAIL(NW_ERR_ARGUMENT, "%zu times %zu bytes is too large a buffer", count, unit);
    return NW_OK;
}

NW_COLD static nw_result_t report_failure(const nw_group_t *group)
{
    nw_board_break(&group->board);
    return NW_FAIL(group->relay.result, "%s", group->relay.cause);
}

NW_INLINE nw_result_t run(nw_comm_t *comm, const char *name, way_fn *on_node, way_fn *across_nodes,
                          const nw_call_t *call)
{
    if (NW_UNLIKELY(nw_p2p()->backlogged_peers > 0))
        nw_flush(comm);
    if (NW_UNLIKELY(!nw_group_of(comm))) {
        const nw_result_t result = nw_group_form(comm, name);
        if (result != NW_OK)
            return result;
    }
    nw_group_t *group = nw_group_of(comm);
    group->relay.call_name = name;
    if (NW_UNLIKELY(++comm->collectives % CALLS_BETWEEN_POLLS == 0))
        nw_progress();
    if (group->leaders.size == 1)
        on_node(group, call);
    else
        across_nodes(group, call);
    return NW_LIKELY(group->relay.result == NW_OK) ? NW_OK : report_failure(group);
}

static void meet_on_node(nw_group_t *group, const nw_call_t *unused)
{
    (void)unused;
    nw_node_barrier(group);
}

static void meet_across_nodes(nw_group_t *group, const nw_call_t *unused)
{
    (void)unused;
    nw_span_barrier(group);
}

nw_result_t nw_barrier(nw_comm_t *comm)
{
    const nw_result_t result = check(comm, 0, NULL, NULL, 0, 1);
    return result == NW_OK ? run(comm, "barrier", meet_on_node, meet_across_nodes, NULL) : result;
}

/* Forming the group would make the root wait. */
static nw_result_t bcast_without_group(nw_comm_t *comm, int root, nw_bcast_t *bcast)
{
    if (nw_group_check(comm) != NW_OK)
        return NW_ERR_ARGUMENT;
    nw_relay_t relay = {.comm = comm, .call_name = "bcast"};
    nw_relayed_bcast(&(nw_circle_t){&relay, comm->rank, comm->size, NULL}, root, bcast);
    return relay.result == NW_OK ? NW_OK : NW_FAIL(relay.result, "%s", relay.cause);
}

static nw_result_t bcast_in_group(nw_group_t *group, int root, nw_bcast_t *bcast)
{
    group->relay.call_name = "bcast";
    if (group->leaders.size == 1)
        nw_relayed_bcast(&group->all, root, bcast);
    else
        nw_span_bcast(group, root, bcast);
    return NW_LIKELY(group->relay.result == NW_OK) ? NW_OK : report_failure(group);
}

nw_result_t nw_bcast_layout(nw_comm_t *comm, int root, const nw_layout_t *layout)
{
    if (!nw_comm_has_rank(comm, root))
        return nw_comm_refuse(comm, root);
    if (nw_layout_check(layout, true) != NW_OK || nw_layout_check(layout, false) != NW_OK)
        return NW_ERR_ARGUMENT;
    if (layout->size == 0)
        return NW_OK;
    if (NW_UNLIKELY(++comm->collectives % CALLS_BETWEEN_POLLS == 0))
        nw_progress();
    nw_bcast_t bcast = {layout, layout->size, false};
    nw_group_t *group = nw_group_of(comm);
    const nw_result_t result =
        group ? bcast_in_group(group, root, &bcast) : bcast_without_group(comm, root, &bcast);
    if (result != NW_OK || !bcast.is_lost)
        return result;
    return NW_FAIL(NW_ERR_TRUNCATED, "rank %d broadcast %zu bytes, for which %s has no room", root,
                   bcast.size, bcast.size > layout->size ? "this rank" : "a rank on the way here");
}

nw_result_t nw_bcast(nw_comm_t *comm, int root, void *data, size_t size)
{
    const nw_layout_t layout = nw_layout_contiguous(data, size);
    return nw_bcast_layout(comm, root, &layout);
}

NW_INLINE nw_result_t reduce(nw_comm_t *comm, int root, const void *in, void *out, size_t count,
                             nw_type_t type, nw_op_t op)
{
    nw_combine_fn *combine = nw_combiner(type, op);
    if (!combine)
        return nw_combiner_refuse(type, op);
    const bool is_for_all = root == NW_ALL_RANKS;
    const bool has_out = is_for_all || root == nw_rank(comm);
    const size_t unit = nw_type_size(type);
    const nw_result_t result =
        check(comm, is_for_all ? 0 : root, in, has_out ? out : in, count, unit);
    if (result != NW_OK || count == 0)
        return result;
    return run(comm, is_for_all ? "allreduce" : "reduce", nw_node_reduce, nw_span_reduce,
               &(nw_call_t){in, has_out ? out : NULL, count * unit, root, combine});
}

nw_result_t nw_reduce(nw_comm_t *comm, int root, const void *in, void *out, size_t count,
                      nw_type_t type, nw_op_t op)
{
    return root < 0 ? nw_comm_refuse(comm, root) : reduce(comm, root, in, out, count, type, op);
}

nw_result_t nw_allreduce(nw_comm_t *comm, const void *in, void *out, size_t count, nw_type_t type,
                         nw_op_t op)
{
    return reduce(comm, NW_ALL_RANKS, in, out, count, type, op);
}

nw_result_t nw_allgather(nw_comm_t *comm, const void *in, void *out, size_t size)
{
    const nw_result_t result = check(comm, 0, in, out, size, (size_t)nw_size(comm));
    if (result != NW_OK || size == 0)
        return result;
    return run(comm, "allgather", nw_node_allgather, nw_span_allgather,
               &(nw_call_t){in, out, size, NW_ALL_RANKS, NULL});
}

/* Every block has a destination of its own, so a leader would only be a bottleneck. */
static void swap_across_nodes(nw_group_t *group, const nw_call_t *call)
{
    nw_relayed_alltoall(&group->all, call);
}

nw_result_t nw_alltoall(nw_comm_t *comm, const void *in, void *out, size_t size)
{
    const nw_result_t result = check(comm, 0, in, out, size, (size_t)nw_size(comm));
    if (result != NW_OK || size == 0)
        return result;
    return run(comm, "alltoall", nw_node_alltoall, swap_across_nodes,
               &(nw_call_t){in, out, size, NW_ALL_RANKS, NULL});
}
