#include "coll/check.h"

#include "base/error.h"
#include "coll/algorithms/call.h"
#include "p2p/core/layout.h"
#include "p2p/matching/comm.h"

#define REFUSE(...) (nw_set_error(__VA_ARGS__), false)

NW_INLINE bool is_sound_layout(const nw_layout_t *layout)
{
    if (NW_LIKELY(layout->kind == NW_LAYOUT_CONTIGUOUS && layout->base &&
                  layout->size <= PTRDIFF_MAX))
        return true;
    return nw_layout_check(layout, true) == NW_OK && nw_layout_check(layout, false) == NW_OK;
}

/* `element` is 1 unless the call is a reduction. */
NW_INLINE bool has_whole_elements(size_t size, size_t element)
{
    return size == element || size % element == 0 ||
           REFUSE("%zu bytes are not whole elements of %zu", size, element);
}

NW_INLINE bool are_sound_blocks(const nw_collective_t *call, const nw_coll_buffer_t *buffer,
                                int count, size_t element)
{
    if (!buffer->blocks)
        return count == 0 ||
               (is_sound_layout(&buffer->layout) &&
                (buffer->layout.size % (size_t)count == 0 ||
                 REFUSE("%zu bytes are not %d equal blocks", buffer->layout.size, count)) &&
                has_whole_elements(buffer->layout.size / (size_t)count, element));
    for (int i = 0; i < count; i++) {
        const nw_layout_t *block = &buffer->blocks[i];
        if (!is_sound_layout(block) || !has_whole_elements(block->size, element))
            return false;
        if (block->size != buffer->blocks[0].size && !nw_is_varying(call))
            return REFUSE("blocks of different sizes need NW_COLL_VARYING");
    }
    return true;
}

static bool are_sound_neighbors(const nw_comm_t *comm, const nw_collective_t *call,
                                nw_neighbors_t neighbors)
{
    if (neighbors.count < 0 || (neighbors.count > 0 && !neighbors.ranks))
        return REFUSE("a list of neighbours is NULL, or its length is negative");
    if ((call->flags & NW_COLL_CARTESIAN) && neighbors.count % 2 != 0)
        return REFUSE("Cartesian neighbours come in pairs");
    for (int i = 0; i < neighbors.count; i++)
        if (neighbors.ranks[i] >= comm->size)
            return nw_comm_refuse(comm, neighbors.ranks[i]) == NW_OK;
    return true;
}

NW_INLINE bool takes_flags(const nw_collective_t *call, unsigned flags)
{
    const unsigned unknown = call->flags & ~(flags | NW_COLL_LENIENT);
    return !unknown || REFUSE("this kind of collective does not take flags 0x%x", unknown);
}

NW_INLINE bool has_sound_root(const nw_comm_t *comm, const nw_collective_t *call)
{
    if (!nw_comm_has_rank(comm, call->root))
        return nw_comm_refuse(comm, call->root) == NW_OK;
    return !nw_is_in_place(call) || comm->rank == call->root ||
           REFUSE("only the root can make this call in place");
}

/* A rank's own block, and one from or for each rank. */
NW_INLINE bool are_sound_sides(const nw_comm_t *comm, const nw_collective_t *call,
                               const nw_coll_buffer_t *own, const nw_coll_buffer_t *all,
                               bool has_all)
{
    return takes_flags(call, NW_COLL_VARYING | NW_COLL_IN_PLACE) &&
           (nw_is_in_place(call) || is_sound_layout(&own->layout)) &&
           (!has_all || are_sound_blocks(call, all, comm->size, 1));
}

NW_INLINE bool is_sound_reduction(const nw_reduction_t *reduction)
{
    if (reduction->function)
        return reduction->element_size > 0 ||
               REFUSE("a reduction's function needs an element size");
    return nw_combiner(reduction->type, reduction->op) ||
           nw_combiner_refuse(reduction->type, reduction->op) == NW_OK;
}

