/* A symmetric heap: a region that grows, and an allocator that every rank runs alike. */
#ifndef NW_RMA_HEAP_HEAP_H
#define NW_RMA_HEAP_HEAP_H

#include "base/ranges.h"
#include "rma/window/window.h"

#include <nearwire/heap.h>

struct nw_heap {
    nw_list_t link;
    nw_region_t *region;
    nw_win_t *win; /* on that region, with an epoch that is always open */
    nw_comm_t *comm;
    char *base;
    size_t prepared; /* bytes from the start */
    size_t used;     /* what lies beyond has never been in a block */
    atomic_bool watches_all;
    nw_heap_options_t options;
    nw_ranges_t ranges;
};

/* Leaves the region and the window alone. */
void nw_heap_delete(nw_heap_t *heap);

NW_COLD nw_result_t nw_heap_refuse_null(void);

#endif
