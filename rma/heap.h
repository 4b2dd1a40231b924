/* A symmetric heap: a window, and an allocator that every rank runs alike. */
#ifndef NW_RMA_HEAP_H
#define NW_RMA_HEAP_H

#include "base/ranges.h"
#include "rma/window.h"

#include <nearwire/heap.h>

struct nw_heap {
    nw_win_t *win;
    nw_comm_t *comm;
    char *base;
    size_t prepared; /* bytes from the start */
    size_t used;     /* what lies beyond has never been in a block */
    atomic_bool expects_all;
    nw_heap_options_t options;
    nw_ranges_t ranges;
};

NW_COLD nw_result_t nw_heap_refuse_null(void);

#endif
