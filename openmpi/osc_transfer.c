/* The origin's data is packed, unless it has no gaps, and the target's is taken piece by piece. */
#include "openmpi/osc.h"

#include <stdlib.h>

enum {
    RANGES_AT_ONCE = 1024,
    LONG_PIECE = 4 << 10, /* which is worth a lock of its own */
};

/* The ranges that have gathered. The last may still grow. */
typedef struct cursor {
    const nw_osc_transfer_t *transfer;
    nw_win_range_t *ranges;
    size_t count;
    size_t done; /* bytes before them */
    size_t size;
    nw_result_t result;
} cursor_t;

nw_osc_span_t nw_osc_span(nw_ompi_buffer_t buffer)
{
    const opal_datatype_t *type = &buffer.datatype->super;
    const ptrdiff_t last = (ptrdiff_t)(buffer.count - 1) * (type->ub - type->lb);
    const ptrdiff_t low = type->true_lb + (last < 0 ? last : 0);
    return (nw_osc_span_t){low, (size_t)(type->true_ub + (last < 0 ? 0 : last) - low)};
}

/* The gaps of a datatype need not be attached to a dynamic window. */
nw_result_t nw_osc_reach(const nw_osc_target_t *target, void **place)
{
    nw_win_t *win = nw_osc_win(target->window);
    if (nw_ompi_size(target->data) == 0 || target->window->w_flavor == MPI_WIN_FLAVOR_DYNAMIC)
        return nw_win_reach(win, target->rank, 0, 0, place);
    const nw_osc_span_t span = nw_osc_span(target->data);
    const nw_result_t result = nw_win_reach(
        win, target->rank, target->data.address + (uintptr_t)span.low, span.size, place);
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

static void visit(void *context, const nw_layout_t *run)
{
    cursor_t *cursor = context;
    for (nw_layout_t rest = *run; rest.size > 0 && cursor->result == NW_OK;) {
        const struct iovec block = nw_mpi_take_block(&rest);
        add_block(cursor, (uintptr_t)block.iov_base, block.iov_len);
    }
}

/* Counts two for any more than one. */
static void count_piece(void *count, const nw_layout_t *run)
{
    *(size_t *)count += run->kind == NW_LAYOUT_STRIDED && run->size > run->block ? 2 : 1;
}

static bool has_pieces_below(size_t limit, nw_ompi_buffer_t data, size_t size)
{
    size_t count = 0;
    if (!nw_ompi_is_contiguous(data))
        nw_mpi_visit(nw_ompi_compiled(data), size < limit ? size : limit, count_piece, &count);
    return count > 1;
}

bool nw_osc_has_short_pieces(nw_ompi_buffer_t data, size_t size)
{
    return has_pieces_below(NW_OSC_SHORT_PIECE, data, size);
}

static nw_result_t access_target(const nw_osc_transfer_t *transfer, void *place, size_t size)
{
    const nw_ompi_buffer_t data = transfer->target.data;
    if (place && transfer->access_all && has_pieces_below(LONG_PIECE, data, size))
        return transfer->access_all(transfer, nw_ompi_buffer(place, data.count, data.datatype),
                                    size);
    nw_win_range_t ranges[RANGES_AT_ONCE];
    cursor_t cursor = {.transfer = transfer, .ranges = ranges};
    nw_mpi_visit(nw_ompi_compiled(data), size, visit, &cursor);
    access_ranges(&cursor);
    return cursor.result;
}

/* `copy` has room for the data of both buffers, if either has gaps. */
static nw_result_t run(nw_osc_transfer_t *transfer, const nw_ompi_buffer_t *in,
                       const nw_ompi_buffer_t *out, void *place, char *copy, size_t size)
{
    const bool packs = in && !nw_ompi_is_contiguous(*in);
    const bool unpacks = out && !nw_ompi_is_contiguous(*out);
    if (packs)
        nw_mpi_pack(nw_ompi_compiled(*in), 0, copy, size);
    if (in)
        transfer->in = packs ? copy : nw_ompi_first_byte(*in);
    if (out)
        transfer->out = unpacks ? copy + size : nw_ompi_first_byte(*out);
    const nw_result_t outcome = access_target(transfer, place, size);
    if (!unpacks)
        return outcome;
    const nw_result_t result =
        nw_win_flush_local(nw_osc_win(transfer->target.window), transfer->target.rank);
    if (result == NW_OK && outcome == NW_OK)
        nw_mpi_unpack(nw_ompi_compiled(*out), 0, transfer->out, size);
    return outcome != NW_OK ? outcome : result;
}

int nw_osc_transfer(nw_osc_transfer_t *transfer, const nw_ompi_buffer_t *in,
                    const nw_ompi_buffer_t *out)
{
    const size_t room = nw_ompi_size(transfer->target.data);
    const size_t given = in ? nw_ompi_size(*in) : room;
    const size_t size = given < room ? given - given % transfer->unit : room;
    if (out && size > nw_ompi_size(*out))
        return MPI_ERR_TRUNCATE;
    void *place = NULL;
    nw_result_t result = nw_osc_reach(&transfer->target, &place);
    if (result != NW_OK || size == 0)
        return nw_osc_result(result);
    const bool has_gaps =
        (in && !nw_ompi_is_contiguous(*in)) || (out && !nw_ompi_is_contiguous(*out));
    char *copy = has_gaps ? malloc(2 * size) : NULL;
    if (has_gaps && !copy)
        return MPI_ERR_NO_MEM;
    result = run(transfer, in, out, place, copy, size);
    free(copy);
    return nw_osc_result(result);
}
