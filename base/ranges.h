/* A deterministic allocator of offsets: the same calls give the same offsets in every process. It
 * keeps no metadata in the memory that it manages. */
#ifndef NW_BASE_RANGES_H
#define NW_BASE_RANGES_H

#include "base/list.h"

#include <stddef.h>

typedef struct nw_range {
    size_t offset;
    size_t size;
    size_t alignment; /* 0 while it is free */
    nw_list_t in_order;
    nw_list_t among_free;
} nw_range_t;

typedef struct nw_ranges {
    nw_list_t all;
    nw_list_t free;
    void *taken; /* a tree, by offset */
} nw_ranges_t;

/* These fail also if there is no private memory. Sizes are never 0. */
bool nw_ranges_init(nw_ranges_t *ranges, size_t size);
nw_range_t *nw_ranges_take(nw_ranges_t *ranges, size_t size, size_t alignment);
bool nw_ranges_resize(nw_ranges_t *ranges, nw_range_t *range, size_t size);

/* The taken range that starts there, or NULL. */
nw_range_t *nw_ranges_find(const nw_ranges_t *ranges, size_t offset);
void nw_ranges_give_back(nw_ranges_t *ranges, nw_range_t *range);
void nw_ranges_destroy(nw_ranges_t *ranges);

static inline bool nw_ranges_are_all_free(const nw_ranges_t *ranges)
{
    return !ranges->taken;
}

#endif
