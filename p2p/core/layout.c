#include "p2p/core/layout.h"

#include "base/error.h"

#include <stdint.h>

/* The size of a layout whose sum overflowed. No object is larger than half of this. */
static const size_t too_large = SIZE_MAX;

nw_layout_t nw_layout_contiguous(const void *data, size_t size)
{
    return (nw_layout_t){
        .kind = NW_LAYOUT_CONTIGUOUS, .size = size, .base = nw_without_const(data)};
}

nw_layout_t nw_layout_strided(const void *first, size_t count, size_t block, ptrdiff_t stride)
{
    size_t size = 0;
    if (__builtin_mul_overflow(count, block, &size))
        size = too_large;
    if (size == 0 || count == 1 || stride == (ptrdiff_t)block)
        return nw_layout_contiguous(first, size);
    return (nw_layout_t){.kind = NW_LAYOUT_STRIDED,
                         .size = size,
                         .base = nw_without_const(first),
                         .block = block,
                         .stride = stride};
}

nw_layout_t nw_layout_vectored(const struct iovec *pieces, size_t count)
{
    size_t size = 0;
    for (size_t i = 0; i < count; i++) {
        if (!pieces || (!pieces[i].iov_base && pieces[i].iov_len > 0))
            return nw_layout_contiguous(NULL, 1); /* which nw_layout_check refuses */
        if (__builtin_add_overflow(size, pieces[i].iov_len, &size))
            size = too_large;
    }
    if (count == 1)
        return nw_layout_contiguous(pieces->iov_base, size);
    return (nw_layout_t){
        .kind = NW_LAYOUT_VECTORED, .size = size, .base = nw_without_const(pieces)};
}

nw_layout_t nw_layout_custom(void *context, size_t size, nw_pack_fn *pack, nw_unpack_fn *unpack)
{
    return (nw_layout_t){
        .kind = NW_LAYOUT_CUSTOM, .size = size, .base = context, .pack = pack, .unpack = unpack};
}

nw_result_t nw_layout_check(const nw_layout_t *layout, bool is_for_sending)
{
    if (!layout || (unsigned)layout->kind > NW_LAYOUT_CUSTOM ||
        (layout->kind == NW_LAYOUT_STRIDED && layout->block == 0))
        return NW_FAIL(NW_ERR_ARGUMENT, "the layout was not made by an nw_layout_ function");
    if (layout->size > PTRDIFF_MAX)
        return NW_FAIL(NW_ERR_ARGUMENT, "too large a buffer: it is larger than the address space");
    if (layout->kind != NW_LAYOUT_CUSTOM && !layout->base && layout->size > 0)
        return NW_FAIL(NW_ERR_ARGUMENT, "the buffer is NULL, but not empty");
    if (layout->kind == NW_LAYOUT_CUSTOM && (is_for_sending ? !layout->pack : !layout->unpack))
        return NW_FAIL(NW_ERR_ARGUMENT, "the custom layout has no %s function",
                       is_for_sending ? "pack" : "unpack");
    return NW_OK;
}

/* The walks below serve both directions. */
typedef struct range {
    char *packed;
    size_t offset;
    size_t size;
    bool is_packing;
} range_t;

static void advance(range_t *range, size_t size)
{
    range->packed += size;
    range->offset += size;
    range->size -= size;
}

/* Moves the front of the range to or from the `available` bytes at `place`. */
static void move_bytes(range_t *range, char *place, size_t available)
{
    const size_t size = nw_min_size(range->size, available);
    if (range->is_packing)
        nw_copy(range->packed, place, size);
    else
        nw_copy(place, range->packed, size);
    advance(range, size);
}

NW_INLINE void move_blocks(range_t *range, char *place, const nw_layout_t *layout)
{
    const size_t count = range->size / layout->block;
    const ptrdiff_t dense = (ptrdiff_t)layout->block;
    if (range->is_packing)
        nw_copy_kernel->blocks(range->packed, place,
                               &(nw_blocks_t){count, layout->block, dense, layout->stride});
    else
        nw_copy_kernel->blocks(place, range->packed,
                               &(nw_blocks_t){count, layout->block, layout->stride, dense});
    advance(range, count * layout->block);
}

