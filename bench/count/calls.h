/* Every rank's side of one collective, over arrays of 64-bit words. */
#ifndef NW_BENCH_COUNT_CALLS_H
#define NW_BENCH_COUNT_CALLS_H

#include <nearwire/coll.h>

#include <stdint.h>

enum {
    WORD = sizeof(uint64_t),
    NEIGHBORS = 2, /* the ranks below and above, round a ring */
};

typedef struct call_spec {
    nw_coll_kind_t kind;
    size_t size;    /* of the array, or of a block; varying blocks have from none to twice this */
    unsigned flags; /* in place, a call with a root is so only there */
    int root;
    bool keeps_order;
    bool has_gaps;      /* as algorithms see it: the bytes lie in a row all the same */
    nw_op_fn *function; /* with one there are buffers, and without only their sizes */
} call_spec_t;

typedef struct call {
    nw_collective_t collective;
    int neighbors[NEIGHBORS];
    nw_layout_t *in_blocks;
    nw_layout_t *out_blocks;
} call_t;

/* One for each rank. Both buffers have a `layout` that spans all of their blocks. */
call_t *calls_new(const call_spec_t *spec, int ranks);
void calls_free(call_t *calls, int ranks);

#endif
