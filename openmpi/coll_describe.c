/* MPI's buffers and topologies as nearwire's. */
#include "openmpi/coll.h"

#include "ompi/mca/topo/base/base.h"

#include <stdlib.h>

/* Open MPI lets a rank send less than another has room for. Zeroing the whole call would compile to
 * a string instruction, which takes longer than a short call's message. */
void nw_coll_begin(nw_coll_call_t *call, mca_coll_base_module_t *module, ompi_communicator_t *comm)
{
    nw_collective_t *collective = &call->collective;
    collective->flags = NW_COLL_LENIENT;
    collective->root = collective->series = 0;
    collective->in = (nw_coll_buffer_t){0};
    collective->out = (nw_coll_buffer_t){0};
    collective->reduction = (nw_reduction_t){0};
    collective->sources = collective->destinations = (nw_neighbors_t){0};
    call->module = (nw_coll_module_t *)module;
    call->comm = comm;
    call->is_blocking = call->lacks_memory = false;
    call->op.unpacked = NULL;
    call->in.blocks = call->out.blocks = NULL;
}

static nw_coll_storage_t *storage_of(nw_coll_call_t *call, const nw_coll_buffer_t *buffer)
{
    return buffer == &call->collective.in ? &call->in : &call->out;
}

/* Copying a layout that has just been built would stall on the stores before it. */
static inline void set_layout(nw_coll_call_t *call, nw_layout_t *layout, nw_ompi_buffer_t buffer,
                              nw_mpi_walker_t *walker)
{
    if (!nw_ompi_is_contiguous(buffer)) {
        const bool is_prepared = nw_ompi_prepare(buffer);
        call->lacks_memory |= !is_prepared;
        *layout = is_prepared ? nw_mpi_layout(nw_ompi_compiled(buffer), walker) : (nw_layout_t){0};
        return;
    }
    layout->kind = NW_LAYOUT_CONTIGUOUS;
    layout->size = nw_ompi_size(buffer);
    layout->base = nw_ompi_first_byte(buffer);
}

void nw_coll_set_whole(nw_coll_call_t *call, nw_coll_buffer_t *buffer, const void *address,
                       int count, ompi_datatype_t *datatype)
{
    set_layout(call, &buffer->layout, nw_ompi_buffer(address, (size_t)count, datatype),
               &storage_of(call, buffer)->walker);
}

static ptrdiff_t extent_of(const ompi_datatype_t *datatype)
{
    return datatype->super.ub - datatype->super.lb;
}

/* Without displacements, a block follows the `elements_before` it. */
static nw_ompi_buffer_t block_at(const nw_coll_blocks_t *blocks, int index,
                                 ptrdiff_t elements_before)
{
    ompi_datatype_t *datatype = blocks->datatypes ? blocks->datatypes[index] : blocks->datatype;
    const ptrdiff_t displacement = blocks->wide_displacements ? blocks->wide_displacements[index]
                                   : blocks->displacements    ? blocks->displacements[index]
                                                              : elements_before;
    return nw_ompi_buffer(
        nw_mpi_at((uintptr_t)blocks->address,
                  blocks->datatypes ? displacement : displacement * extent_of(datatype)),
        (size_t)(blocks->counts ? blocks->counts[index] : blocks->count), datatype);
}

/* Blocks with gaps each get a walker. */
void nw_coll_set_blocks(nw_coll_call_t *call, nw_coll_buffer_t *buffer, int block_count,
                        const nw_coll_blocks_t *blocks)
{
    const size_t count = (size_t)block_count;
    call->collective.flags |= blocks->counts ? NW_COLL_VARYING : 0;
    if (count == 0)
        return;
    const bool has_gaps =
        blocks->datatypes || !(blocks->datatype->super.flags & OPAL_DATATYPE_FLAG_NO_GAPS);
    if (!has_gaps && !blocks->counts) {
        set_layout(call, &buffer->layout,
                   nw_ompi_buffer(blocks->address, count * (size_t)blocks->count, blocks->datatype),
                   NULL);
        return;
    }
    nw_coll_storage_t *storage = storage_of(call, buffer);
    const size_t size = count * (sizeof(nw_layout_t) + (has_gaps ? sizeof(nw_mpi_walker_t) : 0));
    nw_layout_t *layouts = size <= sizeof storage->few_blocks ? storage->few_blocks : malloc(size);
    call->lacks_memory |= !layouts;
    if (!layouts)
        return;
    nw_mpi_walker_t *walkers = (nw_mpi_walker_t *)(void *)(layouts + count);
    ptrdiff_t elements = 0;
    for (int i = 0; i < block_count; i++) {
        const nw_ompi_buffer_t block = block_at(blocks, i, elements);
        if (block.count == 0)
            layouts[i] = (nw_layout_t){.kind = NW_LAYOUT_CONTIGUOUS};
        else
            set_layout(call, &layouts[i], block, has_gaps ? &walkers[i] : NULL);
        elements += (ptrdiff_t)block.count;
    }
    buffer->blocks = storage->blocks = layouts;
    storage->block_count = block_count;
}

