#include "coll/algorithms/algorithms.h"
#include "coll/algorithms/tree.h"

/* Bytes, unless they say otherwise. */
enum {
    LARGEST_BLOCK_BY_TREE = 1 << 10,
    LARGEST_GATHER_BY_TREE = 256 << 10,
    LARGEST_ALLGATHER_BY_TREE = 32 << 10,
    LARGEST_BLOCK_BY_BRUCK = 512,
    FEWEST_RANKS_FOR_BRUCK = 8,
    /* A chain takes as long as this much for each rank to fill. */
    SCANNED_BY_DOUBLING_PER_RANK = 8 << 10,
    /* What a tree's leaders combine one after another: about one operand for each rank, up to those
     * of two whole groups. A reduce goes further, because its ranks need not wait for each other.
     */
    MOST_OPERANDS_IN_SERIES = 2 * NW_RADIX,
    ALLREDUCED_IN_SERIES = 64 << 10,
    REDUCED_IN_SERIES = 128 << 10,
    /* Ranks that take turns on a CPU gain nothing from sharing work, and pay for each message. */
    LARGEST_CROWDED_REDUCTION_BY_TREE = 256 << 10,
    LARGEST_CROWDED_SCATTER_FROM_TREE = 512 << 10,
    FEWEST_RANKS_IN_LARGE_CROWD = 12,
    LARGEST_BLOCK_BY_CENTRE = 512,
    MOST_RANKS_FOR_CENTRE = 128, /* it has a step for each pair */
    LARGEST_MATRIX_AT_CENTRE = 1 << 20,
};

size_t nw_call_size(const nw_collective_t *call, int rank, int size)
{
    if (nw_is_varying(call))
        return NW_UNKNOWN_SIZE;
    switch (call->kind) {
    case NW_COLL_BARRIER:
        return 0;
    case NW_COLL_BCAST:
        return call->out.layout.size;
    case NW_COLL_GATHER:
        return rank == call->root ? nw_block(&call->out, size, 0).size : call->in.layout.size;
    case NW_COLL_SCATTER:
        return rank == call->root ? nw_block(&call->in, size, 0).size : call->out.layout.size;
    case NW_COLL_ALLGATHER:
    case NW_COLL_ALLTOALL:
        return nw_block(&call->out, size, 0).size;
    case NW_COLL_REDUCE_SCATTER:
        return nw_block(&call->in, size, 0).size;
    case NW_COLL_REDUCE:
    case NW_COLL_ALLREDUCE:
    case NW_COLL_SCAN:
    case NW_COLL_EXSCAN:
        return nw_operand_of(call).size;
    case NW_COLL_NEIGHBOR_ALLGATHER:
    case NW_COLL_NEIGHBOR_ALLTOALL:
        break;
    }
    return NW_UNKNOWN_SIZE;
}

static size_t size_of(const nw_hierarchy_t *hierarchy, const nw_collective_t *call)
{
    return nw_call_size(call, hierarchy->rank, hierarchy->size);
}

static bool is_large_crowd(const nw_hierarchy_t *hierarchy)
{
    return hierarchy->is_crowded && hierarchy->is_one_node &&
           hierarchy->size >= FEWEST_RANKS_IN_LARGE_CROWD;
}

static bool gathers_by_tree(const nw_hierarchy_t *hierarchy, const nw_collective_t *call)
{
    return hierarchy->size > NW_RADIX && size_of(hierarchy, call) <= LARGEST_BLOCK_BY_TREE &&
           size_of(hierarchy, call) * (size_t)hierarchy->size <= LARGEST_GATHER_BY_TREE;
}

static bool allgathers_by_tree(const nw_hierarchy_t *hierarchy, const nw_collective_t *call)
{
    return hierarchy->size > NW_MOST_EQUALS &&
           nw_total_size(&call->out, hierarchy->size) <= LARGEST_ALLGATHER_BY_TREE;
}

/* By what is sent, since a lenient call may have more room on some ranks. */
static bool transposes_centrally(const nw_hierarchy_t *hierarchy, const nw_collective_t *call)
{
    const size_t ranks = (size_t)hierarchy->size;
    if (!is_large_crowd(hierarchy) || ranks > MOST_RANKS_FOR_CENTRE || nw_is_varying(call))
        return false;
    const size_t block = nw_block(nw_source_of(call), hierarchy->size, 0).size;
    return block > 0 && block <= LARGEST_BLOCK_BY_CENTRE &&
           block * ranks * ranks <= LARGEST_MATRIX_AT_CENTRE;
}

