/* A collective's buffers as layouts. */
#include "base/compiler.h"
#include "mpi/front_end.h"

#include <stdlib.h>

/* Hosts let a rank send less than another has room for. Zeroing the whole call would compile to a
 * string instruction, which takes longer than a short call's message. */
void nw_mpi_call_begin(nw_mpi_call_t *call, void *comm, int rank, int size)
{
    nw_collective_t *collective = &call->collective;
    collective->flags = NW_COLL_LENIENT;
    collective->root = collective->series = 0;
    collective->in = (nw_coll_buffer_t){0};
    collective->out = (nw_coll_buffer_t){0};
    collective->reduction = (nw_reduction_t){0};
    collective->sources = collective->destinations = (nw_neighbors_t){0};
    call->comm = comm;
    call->rank = rank;
    call->size = size;
    call->result = NW_OK;
    call->is_aliased = call->is_idle = false;
    call->op.unpacked = NULL;
    call->in.blocks = call->out.blocks = NULL;
}

static nw_mpi_storage_t *storage_of(nw_mpi_call_t *call, const nw_coll_buffer_t *buffer)
{
    return buffer == &call->collective.in ? &call->in : &call->out;
}

NW_OUT_OF_LINE static void set_layout_with_gaps(nw_layout_t *layout, nw_mpi_buffer_t buffer,
                                                nw_mpi_walker_t *walker)
{
    *layout = nw_mpi_layout(buffer, walker);
}

/* Copying a layout that has just been built would stall on the stores before it. */
static inline void set_layout(nw_layout_t *layout, nw_mpi_buffer_t buffer, nw_mpi_walker_t *walker)
{
    if (!nw_mpi_is_contiguous(buffer)) {
        set_layout_with_gaps(layout, buffer, walker);
        return;
    }
    layout->kind = NW_LAYOUT_CONTIGUOUS;
    layout->size = nw_mpi_size(buffer);
    layout->base = nw_mpi_first_byte(buffer);
}

static inline bool check(nw_mpi_call_t *call, bool is_valid)
{
    if (!is_valid)
        call->result = NW_ERR_ARGUMENT;
    return is_valid;
}

/* Without data, the datatype is not looked at. */
void nw_mpi_set_whole(nw_mpi_call_t *call, nw_coll_buffer_t *buffer, const nw_mpi_blocks_t *whole)
{
    if (whole->count == 0)
        return;
    const nw_mpi_type_t *const type = nw_mpi_type_of(whole->datatype);
    if (check(call, type && whole->count > 0 && whole->address != MPI_IN_PLACE))
        set_layout(&buffer->layout,
                   (nw_mpi_buffer_t){(uintptr_t)whole->address, (size_t)whole->count, type},
                   &storage_of(call, buffer)->walker);
}

static inline MPI_Count item_at(nw_mpi_array_t array, int index)
{
    return array.is_wide ? ((const int64_t *)array.items)[index]
                         : ((const int *)array.items)[index];
}

MPI_Count nw_mpi_block_count(const nw_mpi_blocks_t *blocks, int index)
{
    return blocks->varies ? item_at(blocks->counts, index) : blocks->count;
}

bool nw_mpi_are_empty(const nw_mpi_blocks_t *blocks, int block_count)
{
    if (blocks->address == MPI_IN_PLACE || (blocks->varies && !blocks->counts.items))
        return false;
    for (int i = 0; i < block_count; i++)
        if (nw_mpi_block_count(blocks, i) != 0)
            return false;
    return true;
}

/* The usual v call. */
static void set_dense_blocks(nw_mpi_call_t *call, nw_layout_t *layouts, int block_count,
                             const nw_mpi_blocks_t *blocks, const nw_mpi_type_t *type)
{
    const nw_mpi_array_t counts = blocks->counts;
    const nw_mpi_array_t displacements = blocks->displacements;
    const uintptr_t first = (uintptr_t)blocks->address + (uintptr_t)type->first;
    const size_t size = type->size;
    const ptrdiff_t extent = type->extent;
    MPI_Count any_count = 0;
    for (int i = 0; i < block_count; i++) {
        const MPI_Count count = item_at(counts, i);
        any_count |= count;
        layouts[i].kind = NW_LAYOUT_CONTIGUOUS;
        layouts[i].size = (size_t)count * size;
        layouts[i].base = count ? nw_mpi_at(first, item_at(displacements, i) * extent) : NULL;
    }
    check(call, any_count >= 0);
}

