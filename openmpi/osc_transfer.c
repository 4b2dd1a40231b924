/* The origin's data is packed, unless it has no gaps, and the target's is taken piece by piece. */
#include "openmpi/osc.h"

#include <stdlib.h>

typedef struct cursor {
    const nw_osc_transfer_t *transfer;
    size_t done;
    nw_result_t result;
} cursor_t;

/* The gaps of a datatype need not be attached to a dynamic window. */
nw_result_t nw_osc_reach(const nw_osc_target_t *target, void **place)
{
    const opal_datatype_t *type = &target->data.datatype->super;
    nw_win_t *win = nw_osc_win(target->window);
    if (nw_ompi_size(target->data) == 0 || target->window->w_flavor == MPI_WIN_FLAVOR_DYNAMIC)
        return nw_win_reach(win, target->rank, 0, 0, place);
    const ptrdiff_t last = (ptrdiff_t)(target->data.count - 1) * (type->ub - type->lb);
    const ptrdiff_t low = type->true_lb + (last < 0 ? last : 0);
    const ptrdiff_t high = type->true_ub + (last < 0 ? 0 : last);
    const nw_result_t result = nw_win_reach(
        win, target->rank, target->data.address + (uintptr_t)low, (size_t)(high - low), place);
    if (*place)
        *place = nw_mpi_at((uintptr_t)*place, -low);
    return result;
}

static void visit(void *context, const nw_layout_t *run)
{
    cursor_t *cursor = context;
    for (nw_layout_t rest = *run; rest.size > 0 && cursor->result == NW_OK;) {
        const struct iovec block = nw_mpi_take_block(&rest);
        cursor->result = cursor->transfer->access(cursor->transfer, (uintptr_t)block.iov_base,
                                                  cursor->done, block.iov_len);
        cursor->done += block.iov_len;
    }
}

/* Counts two for any more than one. */
static void count_piece(void *count, const nw_layout_t *run)
{
    *(size_t *)count += run->kind == NW_LAYOUT_STRIDED && run->size > run->block ? 2 : 1;
}

/* Judged by the first. Below this size a piece costs more to visit than to pack and unpack. */
static bool has_short_pieces(nw_ompi_buffer_t data, size_t size)
{
    enum {
        SHORT_PIECE = 256
    };
    size_t count = 0;
    if (!nw_ompi_is_contiguous(data))
        nw_mpi_visit(nw_ompi_compiled(data), size < SHORT_PIECE ? size : SHORT_PIECE, count_piece,
                     &count);
    return count > 1;
}

static nw_result_t access_target(const nw_osc_transfer_t *transfer, void *place, size_t size)
{
    const nw_ompi_buffer_t data = transfer->target.data;
    if (place && transfer->access_all && has_short_pieces(data, size))
        return transfer->access_all(transfer, nw_ompi_buffer(place, data.count, data.datatype),
                                    size);
    cursor_t cursor = {transfer, 0, NW_OK};
    nw_mpi_visit(nw_ompi_compiled(data), size, visit, &cursor);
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
    const size_t size = in && nw_ompi_size(*in) < room ? nw_ompi_size(*in) : room;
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
