/* Copies any range of a message out of, or into, its layout. */
#ifndef NW_P2P_CORE_LAYOUT_H
#define NW_P2P_CORE_LAYOUT_H

#include "base/copy.h"

#include <nearwire/layout.h>

/* A layout in use. It remembers the last piece of a vector, so that the next range is near. */
typedef struct nw_cursor {
    nw_layout_t layout;
    size_t start; /* of the message in a layout with gaps, whose size is then the message's */
    size_t piece;
    size_t piece_offset;
} nw_cursor_t;

nw_result_t nw_layout_check(const nw_layout_t *layout, bool is_for_sending);

/* The context is an nw_cursor_t. */
nw_pack_fn nw_cursor_pack;
nw_unpack_fn nw_cursor_unpack;

NW_INLINE void nw_cursor_set(nw_cursor_t *cursor, const nw_layout_t *layout)
{
    cursor->layout.kind = layout->kind;
    cursor->layout.size = layout->size;
    cursor->layout.base = layout->base;
    if (NW_UNLIKELY(layout->kind != NW_LAYOUT_CONTIGUOUS))
        *cursor = (nw_cursor_t){.layout = *layout};
}

/* To bytes [offset, offset + size) of the layout that it has just been set to. */
NW_INLINE void nw_cursor_narrow(nw_cursor_t *cursor, size_t offset, size_t size)
{
    cursor->layout.size = size;
    if (cursor->layout.kind != NW_LAYOUT_CONTIGUOUS)
        cursor->start = offset;
    else if (offset > 0)
        cursor->layout.base = (char *)cursor->layout.base + offset;
}

NW_INLINE bool nw_cursor_is_contiguous(const nw_cursor_t *cursor)
{
    return cursor->layout.kind == NW_LAYOUT_CONTIGUOUS;
}

/* Unpacks as much of the range as the layout has room for. */
NW_INLINE void nw_cursor_store_by(nw_copy_way_t way, nw_cursor_t *cursor, size_t offset,
                                  const void *packed, size_t size)
{
    if (NW_UNLIKELY(offset >= cursor->layout.size))
        return;
    size = nw_min_size(size, cursor->layout.size - offset);
    if (NW_UNLIKELY(!nw_cursor_is_contiguous(cursor)))
        nw_cursor_unpack(cursor, offset, packed, size);
    else if (way == NW_COPY_BY_VECTORS)
        nw_copy((char *)cursor->layout.base + offset, packed, size);
    else
        nw_copy_by(way, (char *)cursor->layout.base + offset, packed, size);
}

NW_INLINE void nw_cursor_store(nw_cursor_t *cursor, size_t offset, const void *packed, size_t size)
{
    nw_cursor_store_by(NW_COPY_BY_VECTORS, cursor, offset, packed, size);
}

#endif
