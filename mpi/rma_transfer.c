/* The origin's data is packed, unless it has no gaps, and the target's is taken piece by piece. */
#include "mpi/rma_transfer.h"

#include "base/compiler.h"

#include <stdlib.h>

enum {
    RANGES_AT_ONCE = 1024,
    LONG_PIECE = 4 << 10, /* which is worth a lock of its own */
};

/* The ranges that have gathered. The last may still grow. */
typedef struct cursor {
    const nw_mpi_transfer_t *transfer;
    nw_win_range_t *ranges;
    size_t count;
    size_t done; /* bytes before them */
    size_t size;
    nw_result_t result;
} cursor_t;

nw_result_t nw_mpi_reach(const nw_mpi_target_t *target, void **place)
{
    if (nw_mpi_size(target->data) == 0 || target->is_dynamic)
        return nw_win_reach(target->win, target->rank, 0, 0, place);
    const nw_mpi_span_t span = nw_mpi_span(&target->data);
    const nw_result_t result = nw_win_reach(
        target->win, target->rank, target->data.address + (uintptr_t)span.low, span.size, place);
    if (*place)
        *place = nw_mpi_at((uintptr_t)*place, -span.low);
    return result;
}

static void access_ranges(cursor_t *cursor)
{
    if (cursor->result == NW_OK)
        cursor->result =
            cursor->transfer->access(cursor->transfer, cursor->ranges, cursor->count, cursor->done);
    cursor->done += cursor->size;
    cursor->size = cursor->count = 0;
}

/* Blocks that touch, as the end of one struct and the start of the next may, make one range. */
static void add_block(cursor_t *cursor, size_t offset, size_t size)
{
    nw_win_range_t *const end = &cursor->ranges[cursor->count];
    if (cursor->count > 0 && end[-1].offset + end[-1].size == offset) {
        end[-1].size += size;
    } else {
        if (cursor->count == RANGES_AT_ONCE)
            access_ranges(cursor);
        cursor->ranges[cursor->count++] = (nw_win_range_t){offset, size};
    }
    cursor->size += size;
}

/* As many whole ones as there is room for. */
static void add_blocks_apart(cursor_t *cursor, nw_layout_t *run)
{
    const size_t block = run->block;
    const size_t stride = (size_t)run->stride;
    const size_t count = nw_min_size(run->size / block, RANGES_AT_ONCE - cursor->count);
    nw_win_range_t *const ranges = &cursor->ranges[cursor->count];
    size_t offset = (uintptr_t)run->base;
    for (size_t i = 0; i < count; i++, offset += stride)
        ranges[i] = (nw_win_range_t){offset, block};
    cursor->count += count;
    cursor->size += count * block;
    run->base = nw_mpi_at(offset, 0);
    run->size -= count * block;
}

static void visit(void *context, const nw_layout_t *run)
{
    cursor_t *cursor = context;
    for (nw_layout_t rest = *run; rest.size > 0 && cursor->result == NW_OK;) {
        const struct iovec block = nw_mpi_take_block(&rest);
        add_block(cursor, (uintptr_t)block.iov_base, block.iov_len);
        if (rest.kind == NW_LAYOUT_STRIDED && rest.stride != (ptrdiff_t)rest.block)
            add_blocks_apart(cursor, &rest);
    }
}

/* Counts two for any more than one. */
static void count_piece(void *count, const nw_layout_t *run)
{
    *(size_t *)count += run->kind == NW_LAYOUT_STRIDED && run->size > run->block ? 2 : 1;
}

static bool has_pieces_below(size_t limit, nw_mpi_buffer_t data, size_t size)
{
    size_t count = 0;
    if (!nw_mpi_is_contiguous(data))
        nw_mpi_visit(data, size < limit ? size : limit, count_piece, &count);
    return count > 1;
}

bool nw_mpi_has_short_pieces(nw_mpi_buffer_t data, size_t size)
{
    return has_pieces_below(NW_MPI_SHORT_PIECE, data, size);
}

static nw_result_t access_target(const nw_mpi_transfer_t *transfer, void *place, size_t size)
{
    const nw_mpi_buffer_t data = transfer->target.data;
    if (place && transfer->access_all && has_pieces_below(LONG_PIECE, data, size))
        return transfer->access_all(
            transfer, (nw_mpi_buffer_t){(uintptr_t)place, data.count, data.type}, size);
    nw_win_range_t ranges[RANGES_AT_ONCE];
    cursor_t cursor = {.transfer = transfer, .ranges = ranges};
    nw_mpi_visit(data, size, visit, &cursor);
    access_ranges(&cursor);
    return cursor.result;
}

/* Programs give one buffer as operand and result, although they may not. */
static bool needs_packing(const nw_mpi_buffer_t *in, const nw_mpi_buffer_t *out)
{
    return in && (!nw_mpi_is_contiguous(*in) ||
                  (out && nw_mpi_first_byte(*out) == nw_mpi_first_byte(*in)));
}

/* `copy` has room for the data of both buffers, if either needs it. */
static nw_result_t run(nw_mpi_transfer_t *transfer, const nw_mpi_buffer_t *in,
                       const nw_mpi_buffer_t *out, void *place, char *copy, size_t size)
{
    const bool packs = needs_packing(in, out);
    const bool unpacks = out && !nw_mpi_is_contiguous(*out);
    transfer->gets_now = unpacks && !transfer->update && transfer->target.has_bursts;
    if (packs)
        nw_mpi_pack(*in, 0, copy, size);
    if (in)
        transfer->in = packs ? copy : nw_mpi_first_byte(*in);
    if (out)
        transfer->out = unpacks ? copy + size : nw_mpi_first_byte(*out);
    const nw_result_t outcome = access_target(transfer, place, size);
    if (!unpacks)
        return outcome;
    const nw_result_t result =
        transfer->gets_now ? NW_OK
                           : nw_win_flush_local(transfer->target.win, transfer->target.rank);
    if (result == NW_OK && outcome == NW_OK)
        nw_mpi_unpack(*out, 0, transfer->out, size);
    return outcome != NW_OK ? outcome : result;
}

nw_result_t nw_mpi_transfer(nw_mpi_transfer_t *transfer, const nw_mpi_buffer_t *in,
                            const nw_mpi_buffer_t *out)
{
    const size_t room = nw_mpi_size(transfer->target.data);
    const size_t given = in ? nw_mpi_size(*in) : transfer->update ? room : nw_mpi_size(*out);
    const size_t unit = transfer->update ? transfer->update->unit : 1;
    const size_t size = given < room ? given - given % unit : room;
    if (out && size > nw_mpi_size(*out))
        return NW_ERR_TRUNCATED;
    void *place = NULL;
    nw_result_t result = nw_mpi_reach(&transfer->target, &place);
    if (result != NW_OK || size == 0)
        return result;
    const bool needs_copy = needs_packing(in, out) || (out && !nw_mpi_is_contiguous(*out));
    char *copy = needs_copy ? malloc(2 * size) : NULL;
    if (needs_copy && !copy)
        return NW_ERR_NO_MEMORY;
    result = run(transfer, in, out, place, copy, size);
    free(copy);
    return result;
}