static nw_neighbors_t cartesian_neighbors(nw_coll_call_t *call)
{
    const int dimensions = call->comm->c_topo->mtc.cart->ndims;
    int **neighbors = &call->module->cartesian_neighbors;
    if (!*neighbors && (*neighbors = calloc(2 * (size_t)dimensions + 1, sizeof **neighbors)))
        for (int *pair = *neighbors, i = 0; i < dimensions; i++, pair += 2)
            mca_topo_base_cart_shift(call->comm, i, 1, &pair[0], &pair[1]);
    call->lacks_memory |= !*neighbors;
    return (nw_neighbors_t){*neighbors, *neighbors ? 2 * dimensions : 0};
}

void nw_coll_set_neighbors(nw_coll_call_t *call)
{
    nw_collective_t *collective = &call->collective;
    const mca_topo_base_module_t *topology = call->comm->c_topo;
    if (OMPI_COMM_IS_CART(call->comm)) {
        collective->flags |= NW_COLL_CARTESIAN;
        collective->sources = collective->destinations = cartesian_neighbors(call);
    } else if (OMPI_COMM_IS_GRAPH(call->comm)) {
        const int rank = ompi_comm_rank(call->comm);
        const int *ends = topology->mtc.graph->index;
        const int first = rank > 0 ? ends[rank - 1] : 0;
        collective->sources = collective->destinations =
            (nw_neighbors_t){topology->mtc.graph->edges + first, ends[rank] - first};
    } else {
        const mca_topo_base_comm_dist_graph_2_2_0_t *graph = topology->mtc.dist_graph;
        collective->sources = (nw_neighbors_t){graph->in, graph->indegree};
        collective->destinations = (nw_neighbors_t){graph->out, graph->outdegree};
    }
}

static void hold_datatype(ompi_datatype_t *datatype, bool holds)
{
    if (holds) {
        OMPI_DATATYPE_RETAIN(datatype);
    } else {
        OMPI_DATATYPE_RELEASE(datatype);
    }
}

/* Only a custom layout still reads its datatype. */
static void hold_layout(const nw_layout_t *layout, bool holds)
{
    if (layout->kind == NW_LAYOUT_CUSTOM)
        hold_datatype(((const nw_mpi_walker_t *)layout->base)->buffer.type->owner, holds);
}

static void hold_buffer(const nw_coll_buffer_t *buffer, const nw_coll_storage_t *storage,
                        bool holds)
{
    hold_layout(&buffer->layout, holds);
    for (int i = 0; storage->blocks && i < storage->block_count; i++)
        hold_layout(&storage->blocks[i], holds);
}

void nw_coll_hold_objects(nw_coll_call_t *call, bool holds)
{
    hold_buffer(&call->collective.in, &call->in, holds);
    hold_buffer(&call->collective.out, &call->out, holds);
    if (!call->collective.reduction.function)
        return;
    hold_datatype(call->op.datatype, holds);
    if (holds) {
        OBJ_RETAIN(call->op.op);
    } else {
        OBJ_RELEASE(call->op.op);
    }
}

static inline void free_blocks(nw_coll_storage_t *storage)
{
    if (storage->blocks && storage->blocks != storage->few_blocks)
        free(storage->blocks);
}

void nw_coll_end(nw_coll_call_t *call)
{
    free_blocks(&call->in);
    free_blocks(&call->out);
    if (call->op.unpacked)
        free(call->op.unpacked);
}