NW_INLINE bool has_room_for_result(const nw_collective_t *call, size_t size)
{
    return is_sound_layout(&call->out.layout) &&
           (call->out.layout.size == size ||
            REFUSE("the result has %zu bytes, and the output %zu", size, call->out.layout.size));
}

NW_INLINE bool are_sound_operands(const nw_collective_t *call, bool has_out)
{
    const nw_span_t operand = nw_operand_of(call);
    return takes_flags(call, NW_COLL_IN_PLACE) && is_sound_reduction(&call->reduction) &&
           is_sound_layout(operand.layout) &&
           has_whole_elements(operand.size, nw_element_size(call)) &&
           (!has_out || has_room_for_result(call, operand.size));
}

static bool is_sound_reduce_scatter(const nw_comm_t *comm, const nw_collective_t *call)
{
    return takes_flags(call, NW_COLL_VARYING | NW_COLL_IN_PLACE) &&
           is_sound_reduction(&call->reduction) &&
           are_sound_blocks(call, &call->in, comm->size, nw_element_size(call)) &&
           has_room_for_result(call, nw_block(&call->in, comm->size, comm->rank).size);
}

static bool is_sound_alltoall(const nw_comm_t *comm, const nw_collective_t *call)
{
    return takes_flags(call, NW_COLL_VARYING | NW_COLL_IN_PLACE | NW_COLL_SENDS_EMPTY) &&
           (nw_is_in_place(call) || are_sound_blocks(call, &call->in, comm->size, 1)) &&
           are_sound_blocks(call, &call->out, comm->size, 1);
}

static bool is_sound_neighbor_call(const nw_comm_t *comm, const nw_collective_t *call)
{
    return takes_flags(call, NW_COLL_VARYING | NW_COLL_CARTESIAN) &&
           are_sound_neighbors(comm, call, call->sources) &&
           are_sound_neighbors(comm, call, call->destinations) &&
           (call->kind == NW_COLL_NEIGHBOR_ALLGATHER
                ? is_sound_layout(&call->in.layout)
                : are_sound_blocks(call, &call->in, call->destinations.count, 1)) &&
           are_sound_blocks(call, &call->out, call->sources.count, 1);
}

NW_INLINE bool is_sound(const nw_comm_t *comm, const nw_collective_t *call)
{
    const bool is_root = comm->rank == call->root;
    switch (call->kind) {
    case NW_COLL_BARRIER:
        return takes_flags(call, 0);
    case NW_COLL_BCAST:
        return takes_flags(call, NW_COLL_EXACT) && has_sound_root(comm, call) &&
               is_sound_layout(&call->out.layout);
    case NW_COLL_GATHER:
        return has_sound_root(comm, call) &&
               are_sound_sides(comm, call, &call->in, &call->out, is_root);
    case NW_COLL_SCATTER:
        return has_sound_root(comm, call) &&
               are_sound_sides(comm, call, &call->out, &call->in, is_root);
    case NW_COLL_ALLGATHER:
        return are_sound_sides(comm, call, &call->in, &call->out, true);
    case NW_COLL_ALLTOALL:
        return is_sound_alltoall(comm, call);
    case NW_COLL_REDUCE:
        return has_sound_root(comm, call) && are_sound_operands(call, is_root);
    case NW_COLL_ALLREDUCE:
    case NW_COLL_SCAN:
    case NW_COLL_EXSCAN:
        return are_sound_operands(call, true);
    case NW_COLL_REDUCE_SCATTER:
        return is_sound_reduce_scatter(comm, call);
    case NW_COLL_NEIGHBOR_ALLGATHER:
    case NW_COLL_NEIGHBOR_ALLTOALL:
        return is_sound_neighbor_call(comm, call);
    }
    return REFUSE("the collective is of no known kind");
}

nw_result_t nw_collective_check(const nw_comm_t *comm, const nw_collective_t *call)
{
    if (!comm)
        return nw_comm_refuse(comm, 0);
    if (!call)
        return NW_FAIL(NW_ERR_ARGUMENT, "the collective is NULL");
    return is_sound(comm, call) ? NW_OK : NW_ERR_ARGUMENT;
}
