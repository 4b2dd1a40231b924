/* A cache line through which one rank hands a few bytes to others. Only its owner writes it.
 *
 * The stamp is stored last, with release order, and readers acquire it: that orders the payload.
 * Nobody acknowledges. A rank that has finished call c has heard from all in that call, and so
 * knows that they have read all of its cells of the calls before c.
 *
 * That does not cover the last call, so a slot of cells counts its users. Each leaves with release
 * order, and the owner acquires the count of 0 before it writes the cells again. */
#ifndef NW_COLL_CELL_H
#define NW_COLL_CELL_H

#include "base/copy.h"

#include <stdalign.h>
#include <stdatomic.h>

enum {
    NW_CELL_PAYLOAD = NW_CACHE_LINE - sizeof(uint64_t),
    NW_STAMP_SIZE_BITS = 6,
    /* A slot's cells. Two for the way up would be safe. With more, the next can be taken back from
     * its readers early. Between far cores, eight are a sixth faster than four. */
    NW_UP_CELLS = 8,
    /* One for each level, so that no line has more than NW_RADIX pollers. Deeper levels share the
     * last. */
    NW_DOWN_CELLS = 4,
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

/* The head of a rank's cells for one communicator. It too is part of the segment's layout. */
typedef struct nw_coll_slot {
    alignas(nw_cell_t) _Atomic(int) users; /* its owner, and those who read its cells */
} nw_coll_slot_t;

/* By its owner, who must then clear the stamps before it tells the other users. */
NW_INLINE bool nw_coll_slot_try_take(nw_coll_slot_t *slot, int users)
{
    int none = 0;
    /* Pairs with every release in nw_coll_slot_leave: the last users' reads are over. */
    return atomic_compare_exchange_strong_explicit(&slot->users, &none, users, memory_order_acquire,
                                                   memory_order_relaxed);
}

NW_INLINE void nw_cell_clear(nw_cell_t *cell)
{
    atomic_store_explicit(&cell->stamp, 0, memory_order_relaxed);
}

/* For that many users, who will not touch its cells again. */
NW_INLINE void nw_coll_slot_leave(nw_coll_slot_t *slot, int users)
{
    atomic_fetch_sub_explicit(&slot->users, users, memory_order_release);
}

#endif
