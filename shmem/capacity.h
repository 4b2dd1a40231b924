/* How much memory this node has. A backing without a quota overcommits, and running out brings the
 * OOM killer instead of an error, so its users must check first. */
#ifndef NW_SHMEM_CAPACITY_H
#define NW_SHMEM_CAPACITY_H

#include <stddef.h>

/* What could be had now without swapping, the page cache included. 0 if that is unknown. */
size_t nw_memory_available(void);

/* The most that pages may add up to before they are touched: memory and swap, or the size of
 * /dev/shm if the site has made that larger. */
size_t nw_memory_capacity(void);

#endif
