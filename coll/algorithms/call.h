/* The buffers of a checked call, as algorithms refer to them. */
#ifndef NW_COLL_ALGORITHMS_CALL_H
#define NW_COLL_ALGORITHMS_CALL_H

#include "base/compiler.h"
#include "base/reduce.h"

#include <nearwire/coll.h>

enum {
    NW_COLL_KINDS = NW_COLL_NEIGHBOR_ALLTOALL + 1
};

/* Bytes [offset, offset + size) of a layout. */
typedef struct nw_span {
    const nw_layout_t *layout;
    size_t offset;
    size_t size;
} nw_span_t;

NW_INLINE nw_span_t nw_whole(const nw_layout_t *layout)
{
    return (nw_span_t){layout, 0, layout->size};
}

/* As much of that range as the span holds. */
NW_INLINE nw_span_t nw_part(nw_span_t span, size_t offset, size_t size)
{
    offset = nw_min_size(offset, span.size);
    return (nw_span_t){span.layout, span.offset + offset, nw_min_size(size, span.size - offset)};
}

NW_INLINE bool nw_is_same_place(nw_span_t a, nw_span_t b)
{
    return a.layout == b.layout && a.offset == b.offset;
}

NW_INLINE bool nw_has_gaps(nw_span_t span)
{
    return span.layout->kind != NW_LAYOUT_CONTIGUOUS;
}

/* For a span without gaps. */
NW_INLINE char *nw_address_of(nw_span_t span)
{
    return (char *)span.layout->base + span.offset;
}

/* One of a buffer's `count` blocks. */
NW_INLINE nw_span_t nw_block(const nw_coll_buffer_t *buffer, int count, int index)
{
    if (buffer->blocks)
        return nw_whole(&buffer->blocks[index]);
    const size_t size = buffer->layout.size / (size_t)count;
    return (nw_span_t){&buffer->layout, (size_t)index * size, size};
}

NW_INLINE bool nw_is_in_place(const nw_collective_t *call)
{
    return call->flags & NW_COLL_IN_PLACE;
}

NW_INLINE bool nw_is_varying(const nw_collective_t *call)
{
    return call->flags & NW_COLL_VARYING;
}

NW_INLINE bool nw_is_reduction(const nw_collective_t *call)
{
    return call->kind >= NW_COLL_REDUCE && call->kind <= NW_COLL_EXSCAN;
}

/* What an alltoall sends. */
NW_INLINE const nw_coll_buffer_t *nw_source_of(const nw_collective_t *call)
{
    return nw_is_in_place(call) ? &call->out : &call->in;
}

/* This rank's array in a reduction that has no blocks. */
NW_INLINE nw_span_t nw_operand_of(const nw_collective_t *call)
{
    return nw_whole(nw_is_in_place(call) ? &call->out.layout : &call->in.layout);
}

NW_INLINE size_t nw_element_size(const nw_collective_t *call)
{
    return call->reduction.function ? call->reduction.element_size
                                    : nw_type_size(call->reduction.type);
}

NW_INLINE size_t nw_total_size(const nw_coll_buffer_t *buffer, int block_count)
{
    size_t total = buffer->blocks ? 0 : buffer->layout.size;
    for (int i = 0; buffer->blocks && i < block_count; i++)
        total += buffer->blocks[i].size;
    return total;
}

#endif
