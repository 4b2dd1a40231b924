#include "coll/check.h"

#include "base/error.h"
#include "coll/algorithms/call.h"
#include "p2p/core/layout.h"
#include "p2p/matching/comm.h"

/* How a kind of call uses a buffer. */
enum {
    UNUSED = 0,
    WHOLE = 1 << 0,
    BLOCKS = 1 << 1,
    NEIGHBOR_BLOCKS = 1 << 2,
    AT_ROOT = 1 << 3,
    NOT_IN_PLACE = 1 << 4,
};

static const struct usage {
    unsigned char in;
    unsigned char out;
    bool has_root;
    unsigned char flags; /* besides NW_COLL_LENIENT */
} usages[] = {
    [NW_COLL_BARRIER] = {UNUSED, UNUSED, false, 0},
    [NW_COLL_BCAST] = {UNUSED, WHOLE, true, NW_COLL_EXACT},
    [NW_COLL_GATHER] = {WHOLE | NOT_IN_PLACE, BLOCKS | AT_ROOT, true,
                        NW_COLL_VARYING | NW_COLL_IN_PLACE},
    [NW_COLL_SCATTER] = {BLOCKS | AT_ROOT, WHOLE | NOT_IN_PLACE, true,
                         NW_COLL_VARYING | NW_COLL_IN_PLACE},
    [NW_COLL_ALLGATHER] = {WHOLE | NOT_IN_PLACE, BLOCKS, false, NW_COLL_VARYING | NW_COLL_IN_PLACE},
    [NW_COLL_ALLTOALL] = {BLOCKS | NOT_IN_PLACE, BLOCKS, false,
                          NW_COLL_VARYING | NW_COLL_IN_PLACE | NW_COLL_SENDS_EMPTY},
    [NW_COLL_REDUCE] = {WHOLE | NOT_IN_PLACE, WHOLE | AT_ROOT, true, NW_COLL_IN_PLACE},
    [NW_COLL_ALLREDUCE] = {WHOLE | NOT_IN_PLACE, WHOLE, false, NW_COLL_IN_PLACE},
    [NW_COLL_REDUCE_SCATTER] = {BLOCKS, WHOLE, false, NW_COLL_VARYING | NW_COLL_IN_PLACE},
    [NW_COLL_SCAN] = {WHOLE | NOT_IN_PLACE, WHOLE, false, NW_COLL_IN_PLACE},
    [NW_COLL_EXSCAN] = {WHOLE | NOT_IN_PLACE, WHOLE, false, NW_COLL_IN_PLACE},
    [NW_COLL_NEIGHBOR_ALLGATHER] = {WHOLE, NEIGHBOR_BLOCKS, false,
                                    NW_COLL_VARYING | NW_COLL_CARTESIAN},
    [NW_COLL_NEIGHBOR_ALLTOALL] = {NEIGHBOR_BLOCKS, NEIGHBOR_BLOCKS, false,
                                   NW_COLL_VARYING | NW_COLL_CARTESIAN},
};

#define REFUSE(...) (nw_set_error(__VA_ARGS__), false)

NW_INLINE bool is_sound_layout(const nw_layout_t *layout)
{
    if (NW_LIKELY(layout->kind == NW_LAYOUT_CONTIGUOUS && layout->base &&
                  layout->size <= PTRDIFF_MAX))
        return true;
    return nw_layout_check(layout, true) == NW_OK && nw_layout_check(layout, false) == NW_OK;
}

NW_INLINE bool has_whole_elements(const nw_collective_t *call, size_t size)
{
    return !nw_is_reduction(call) || size % nw_element_size(call) == 0 ||
           REFUSE("%zu bytes are not whole elements of %zu", size, nw_element_size(call));
}

static bool are_sound_blocks(const nw_collective_t *call, const nw_coll_buffer_t *buffer, int count)
{
    if (!buffer->blocks)
        return count == 0 ||
               (is_sound_layout(&buffer->layout) &&
                (buffer->layout.size % (size_t)count == 0 ||
                 REFUSE("%zu bytes are not %d equal blocks", buffer->layout.size, count)) &&
                has_whole_elements(call, buffer->layout.size / (size_t)count));
    for (int i = 0; i < count; i++) {
        const nw_layout_t *block = &buffer->blocks[i];
        if (!is_sound_layout(block) || !has_whole_elements(call, block->size))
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

NW_INLINE bool is_used(const nw_comm_t *comm, const nw_collective_t *call, unsigned usage)
{
    return usage != UNUSED && !((usage & AT_ROOT) && comm->rank != call->root) &&
           !((usage & NOT_IN_PLACE) && nw_is_in_place(call));
}

NW_INLINE bool is_sound_buffer(const nw_comm_t *comm, const nw_collective_t *call, unsigned usage,
                               const nw_coll_buffer_t *buffer, int neighbor_count)
{
    if (!is_used(comm, call, usage))
        return true;
    if (usage & WHOLE)
        return is_sound_layout(&buffer->layout) && has_whole_elements(call, buffer->layout.size);
    return are_sound_blocks(call, buffer, usage & BLOCKS ? comm->size : neighbor_count);
}

static bool is_sound_reduction(const nw_reduction_t *reduction)
{
    if (reduction->function)
        return reduction->element_size > 0 ||
               REFUSE("a reduction's function needs an element size");
    return nw_combiner(reduction->type, reduction->op) ||
           nw_combiner_refuse(reduction->type, reduction->op) == NW_OK;
}

static bool has_room_for_result(const nw_comm_t *comm, const nw_collective_t *call)
{
    const struct usage *usage = &usages[call->kind];
    if (!is_used(comm, call, usage->in) || !is_used(comm, call, usage->out))
        return true;
    const size_t size = usage->in & BLOCKS ? nw_block(&call->in, comm->size, comm->rank).size
                                           : call->in.layout.size;
    return call->out.layout.size == size ||
           REFUSE("the result has %zu bytes, and the output %zu", size, call->out.layout.size);
}

NW_INLINE bool is_sound(const nw_comm_t *comm, const nw_collective_t *call)
{
    const struct usage *usage = &usages[call->kind];
    const unsigned unknown_flags = call->flags & ~(usage->flags | NW_COLL_LENIENT);
    if (unknown_flags)
        return REFUSE("this kind of collective does not take flags 0x%x", unknown_flags);
    if (usage->has_root && nw_is_in_place(call) && comm->rank != call->root)
        return REFUSE("only the root can make this call in place");
    if ((usage->out & NEIGHBOR_BLOCKS) && !(are_sound_neighbors(comm, call, call->sources) &&
                                            are_sound_neighbors(comm, call, call->destinations)))
        return false;
    return (!nw_is_reduction(call) || is_sound_reduction(&call->reduction)) &&
           is_sound_buffer(comm, call, usage->in, &call->in, call->destinations.count) &&
           is_sound_buffer(comm, call, usage->out, &call->out, call->sources.count) &&
           (!nw_is_reduction(call) || has_room_for_result(comm, call));
}

nw_result_t nw_collective_check(const nw_comm_t *comm, const nw_collective_t *call)
{
    if (!comm)
        return nw_comm_refuse(comm, 0);
    if (!call || (unsigned)call->kind >= NW_COUNT_OF(usages))
        return NW_FAIL(NW_ERR_ARGUMENT, "the collective is NULL, or of no known kind");
    if (usages[call->kind].has_root && !nw_comm_has_rank(comm, call->root))
        return nw_comm_refuse(comm, call->root);
    return is_sound(comm, call) ? NW_OK : NW_ERR_ARGUMENT;
}
