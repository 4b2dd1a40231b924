/* Copy kernels, chosen at run time for the CPU. Source and destination never overlap. */
#ifndef NW_BASE_COPY_H
#define NW_BASE_COPY_H

#include "base/compiler.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* Equal blocks of memory, and the distance from each to the next on either side. */
typedef struct nw_blocks {
    size_t count;
    size_t size;
    ptrdiff_t to_stride;
    ptrdiff_t from_stride;
} nw_blocks_t;

typedef struct nw_copy_kernel {
    const char *name;
    bool (*is_supported)(void);
    void (*cached)(void *to, const void *from, size_t size);
    /* Several streams at once, for a source in memory or in a distant cache. */
    void (*interleaved)(void *to, const void *from, size_t size);
    /* Non-temporal stores, where the CPU has them. The bytes are ordered before any later store. */
    void (*streaming)(void *to, const void *from, size_t size);
    void (*blocks)(void *to, const void *from, const nw_blocks_t *blocks);
} nw_copy_kernel_t;

/* Best first, ending with the portable one and then a kernel without a name. */
extern const nw_copy_kernel_t nw_copy_kernels[];

/* The best one that this CPU supports. */
extern const nw_copy_kernel_t *nw_copy_kernel;

/* The ways to copy long runs of bytes. Which is fastest differs between CPUs of one maker. */
typedef enum nw_copy_way {
    NW_COPY_BY_VECTORS,
    NW_COPY_BY_STRING, /* `rep movsb`, or the C library's choice */
    NW_COPY_BY_STREAMING,
    NW_COPY_INTERLEAVED,
} nw_copy_way_t;

void nw_copy_by(nw_copy_way_t way, void *to, const void *from, size_t size);

/* The way that is known to be best between distant cores, on this kind of CPU. */
nw_copy_way_t nw_copy_way_between_caches(void);

/* Two moves of `width` bytes that overlap cover any size from `width` to twice that. */
NW_INLINE void nw_copy_both_ends(char *to, const char *from, size_t size, size_t width)
{
    memcpy(to, from, width);
    memcpy(to + size - width, from + size - width, width);
}

/* Up to a cache line, without a call. */
NW_INLINE void nw_copy_short(void *to, const void *from, size_t size)
{
    if (size > 16) {
        if (size > 32)
            nw_copy_both_ends(to, from, size, 32);
        else
            nw_copy_both_ends(to, from, size, 16);
    } else if (size >= 8) {
        nw_copy_both_ends(to, from, size, 8);
    } else if (size >= 4) {
        nw_copy_both_ends(to, from, size, 4);
    } else if (size >= 2) {
        nw_copy_both_ends(to, from, size, 2);
    } else if (size == 1) {
        memcpy(to, from, 1);
    }
}

NW_INLINE void nw_copy(void *to, const void *from, size_t size)
{
    if (size <= NW_CACHE_LINE)
        nw_copy_short(to, from, size);
    else
        nw_copy_kernel->cached(to, from, size);
}

NW_INLINE bool nw_overlap(const void *a, const void *b, size_t size)
{
    return (uintptr_t)a - (uintptr_t)b < size || (uintptr_t)b - (uintptr_t)a < size;
}

/* On Zen 3, the string instruction is 20 times slower if the destination lies just past the source
 * within a page, as it does for two blocks from malloc. This is how far, for all of its family. */
extern size_t nw_string_hazard;

NW_INLINE bool nw_is_string_slow(const void *to, const void *from)
{
    return ((uintptr_t)to - (uintptr_t)from - 1) % (4 << 10) < nw_string_hazard;
}

/* The C library gives up the string instruction at the size of the L2 cache, on AMD's CPUs, though
 * it would still win on Zen 5. So long moves go in pieces, except in Zen 3's family. */
enum {
    NW_LONGEST_MOVE = 128 << 10
};

/* Here and in nw_store, the two may overlap. */
void nw_move_long(void *to, const void *from, size_t size);

/* For memory that its owner polls: a word is written by one store. With two overlapping stores, the
 * second could overwrite what the owner wrote after seeing the first. */
NW_INLINE void nw_store(void *to, const void *from, size_t size)
{
    if (size == sizeof(uint64_t))
        memcpy(to, from, sizeof(uint64_t));
    else if (size == sizeof(uint32_t))
        memcpy(to, from, sizeof(uint32_t));
    else if (size == sizeof(uint16_t))
        memcpy(to, from, sizeof(uint16_t));
    else if (size == 1)
        memcpy(to, from, 1);
    else if (NW_LIKELY(size <= NW_LONGEST_MOVE && !nw_is_string_slow(to, from)))
        memmove(to, from, size);
    else
        nw_move_long(to, from, size);
}

#endif
