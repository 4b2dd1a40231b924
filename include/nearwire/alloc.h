/* Buffers that local peers can map. A large message from or to one, and an access to a window on
 * one, can then take a single copy with no system call.
 *
 * Any thread may call these at any time. The memory is private, and works as well in all other
 * ways, if it is too small to gain, if no backing has room, or outside nw_init and nw_finalize. A
 * child made by fork may share the memory with its parent instead of having a copy. */
#ifndef NEARWIRE_ALLOC_H
#define NEARWIRE_ALLOC_H

#include <nearwire/result.h>

#include <stddef.h>

/* Uninitialised memory that starts on a cache line. NULL stands for NW_ERR_NO_MEMORY. */
NW_API void *nw_alloc(size_t size);

/* Once no operation is using it, before or after nw_finalize. NULL is ignored. */
NW_API void nw_free(void *buffer);

#endif
