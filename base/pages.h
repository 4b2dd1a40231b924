/* The size of a page of memory. */
#ifndef NW_BASE_PAGES_H
#define NW_BASE_PAGES_H

#include "base/compiler.h"

#include <unistd.h>

static inline size_t nw_page_size(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

static inline size_t nw_whole_pages(size_t size)
{
    return nw_round_up(size, nw_page_size());
}

#endif
