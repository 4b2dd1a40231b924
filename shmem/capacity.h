/* How much memory this node has. Some backings have no quota, and would rather have the process
 * killed than refuse, so their users must ask first. */
#ifndef NW_SHMEM_CAPACITY_H
#define NW_SHMEM_CAPACITY_H

#include <stddef.h>

/* What could be had now without swapping, the page cache included. 0 if that is unknown. */
size_t nw_memory_available(void);

/* The most that pages may add up to before they are touched: memory and swap, or the size of
 * /dev/shm if the site has made that larger. */
size_t nw_memory_capacity(void);

#endif
