/* Which rank of a group sums which slices of an array, as fractions of any array.
 *
 * Cuts nest, as in recursive halving: in a group, a rank keeps a share of each slice that it has in
 * its part. Shares go by the parts' sizes, which gives all ranks the same work, as far as that lets
 * no rank touch more than 4 arrays. Equal shares never do, however uneven the parts are. */
#ifndef NW_COLL_ALGORITHMS_CUT_H
#define NW_COLL_ALGORITHMS_CUT_H

#include <stdbool.h>
#include <stdint.h>

enum {
    NW_RADIX = 16 /* the most parts of a group */
};

/* The end of the array. Every count of parts divides it. */
#define NW_CUT_WHOLE (UINT32_C(720720) * 3600)

/* It starts where the one before it ends. */
typedef struct nw_slice {
    uint32_t end;
    int rank;
} nw_slice_t;

/* The slices of several cuts. The caller frees them. */
typedef struct nw_slice_pool {
    nw_slice_t *slices;
    int count;
    int capacity;
    bool lacks_memory; /* then no cut is valid */
} nw_slice_pool_t;

/* A run of a pool's slices that covers the array. */
typedef struct nw_cut {
    int first;
    int count;
    int ranks;
    uint32_t allowance; /* how often each may yet touch its slices; see cut.c */
} nw_cut_t;

/* These append a cut to the pool: that of one rank, and that of a group from those of its parts. */
nw_cut_t nw_cut_of_rank(nw_slice_pool_t *pool, int rank);
nw_cut_t nw_cut_nest(nw_slice_pool_t *pool, const nw_cut_t *parts, int count);

/* Moves the pool's last cut down to `first`, over those that are no longer needed. */
nw_cut_t nw_cut_move(nw_slice_pool_t *pool, nw_cut_t cut, int first);

#endif