NW_INLINE void walk_strided(const nw_layout_t *layout, range_t *range)
{
    while (range->size > 0) {
        const size_t within = range->offset % layout->block;
        char *block =
            (char *)layout->base + (ptrdiff_t)(range->offset / layout->block) * layout->stride;
        if (within == 0 && range->size >= layout->block)
            move_blocks(range, block, layout);
        else
            move_bytes(range, block + within, layout->block - within);
    }
}

static void walk_vectored(nw_cursor_t *cursor, range_t *range)
{
    const struct iovec *pieces = cursor->layout.base;
    while (range->offset < cursor->piece_offset)
        cursor->piece_offset -= pieces[--cursor->piece].iov_len;
    while (range->size > 0) {
        const struct iovec *piece = &pieces[cursor->piece];
        const size_t within = range->offset - cursor->piece_offset;
        if (within < piece->iov_len) {
            move_bytes(range, (char *)piece->iov_base + within, piece->iov_len - within);
        } else {
            cursor->piece_offset += piece->iov_len;
            cursor->piece++;
        }
    }
}

/* The packed side is mostly in a peer's cache, and short moves would fetch few lines at a time. In
 * a longer range the CPU's own prefetcher does better. */
NW_INLINE void prefetch_packed(const range_t *range)
{
    enum {
        LARGEST_PREFETCHED = 2 << 10
    };
    if (range->size > LARGEST_PREFETCHED)
        return;
    for (size_t done = NW_CACHE_LINE; done < range->size; done += NW_CACHE_LINE) {
        if (range->is_packing)
            __builtin_prefetch(range->packed + done, 1);
        else
            __builtin_prefetch(range->packed + done);
    }
}

NW_INLINE void walk(nw_cursor_t *cursor, range_t range)
{
    const nw_layout_t *layout = &cursor->layout;
    if (range.size == 0)
        return;
    if (layout->kind != NW_LAYOUT_CONTIGUOUS) {
        range.offset += cursor->start;
        prefetch_packed(&range);
    }
    switch (layout->kind) {
    case NW_LAYOUT_CONTIGUOUS:
        move_bytes(&range, (char *)layout->base + range.offset, range.size);
        break;
    case NW_LAYOUT_STRIDED:
        walk_strided(layout, &range);
        break;
    case NW_LAYOUT_VECTORED:
        walk_vectored(cursor, &range);
        break;
    case NW_LAYOUT_CUSTOM:
        if (range.is_packing)
            layout->pack(layout->base, range.offset, range.packed, range.size);
        else
            layout->unpack(layout->base, range.offset, range.packed, range.size);
        break;
    }
}

void nw_cursor_pack(void *context, size_t offset, void *packed, size_t size)
{
    walk(context, (range_t){packed, offset, size, true});
}

void nw_cursor_unpack(void *context, size_t offset, const void *packed, size_t size)
{
    walk(context, (range_t){nw_without_const(packed), offset, size, false});
}

void nw_layout_pack(const nw_layout_t *layout, size_t offset, void *packed, size_t size)
{
    /* Such as a buffered send's copy. The vector loop is for fragments, which stay in the cache. */
    if (layout->kind == NW_LAYOUT_CONTIGUOUS && size > NW_LONGEST_MOVE)
        nw_move_long(packed, (const char *)layout->base + offset, size);
    else
        nw_cursor_pack(&(nw_cursor_t){.layout = *layout}, offset, packed, size);
}

void nw_layout_unpack(const nw_layout_t *layout, size_t offset, const void *packed, size_t size)
{
    nw_cursor_unpack(&(nw_cursor_t){.layout = *layout}, offset, packed, size);
}
