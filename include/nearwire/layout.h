/* Where the bytes of a message lie in memory.
 *
 * A message is a plain sequence of bytes, so sender and receiver may use different layouts. Calls
 * copy the nw_layout_t itself; what it points to must stay valid until the request completes. */
#ifndef NEARWIRE_LAYOUT_H
#define NEARWIRE_LAYOUT_H

#include <nearwire/result.h>

#include <stddef.h>
#include <sys/uio.h>

/* Copy bytes [offset, offset + size) of the message out of, or into, the caller's memory. They may
 * be called with any range, in any order, and from any thread, nearwire's own included, though
 * never twice at once. They must not communicate. */
typedef void nw_pack_fn(void *context, size_t offset, void *packed, size_t size);
typedef void nw_unpack_fn(void *context, size_t offset, const void *packed, size_t size);

typedef enum nw_layout_kind {
    NW_LAYOUT_CONTIGUOUS,
    NW_LAYOUT_STRIDED,
    NW_LAYOUT_VECTORED,
    NW_LAYOUT_CUSTOM,
} nw_layout_kind_t;

/* Build one with the functions below. */
typedef struct nw_layout {
    nw_layout_kind_t kind;
    size_t size; /* bytes of data, gaps aside */
    void *base;  /* the first byte, the first iovec, or the context of pack and unpack */
    size_t block;
    ptrdiff_t stride;
    nw_pack_fn *pack;
    nw_unpack_fn *unpack;
} nw_layout_t;

/* `size` bytes at `data`. Gaps before and after are simply left out of the range. */
NW_API nw_layout_t nw_layout_contiguous(const void *data, size_t size);

/* `count` blocks of `block` bytes, each starting `stride` bytes (of either sign) after the last. */
NW_API nw_layout_t nw_layout_strided(const void *first, size_t count, size_t block,
                                     ptrdiff_t stride);

/* The pieces one after another. Empty pieces are allowed. */
NW_API nw_layout_t nw_layout_vectored(const struct iovec *pieces, size_t count);

/* `size` bytes that the caller's functions copy. A send needs `pack`, a receive `unpack`. */
NW_API nw_layout_t nw_layout_custom(void *context, size_t size, nw_pack_fn *pack,
                                    nw_unpack_fn *unpack);

/* Copy bytes [offset, offset + size), which the layout must hold, out of it or into it. They need
 * no job, and pack and unpack functions may call them. */
NW_API void nw_layout_pack(const nw_layout_t *layout, size_t offset, void *packed, size_t size);
NW_API void nw_layout_unpack(const nw_layout_t *layout, size_t offset, const void *packed,
                             size_t size);

#endif