static nw_algorithm_fn *alltoall_for(const nw_hierarchy_t *hierarchy, const nw_collective_t *call)
{
    if (transposes_centrally(hierarchy, call))
        return nw_alltoall_central;
    if (!hierarchy->is_one_node && hierarchy->size >= FEWEST_RANKS_FOR_BRUCK &&
        size_of(hierarchy, call) <= LARGEST_BLOCK_BY_BRUCK)
        return nw_alltoall_bruck;
    return nw_is_in_place(call) ? nw_alltoall_in_place : nw_alltoall_direct;
}

/* Slices take more messages, which between nodes count for more than the work in series. */
static bool reduces_by_tree(const nw_hierarchy_t *hierarchy, const nw_collective_t *call,
                            size_t in_series)
{
    const size_t operands =
        nw_min_size((size_t)hierarchy->size,
                    hierarchy->is_one_node ? MOST_OPERANDS_IN_SERIES : NW_NETWORK_RADIX);
    const size_t size = size_of(hierarchy, call);
    return (hierarchy->is_crowded
                ? size <= LARGEST_CROWDED_REDUCTION_BY_TREE || is_large_crowd(hierarchy)
                : size <= in_series && size * operands <= in_series) ||
           hierarchy->size == 1 || size == nw_element_size(call);
}

static bool scatters_from_tree(const nw_hierarchy_t *hierarchy, const nw_collective_t *call)
{
    return hierarchy->is_crowded && hierarchy->size > NW_MOST_EQUALS &&
           nw_total_size(&call->in, hierarchy->size) <= LARGEST_CROWDED_SCATTER_FROM_TREE;
}

static bool scans_by_doubling(const nw_hierarchy_t *hierarchy, const nw_collective_t *call)
{
    return hierarchy->size > NW_MOST_EQUALS && !hierarchy->is_crowded &&
           size_of(hierarchy, call) <= (size_t)hierarchy->size * SCANNED_BY_DOUBLING_PER_RANK;
}

nw_algorithm_fn *nw_algorithm_for(const nw_hierarchy_t *hierarchy, const nw_collective_t *call)
{
    switch (call->kind) {
    case NW_COLL_BARRIER:
        return nw_barrier_tree;
    case NW_COLL_BCAST:
        return hierarchy->size <= 2 ? nw_bcast_pair : nw_bcast_pipeline;
    case NW_COLL_GATHER:
        return gathers_by_tree(hierarchy, call) ? nw_gather_tree : nw_gather_linear;
    case NW_COLL_SCATTER:
        return gathers_by_tree(hierarchy, call) ? nw_scatter_tree : nw_scatter_linear;
    case NW_COLL_ALLGATHER:
        return allgathers_by_tree(hierarchy, call) ? nw_allgather_tree : nw_allgather_pipeline;
    case NW_COLL_ALLTOALL:
        return alltoall_for(hierarchy, call);
    case NW_COLL_REDUCE:
        return hierarchy->size <= 3 || reduces_by_tree(hierarchy, call, REDUCED_IN_SERIES)
                   ? nw_reduce_tree
                   : nw_reduce_slices;
    case NW_COLL_ALLREDUCE:
        return reduces_by_tree(hierarchy, call, ALLREDUCED_IN_SERIES) ? nw_allreduce_tree
                                                                      : nw_allreduce_slices;
    case NW_COLL_REDUCE_SCATTER:
        return scatters_from_tree(hierarchy, call) ? nw_reduce_scatter_tree
                                                   : nw_reduce_scatter_slices;
    case NW_COLL_SCAN:
    case NW_COLL_EXSCAN:
        return scans_by_doubling(hierarchy, call) ? nw_scan_doubling : nw_scan_chain;
    case NW_COLL_NEIGHBOR_ALLGATHER:
    case NW_COLL_NEIGHBOR_ALLTOALL:
        break;
    }
    return nw_neighbor_exchange;
}
