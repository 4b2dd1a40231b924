/* The checked arguments of a collective. */
#ifndef NW_COLL_CALL_H
#define NW_COLL_CALL_H

#include "base/reduce.h"

/* As a root: every rank gets the result. */
#define NW_ALL_RANKS (-1)

typedef struct nw_call {
    const char *in;
    char *out;   /* NULL on a rank that gets no result */
    size_t size; /* in bytes, of the array or of one rank's block; never 0 */
    int root;
    nw_combine_fn *combine;
} nw_call_t;

/* The same call, for at most `most` bytes from `offset` on. */
static inline nw_call_t nw_call_part(const nw_call_t *call, size_t offset, size_t most)
{
    return (nw_call_t){call->in + offset, call->out ? call->out + offset : NULL,
                       nw_min_size(call->size - offset, most), call->root, call->combine};
}

/* A buffer cut into one slice for each rank. The last ones may be short, or empty. */
typedef struct nw_slices {
    size_t slice;
    size_t total;
} nw_slices_t;

/* Whole cache lines, and so whole elements. */
static inline nw_slices_t nw_slices_cut(size_t size, int ranks)
{
    const size_t share = (size + (size_t)ranks - 1) / (size_t)ranks;
    return (nw_slices_t){nw_round_up(share, NW_CACHE_LINE), size};
}

static inline size_t nw_slice_start(nw_slices_t slices, int rank)
{
    return nw_min_size((size_t)rank * slices.slice, slices.total);
}

/* Bytes [offset, offset + size) of a buffer. */
typedef struct nw_piece {
    size_t offset;
    size_t size;
} nw_piece_t;

static inline nw_piece_t nw_slice_of(nw_slices_t slices, int rank)
{
    const size_t start = nw_slice_start(slices, rank);
    return (nw_piece_t){start, nw_slice_start(slices, rank + 1) - start};
}

#endif
