/* The public calls. */
#include "base/error.h"
#include "coll/algorithms/algorithms.h"
#include "coll/check.h"
#include "coll/executor.h"
#include "coll/one_message.h"
#include "coll/slots.h"
#include "p2p/core/layout.h"

/* Blocking calls come in one order, so their kind is tag enough. Each other call has its own. Each
 * kind of nonblocking call is counted apart, since Open MPI's MPI_Comm_idup starts its reductions
 * and its broadcasts each in one order, but mixes them differently on each rank. */
enum {
    SLOTS_TAG = NW_COLL_KINDS,
    TAGS_OF_A_SERIES = 1 << 27,
    FIRST_PERSISTENT_TAG = TAGS_OF_A_SERIES,
    FIRST_NONBLOCKING_TAG = 2 * TAGS_OF_A_SERIES,
};

enum {
    /* A call that need not wait does not drive the transports, but a run of them must. One step is
     * enough: a drain would make unexpected messages of all that a root has sent ahead. */
    CALLS_BETWEEN_POLLS = 32,
    /* Many communicators are freed before slots would have paid for the agreement on them. */
    CALLS_BEFORE_SLOTS = 3,
};

NW_INLINE void count_call(nw_comm_t *comm)
{
    if (NW_UNLIKELY(++comm->collectives % CALLS_BETWEEN_POLLS == 0))
        nw_progress_step(0);
}

NW_INLINE nw_group_t *group_for(nw_comm_t *comm, const nw_collective_t *call, nw_result_t *result)
{
    *result = nw_collective_check(comm, call);
    if (*result != NW_OK)
        return NULL;
    nw_group_t *group = comm->group;
    return NW_LIKELY(group) ? group : nw_group_create(comm, result);
}

static bool are_blocks_empty(const nw_coll_buffer_t *buffer, int count)
{
    for (int i = 0; i < count; i++)
        if (nw_block(buffer, count, i).size > 0)
            return false;
    return true;
}

/* Ranks may leave such a call out, as Open MPI does for a count of 0, so it leaves no trace. */
NW_INLINE bool is_empty(const nw_comm_t *comm, const nw_collective_t *call, size_t size)
{
    if (size == NW_UNKNOWN_SIZE)
        return call->kind == NW_COLL_ALLGATHER && are_blocks_empty(&call->out, comm->size);
    return size == 0 && call->kind != NW_COLL_BARRIER;
}

/* Empty blocks of these are not sent, so the call has no steps here. It may have on other ranks. */
NW_INLINE bool is_idle(const nw_collective_t *call)
{
    return (call->kind == NW_COLL_GATHER || call->kind == NW_COLL_SCATTER ||
            call->kind == NW_COLL_ALLTOALL) &&
           !(call->flags & NW_COLL_SENDS_EMPTY) && !call->in.blocks && !call->out.blocks &&
           call->in.layout.size == 0 && call->out.layout.size == 0;
}

static nw_result_t allreduce_in_slots(nw_group_t *group, uint64_t number,
                                      const nw_collective_t *call)
{
    alignas(NW_CACHE_LINE) char bytes[NW_CELL_PAYLOAD];
    const nw_span_t operand = nw_operand_of(call);
    nw_layout_pack(operand.layout, 0, bytes, operand.size);
    const nw_result_t result =
        nw_slots_allreduce(group, number, bytes, bytes, operand.size, &call->reduction);
    if (result == NW_OK)
        nw_layout_unpack(&call->out.layout, 0, bytes, operand.size);
    return result;
}

static nw_result_t run_synchronizing(nw_group_t *group, const nw_collective_t *call, size_t size)
{
    const uint64_t number = ++group->synchronizing_calls;
    const nw_result_t result =
        number == CALLS_BEFORE_SLOTS + 1 ? nw_slots_open(group, SLOTS_TAG) : NW_OK;
    if (result != NW_OK)
        return result;
    if (group->slots && call->kind == NW_COLL_BARRIER)
        return nw_slots_barrier(group, number);
    if (group->slots && call->kind == NW_COLL_ALLREDUCE && size <= NW_CELL_PAYLOAD &&
        !call->reduction.keeps_order)
        return allreduce_in_slots(group, number, call);
    const bool may_differ = (call->flags & NW_COLL_LENIENT) && !nw_is_reduction(call);
    return nw_execute(group, call, (int)call->kind,
                      &(nw_signature_t){number, call->kind, may_differ ? 0 : size});
}

nw_result_t nw_collective_run(nw_comm_t *comm, const nw_collective_t *call)
{
    nw_result_t result = NW_OK;
    nw_group_t *group = group_for(comm, call, &result);
    if (!group)
        return result;
    const size_t size = nw_call_size(call, comm->rank, comm->size);
    if (is_empty(comm, call, size))
        return NW_OK;
    count_call(comm);
    if (nw_synchronizes(call->kind) && size != NW_UNKNOWN_SIZE)
        return run_synchronizing(group, call, size);
    const int tag = (int)call->kind;
    return nw_try_one_message(group, call, tag) ? NW_OK : nw_execute(group, call, tag, NULL);
}

/* A host MPI may start calls of its own from any thread that makes progress. */
static int take_tag(uint32_t *calls, int first_tag)
{
    nw_engine_lock();
    const int tag = first_tag + (int)((*calls)++ % TAGS_OF_A_SERIES);
    nw_engine_unlock();
    return tag;
}

