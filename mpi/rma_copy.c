/* Puts and gets with gaps. */
#include "base/compiler.h"
#include "mpi/rma_transfer.h"

#include <stdlib.h>
#include <string.h>

enum {
    BOUNCE_SIZE = 8 << 10,
    LONG_BLOCK = 64,
    LONGEST_STRIDED_GET = 4 << 10,
    MOST_SPAN_PER_BYTE = 16,
};

static nw_result_t copy_ranges(const nw_mpi_transfer_t *transfer, const nw_win_range_t *ranges,
                               size_t count, size_t done)
{
    nw_win_t *win = transfer->target.win;
    const int rank = transfer->target.rank;
    if (transfer->in)
        return nw_put_ranges(win, rank, ranges, count, transfer->in + done);
    return (transfer->gets_now ? nw_get_ranges_now : nw_get_ranges)(win, rank, ranges, count,
                                                                    transfer->out + done);
}

static bool do_spans_overlap(const nw_mpi_buffer_t *a, const nw_mpi_buffer_t *b)
{
    const nw_mpi_span_t spans[] = {nw_mpi_span(a), nw_mpi_span(b)};
    const uintptr_t distance =
        (b->address + (uintptr_t)spans[1].low) - (a->address + (uintptr_t)spans[0].low);
    return distance < spans[0].size || -distance < spans[1].size;
}

static inline void move_blocks(const nw_layout_t *to, const nw_layout_t *from, size_t size)
{
    const ptrdiff_t to_stride = to->stride;
    const ptrdiff_t from_stride = from->stride;
    uintptr_t target = (uintptr_t)to->base;
    uintptr_t source = (uintptr_t)from->base;
#pragma GCC unroll 4
    for (size_t left = nw_min_size(from->size, to->size); left > 0; left -= size) {
        if (size < LONG_BLOCK)
            memcpy(nw_mpi_at(target, 0), nw_mpi_at(source, 0), size);
        else
            memmove(nw_mpi_at(target, 0), nw_mpi_at(source, 0), size);
        target += (uintptr_t)to_stride;
        source += (uintptr_t)from_stride;
    }
}

/* Such a block is one or two moves. */
static bool is_short_power_of_two(size_t block)
{
    return block >= sizeof(float) && block < LONG_BLOCK && (block & (block - 1)) == 0;
}

/* For two buffers with the same blocks at a stride, which are long, or else of such a size and
 * apart. Returns false if they are not that. Flattened, since a buffer that is passed by value
 * stalls on the stores that have built it. */
__attribute__((flatten)) static bool copy_block_by_block(const nw_mpi_buffer_t *target,
                                                         const nw_mpi_buffer_t *source)
{
    nw_mpi_walker_t unused;
    const nw_layout_t to = nw_mpi_layout(*target, &unused);
    nw_layout_t from = to;
    if (source->type == target->type && source->count == target->count)
        from.base = nw_mpi_at((uintptr_t)to.base, (ptrdiff_t)(source->address - target->address));
    else
        from = nw_mpi_layout(*source, &unused);
    if (to.kind != NW_LAYOUT_STRIDED || from.kind != NW_LAYOUT_STRIDED || to.block != from.block ||
        (to.block < LONG_BLOCK &&
         (!is_short_power_of_two(to.block) || do_spans_overlap(target, source))))
        return false;
    if (to.block == 8)
        move_blocks(&to, &from, 8);
    else if (to.block == 4)
        move_blocks(&to, &from, 4);
    else if (to.block == 16)
        move_blocks(&to, &from, 16);
    else if (to.block == 32)
        move_blocks(&to, &from, 32);
    else
        move_blocks(&to, &from, to.block);
    return true;
}

/* With gaps on both sides, the data passes through a buffer that stays in the L1 cache. */
static void copy_mapped(const nw_mpi_buffer_t *to, const nw_mpi_buffer_t *from)
{
    const size_t size = nw_min_size(nw_mpi_size(*from), nw_mpi_size(*to));
    if (nw_mpi_is_contiguous(*to)) {
        nw_mpi_pack(*from, 0, nw_mpi_first_byte(*to), size);
    } else if (nw_mpi_is_contiguous(*from)) {
        nw_mpi_unpack(*to, 0, nw_mpi_first_byte(*from), size);
    } else if (!copy_block_by_block(to, from)) {
        _Alignas(64) char bounce[BOUNCE_SIZE];
        for (size_t done = 0; done < size; done += sizeof bounce) {
            const size_t piece = size - done < sizeof bounce ? size - done : sizeof bounce;
            nw_mpi_pack(*from, done, bounce, piece);
            nw_mpi_unpack(*to, done, bounce, piece);
        }
    }
}

/* A system call for each piece costs more than reading the gaps between them too, unless those are
 * wide. Returns false if it has done nothing. */
static bool get_with_gaps_included(nw_mpi_buffer_t own, const nw_mpi_target_t *target,
                                   nw_result_t *result)
{
    const nw_mpi_span_t span = nw_mpi_span(&target->data);
    const size_t size = nw_mpi_size(target->data);
    if (target->is_dynamic || size == 0 || span.size / MOST_SPAN_PER_BYTE > size ||
        !nw_mpi_has_short_pieces(target->data, size))
        return false;
    char *const copy = malloc(span.size);
    if (!copy)
        return false;
    const nw_win_range_t range = {target->data.address + (uintptr_t)span.low, span.size};
    *result = nw_get_ranges_now(target->win, target->rank, &range, 1, copy);
    const nw_mpi_buffer_t copied = {(uintptr_t)copy - (uintptr_t)span.low, target->data.count,
                                    target->data.type};
    if (*result == NW_OK)
        copy_mapped(&own, &copied);
    free(copy);
    return true;
}

/* Such a get is best left under way. */
static bool joins_burst(const nw_mpi_buffer_t *own, const nw_mpi_target_t *target)
{
    return target->has_bursts && target->is_active && nw_mpi_size(*own) <= LONGEST_STRIDED_GET &&
           nw_mpi_is_contiguous(*own) &&
           nw_mpi_layout(target->data, &(nw_mpi_walker_t){0}).kind == NW_LAYOUT_STRIDED;
}

nw_result_t nw_mpi_copy(const nw_mpi_buffer_t *own, const nw_mpi_target_t *target, bool is_put)
{
    void *place = NULL;
    nw_result_t result = nw_mpi_reach(target, &place);
    if (result != NW_OK)
        return result;
    const nw_mpi_buffer_t mapped = {(uintptr_t)place, target->data.count, target->data.type};
    if (place) {
        copy_mapped(is_put ? &mapped : own, is_put ? own : &mapped);
        return NW_OK;
    }
    if (!is_put && !joins_burst(own, target) && get_with_gaps_included(*own, target, &result))
        return result;
    nw_mpi_transfer_t transfer = {.target = *target, .access = copy_ranges};
    return nw_mpi_transfer(&transfer, is_put ? own : NULL, is_put ? NULL : own);
}
