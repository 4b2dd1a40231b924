/* MPI_Put and MPI_Get. */
#include "openmpi/osc.h"

#include <stdlib.h>
#include <string.h>

enum {
    BOUNCE_SIZE = 8 << 10,
    LONG_BLOCK = 64,
    MOST_SPAN_PER_BYTE = 16,
};

static nw_result_t copy_ranges(const nw_osc_transfer_t *transfer, const nw_win_range_t *ranges,
                               size_t count, size_t done)
{
    nw_win_t *win = nw_osc_win(transfer->target.window);
    const int rank = transfer->target.rank;
    return transfer->in ? nw_put_ranges(win, rank, ranges, count, transfer->in + done)
                        : nw_get_ranges(win, rank, ranges, count, transfer->out + done);
}

static bool do_spans_overlap(const nw_ompi_buffer_t *a, const nw_ompi_buffer_t *b)
{
    const nw_osc_span_t spans[] = {nw_osc_span(*a), nw_osc_span(*b)};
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
    for (size_t left = from->size; left > 0; left -= size) {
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
__attribute__((flatten)) static bool copy_block_by_block(const nw_ompi_buffer_t *target,
                                                         const nw_ompi_buffer_t *source)
{
    nw_mpi_walker_t unused;
    const nw_layout_t to = nw_mpi_layout(nw_ompi_compiled(*target), &unused);
    nw_layout_t from = to;
    if (source->datatype == target->datatype && source->count == target->count)
        from.base = nw_mpi_at((uintptr_t)to.base, (ptrdiff_t)(source->address - target->address));
    else
        from = nw_mpi_layout(nw_ompi_compiled(*source), &unused);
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
static void copy_mapped(const nw_ompi_buffer_t *to, const nw_ompi_buffer_t *from)
{
    const size_t size = nw_ompi_size(*from);
    if (nw_ompi_is_contiguous(*to)) {
        nw_mpi_pack(nw_ompi_compiled(*from), 0, nw_ompi_first_byte(*to), size);
    } else if (nw_ompi_is_contiguous(*from)) {
        nw_mpi_unpack(nw_ompi_compiled(*to), 0, nw_ompi_first_byte(*from), size);
    } else if (!copy_block_by_block(to, from)) {
        _Alignas(64) char bounce[BOUNCE_SIZE];
        for (size_t done = 0; done < size; done += sizeof bounce) {
            const size_t piece = size - done < sizeof bounce ? size - done : sizeof bounce;
            nw_mpi_pack(nw_ompi_compiled(*from), done, bounce, piece);
            nw_mpi_unpack(nw_ompi_compiled(*to), done, bounce, piece);
        }
    }
}

/* A system call for each piece costs more than reading the gaps between them too, unless those are
 * wide. Returns false if it has done nothing. */
static bool get_with_gaps_included(nw_ompi_buffer_t own, const nw_osc_target_t *target,
                                   nw_result_t *result)
{
    const nw_osc_span_t span = nw_osc_span(target->data);
    const size_t size = nw_ompi_size(target->data);
    if (target->window->w_flavor != MPI_WIN_FLAVOR_CREATE || size == 0 ||
        span.size / MOST_SPAN_PER_BYTE > size || !nw_osc_has_short_pieces(target->data, size))
        return false;
    char *const copy = malloc(span.size);
    if (!copy)
        return false;
    nw_win_t *win = nw_osc_win(target->window);
    *result =
        nw_get(win, target->rank, target->data.address + (uintptr_t)span.low, copy, span.size);
    const nw_result_t flushed = nw_win_flush_local(win, target->rank);
    *result = *result == NW_OK ? flushed : *result;
    const nw_ompi_buffer_t copied = nw_ompi_buffer(nw_mpi_at((uintptr_t)copy, -span.low),
                                                   target->data.count, target->data.datatype);
    if (*result == NW_OK)
        copy_mapped(&own, &copied);
    free(copy);
    return true;
}

__attribute__((always_inline)) static inline int copy_bytes(nw_ompi_buffer_t own,
                                                            nw_osc_target_t target, bool is_put)
{
    nw_win_t *win = nw_osc_win(target.window);
    const size_t offset = (uintptr_t)nw_ompi_first_byte(target.data);
    const size_t size = nw_ompi_size(own);
    return nw_osc_result(is_put ? nw_put(win, target.rank, offset, nw_ompi_first_byte(own), size)
                                : nw_get(win, target.rank, offset, nw_ompi_first_byte(own), size));
}

/* The data is larger than its destination. Without gaps, osc/rdma goes by the origin's size. */
static int copy_too_much(nw_ompi_buffer_t own, nw_osc_target_t target, bool is_put)
{
    if (nw_osc_has_rules_of_sm(target.window->w_flavor) || !nw_ompi_is_contiguous(own) ||
        !nw_ompi_is_contiguous(target.data))
        return MPI_ERR_TRUNCATE;
    return copy_bytes(own, target, is_put);
}

__attribute__((noinline)) static int copy_with_gaps(const nw_ompi_buffer_t *own,
                                                    const nw_osc_target_t *target, bool is_put)
{
    if (nw_ompi_size(is_put ? *own : target->data) > nw_ompi_size(is_put ? target->data : *own))
        return copy_too_much(*own, *target, is_put);
    if (!nw_ompi_prepare(*own) || !nw_ompi_prepare(target->data))
        return MPI_ERR_NO_MEM;
    void *place = NULL;
    nw_result_t result = nw_osc_reach(target, &place);
    if (result != NW_OK)
        return nw_osc_result(result);
    const nw_ompi_buffer_t mapped =
        nw_ompi_buffer(place, target->data.count, target->data.datatype);
    if (place) {
        copy_mapped(is_put ? &mapped : own, is_put ? own : &mapped);
        return MPI_SUCCESS;
    }
    if (!is_put && get_with_gaps_included(*own, target, &result))
        return nw_osc_result(result);
    nw_osc_transfer_t transfer = {.target = *target, .access = copy_ranges, .unit = 1};
    return nw_osc_transfer(&transfer, is_put ? own : NULL, is_put ? NULL : own);
}

__attribute__((always_inline)) static inline int copy(nw_ompi_buffer_t own, nw_osc_target_t target,
                                                      bool is_put)
{
    if (OPAL_UNLIKELY(!nw_ompi_is_contiguous(own) || !nw_ompi_is_contiguous(target.data) ||
                      nw_ompi_size(own) != nw_ompi_size(target.data)))
        return copy_with_gaps(&(nw_ompi_buffer_t){own.address, own.count, own.datatype},
                              &(nw_osc_target_t){target.window, target.rank, target.data}, is_put);
    return copy_bytes(own, target, is_put);
}

static int put(const void *data, int count, ompi_datatype_t *datatype, int rank,
               ptrdiff_t displacement, int target_count, ompi_datatype_t *target_datatype,
               ompi_win_t *window)
{
    return copy(nw_ompi_buffer(data, (size_t)count, datatype),
                nw_osc_target(window, rank, displacement, target_count, target_datatype), true);
}

static int get(void *data, int count, ompi_datatype_t *datatype, int rank, ptrdiff_t displacement,
               int target_count, ompi_datatype_t *target_datatype, ompi_win_t *window)
{
    return copy(nw_ompi_buffer(data, (size_t)count, datatype),
                nw_osc_target(window, rank, displacement, target_count, target_datatype), false);
}

/* The origin's buffer is free as soon as a put returns. */
static int rput(const void *data, int count, ompi_datatype_t *datatype, int rank,
                ptrdiff_t displacement, int target_count, ompi_datatype_t *target_datatype,
                ompi_win_t *window, ompi_request_t **request)
{
    *request = &ompi_request_empty;
    return put(data, count, datatype, rank, displacement, target_count, target_datatype, window);
}

static int rget(void *data, int count, ompi_datatype_t *datatype, int rank, ptrdiff_t displacement,
                int target_count, ompi_datatype_t *target_datatype, ompi_win_t *window,
                ompi_request_t **request)
{
    return nw_osc_request(
        get(data, count, datatype, rank, displacement, target_count, target_datatype, window),
        window, rank, request);
}

void nw_osc_add_copies(ompi_osc_base_module_t *module)
{
    module->osc_put = put;
    module->osc_get = get;
    module->osc_rput = rput;
    module->osc_rget = rget;
}