/* `type` is that of all blocks, if they have one. */
NW_OUT_OF_LINE static void set_each_block(nw_mpi_call_t *call, const nw_mpi_storage_t *storage,
                                          const nw_mpi_blocks_t *blocks, const nw_mpi_type_t *type)
{
    nw_mpi_walker_t *walkers = (nw_mpi_walker_t *)(void *)(storage->blocks + storage->block_count);
    const bool has_walkers = !type || !type->is_dense;
    MPI_Count elements_before = 0;
    for (int i = 0; i < storage->block_count; i++) {
        const MPI_Count count = nw_mpi_block_count(blocks, i);
        if (count != 0 && blocks->datatypes)
            type = nw_mpi_type_of(blocks->datatypes[i]);
        if (count == 0 || !check(call, type && count > 0)) {
            storage->blocks[i] = (nw_layout_t){.kind = NW_LAYOUT_CONTIGUOUS};
            continue;
        }
        const MPI_Count displacement =
            blocks->displacements.items ? item_at(blocks->displacements, i) : elements_before;
        const uintptr_t address =
            (uintptr_t)blocks->address +
            (uintptr_t)(displacement * (blocks->datatypes ? 1 : type->extent));
        set_layout(&storage->blocks[i], (nw_mpi_buffer_t){address, (size_t)count, type},
                   has_walkers ? &walkers[i] : NULL);
        elements_before += count;
    }
}

void nw_mpi_set_blocks(nw_mpi_call_t *call, nw_coll_buffer_t *buffer, int block_count,
                       const nw_mpi_blocks_t *blocks)
{
    const size_t count = (size_t)block_count;
    call->collective.flags |= blocks->varies ? NW_COLL_VARYING : 0;
    if (count == 0 || (!blocks->varies && blocks->count == 0) ||
        !check(call, blocks->address != MPI_IN_PLACE &&
                         (blocks->varies ? blocks->counts.items != NULL : blocks->count > 0)))
        return;
    const nw_mpi_type_t *const type = blocks->datatype ? nw_mpi_type_of(blocks->datatype) : NULL;
    const bool has_gaps = !type || !type->is_dense;
    if (!has_gaps && !blocks->varies) {
        set_layout(
            &buffer->layout,
            (nw_mpi_buffer_t){(uintptr_t)blocks->address, count * (size_t)blocks->count, type},
            NULL);
        return;
    }
    nw_mpi_storage_t *storage = storage_of(call, buffer);
    const size_t size = count * (sizeof(nw_layout_t) + (has_gaps ? sizeof(nw_mpi_walker_t) : 0));
    storage->blocks = size <= sizeof storage->few_blocks ? storage->few_blocks : malloc(size);
    storage->block_count = block_count;
    buffer->blocks = storage->blocks;
    if (!storage->blocks)
        call->result = NW_ERR_NO_MEMORY;
    else if (!has_gaps && blocks->displacements.items)
        set_dense_blocks(call, storage->blocks, block_count, blocks, type);
    else
        set_each_block(call, storage, blocks, type);
}

/* Only a custom layout still reads its type. */
static void hold_layout(const nw_layout_t *layout, bool holds)
{
    if (layout->kind == NW_LAYOUT_CUSTOM)
        nw_mpi_hold_type(((const nw_mpi_walker_t *)layout->base)->buffer.type, holds);
}

static void hold_buffer(const nw_coll_buffer_t *buffer, const nw_mpi_storage_t *storage, bool holds)
{
    hold_layout(&buffer->layout, holds);
    for (int i = 0; storage->blocks && i < storage->block_count; i++)
        hold_layout(&storage->blocks[i], holds);
}

NW_OUT_OF_LINE void nw_mpi_call_hold_types(const nw_mpi_call_t *call, bool holds)
{
    hold_buffer(&call->collective.in, &call->in, holds);
    hold_buffer(&call->collective.out, &call->out, holds);
}

static inline void free_blocks(nw_mpi_storage_t *storage)
{
    if (storage->blocks && storage->blocks != storage->few_blocks)
        free(storage->blocks);
}

void nw_mpi_call_end(nw_mpi_call_t *call)
{
    free_blocks(&call->in);
    free_blocks(&call->out);
    if (call->op.unpacked)
        free(call->op.unpacked);
}