nw_result_t nw_collective_start(nw_comm_t *comm, const nw_collective_t *call,
                                nw_request_t **request)
{
    if (!request)
        return NW_FAIL(NW_ERR_ARGUMENT, "the request's address is NULL");
    *request = NULL;
    nw_result_t result = NW_OK;
    nw_group_t *group = group_for(comm, call, &result);
    if (!group || is_empty(comm, call, nw_call_size(call, comm->rank, comm->size)))
        return result;
    if (call->series != 0 &&
        call->series / TAGS_OF_A_SERIES != FIRST_PERSISTENT_TAG / TAGS_OF_A_SERIES)
        return NW_FAIL(NW_ERR_ARGUMENT, "the series was not set by nw_collective_prepare");
    comm->collectives++; /* a poll here could let the host start a call ahead of this one */
    const int tag = call->series != 0
                        ? call->series
                        : take_tag(&group->nonblocking_calls[call->kind],
                                   FIRST_NONBLOCKING_TAG + (int)call->kind * TAGS_OF_A_SERIES);
    return is_idle(call) ? NW_OK : nw_execute_nonblocking(group, call, tag, request);
}

nw_result_t nw_collective_prepare(nw_comm_t *comm, nw_collective_t *call)
{
    nw_result_t result = NW_OK;
    nw_group_t *group = group_for(comm, call, &result);
    if (group && !is_empty(comm, call, nw_call_size(call, comm->rank, comm->size)))
        call->series = take_tag(&group->persistent_calls, FIRST_PERSISTENT_TAG);
    return result;
}

/* The group, if the call is now under way on its straight path. */
NW_INLINE nw_group_t *enter_slots(nw_comm_t *comm)
{
    nw_group_t *group = comm ? comm->group : NULL;
    if (!group || !group->slots)
        return NULL;
    count_call(comm);
    return group;
}

nw_result_t nw_barrier(nw_comm_t *comm)
{
    static const nw_collective_t barrier = {.kind = NW_COLL_BARRIER};
    nw_group_t *group = enter_slots(comm);
    return group ? nw_slots_barrier(group, ++group->synchronizing_calls)
                 : nw_collective_run(comm, &barrier);
}

nw_result_t nw_bcast(nw_comm_t *comm, int root, void *data, size_t size)
{
    return nw_collective_run(comm,
                             &(nw_collective_t){.kind = NW_COLL_BCAST,
                                                .root = root,
                                                .out.layout = nw_layout_contiguous(data, size)});
}

/* An overflow gives a size that the checks refuse. */
static nw_layout_t array_of(const void *data, size_t count, size_t unit)
{
    size_t size = 0;
    return nw_layout_contiguous(data, __builtin_mul_overflow(count, unit, &size) ? SIZE_MAX : size);
}

NW_OUT_OF_LINE static nw_result_t reduce(nw_comm_t *comm, nw_coll_kind_t kind, int root,
                                         const void *in, void *out, size_t count,
                                         const nw_reduction_t *reduction)
{
    if (!nw_combiner(reduction->type, reduction->op))
        return nw_combiner_refuse(reduction->type, reduction->op);
    const size_t unit = nw_type_size(reduction->type);
    const bool has_out = kind == NW_COLL_ALLREDUCE || root == nw_rank(comm);
    return nw_collective_run(comm, &(nw_collective_t){
                                       .kind = kind,
                                       .flags = has_out && in == out ? NW_COLL_IN_PLACE : 0,
                                       .root = root,
                                       .in.layout = array_of(in, count, unit),
                                       .out.layout = array_of(out, count, unit),
                                       .reduction = *reduction,
                                   });
}

nw_result_t nw_reduce(nw_comm_t *comm, int root, const void *in, void *out, size_t count,
                      nw_type_t type, nw_op_t op)
{
    return reduce(comm, NW_COLL_REDUCE, root, in, out, count,
                  &(nw_reduction_t){.type = type, .op = op});
}

nw_result_t nw_allreduce(nw_comm_t *comm, const void *in, void *out, size_t count, nw_type_t type,
                         nw_op_t op)
{
    const nw_reduction_t reduction = {.type = type, .op = op};
    const bool fits_cell = nw_combiner(type, op) && in && out && count - 1 < NW_CELL_PAYLOAD &&
                           count * nw_type_size(type) <= NW_CELL_PAYLOAD;
    nw_group_t *group = fits_cell ? enter_slots(comm) : NULL;
    return group ? nw_slots_allreduce(group, ++group->synchronizing_calls, in, out,
                                      count * nw_type_size(type), &reduction)
                 : reduce(comm, NW_COLL_ALLREDUCE, 0, in, out, count, &reduction);
}

/* An input that is this rank's own block of `out` needs no flag. */
nw_result_t nw_allgather(nw_comm_t *comm, const void *in, void *out, size_t size)
{
    return nw_collective_run(comm, &(nw_collective_t){
                                       .kind = NW_COLL_ALLGATHER,
                                       .in.layout = nw_layout_contiguous(in, size),
                                       .out.layout = array_of(out, size, (size_t)nw_size(comm)),
                                   });
}

nw_result_t nw_alltoall(nw_comm_t *comm, const void *in, void *out, size_t size)
{
    return nw_collective_run(comm, &(nw_collective_t){
                                       .kind = NW_COLL_ALLTOALL,
                                       .flags = in == out ? NW_COLL_IN_PLACE : 0,
                                       .in.layout = array_of(in, size, (size_t)nw_size(comm)),
                                       .out.layout = array_of(out, size, (size_t)nw_size(comm)),
                                   });
}
