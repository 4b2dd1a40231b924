/* A cache line through which one rank hands a few bytes to others. Only its owner writes it.
 *
 * The stamp is stored last, with release order, and readers acquire it: that orders the payload.
 * Nobody acknowledges. A rank that has finished call c has heard from all in that call, and so
 * knows that they have read all of its cells of the calls before c. */
#ifndef NW_COLL_CELL_H
#define NW_COLL_CELL_H

#include "base/copy.h"

#include <stdalign.h>
#include <stdatomic.h>

enum {
    NW_CELL_PAYLOAD = NW_CACHE_LINE - sizeof(uint64_t),
    NW_STAMP_SIZE_BITS = 6,
};

/* Part of the segment's layout: any change needs a new NW_SM_LAYOUT_ID. CPUs fetch lines in pairs.
 */
typedef struct nw_cell {
    alignas(2 * NW_CACHE_LINE) char payload[NW_CELL_PAYLOAD];
    _Atomic(uint64_t) stamp;
} nw_cell_t;

NW_INLINE uint64_t nw_stamp(uint64_t call, size_t size)
{
    return call << NW_STAMP_SIZE_BITS | size;
}

NW_INLINE void nw_cell_post(nw_cell_t *cell, uint64_t stamp, const void *bytes, size_t size)
{
    nw_copy_short(cell->payload, bytes, size);
    atomic_store_explicit(&cell->stamp, stamp, memory_order_release);
}

NW_INLINE uint64_t nw_cell_stamp(const nw_cell_t *cell)
{
    return atomic_load_explicit(&cell->stamp, memory_order_acquire);
}

#endif
