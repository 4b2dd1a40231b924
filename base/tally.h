/* A count that only spaces out some work, so it needs no atomic instruction. */
#ifndef NW_BASE_TALLY_H
#define NW_BASE_TALLY_H

#include <stdatomic.h>

/* Returns the new count. Threads that count at the same moment may count once. */
static inline unsigned nw_tally(atomic_uint *count)
{
    const unsigned next = atomic_load_explicit(count, memory_order_relaxed) + 1;
    atomic_store_explicit(count, next, memory_order_relaxed);
    return next;
}

#endif
