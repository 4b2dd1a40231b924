/* The algorithms, and the choice among them. docs/collectives.md has the table. */
#ifndef NW_COLL_ALGORITHMS_ALGORITHMS_H
#define NW_COLL_ALGORITHMS_ALGORITHMS_H

#include "coll/algorithms/schedule.h"

/* Long calls go in segments, so that each level works while the next does, in a warm cache. */
enum {
    NW_SHORT_SEGMENT = 64 << 10, /* where bytes flow one way */
    NW_LONG_SEGMENT = 256 << 10, /* where every round waits for an answer */
};

/* bcast.c */
nw_algorithm_fn nw_bcast_pair, nw_bcast_pipeline;

/* gather.c */
nw_algorithm_fn nw_gather_linear, nw_gather_tree, nw_scatter_linear, nw_scatter_tree;
nw_algorithm_fn nw_allgather_tree;

/* allgather.c */
nw_algorithm_fn nw_allgather_pipeline;

/* alltoall.c */
nw_algorithm_fn nw_alltoall_direct, nw_alltoall_in_place, nw_alltoall_bruck, nw_alltoall_central;
nw_algorithm_fn nw_neighbor_exchange;

/* reduce.c */
nw_algorithm_fn nw_barrier_tree, nw_reduce_tree, nw_allreduce_tree, nw_reduce_scatter_tree;

/* slices.c */
nw_algorithm_fn nw_reduce_slices, nw_allreduce_slices, nw_reduce_scatter_slices;

/* scan.c */
nw_algorithm_fn nw_scan_chain, nw_scan_doubling;

/* choose.c */

/* The bytes of a call's array, or of one of its blocks. Where blocks vary or go to neighbours, not
 * every rank knows them, and the size is unknown. */
#define NW_UNKNOWN_SIZE SIZE_MAX
size_t nw_call_size(const nw_collective_t *call, int rank, int size);

/* Every rank of a call gets the same. */
nw_algorithm_fn *nw_algorithm_for(const nw_hierarchy_t *hierarchy, const nw_collective_t *call);

#endif
