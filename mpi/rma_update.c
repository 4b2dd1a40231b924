/* Accumulates with any datatypes. */
#include "base/compiler.h"
#include "mpi/rma_transfer.h"

#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

enum {
    LARGEST_ELEMENT = 64,
    ELEMENTS_AT_ONCE = 64,
    BLOCKS_AT_ONCE = 256,
    LARGEST_PAIR = 32,
    PAIRS_AT_ONCE = 512,
    /* From this many blocks on, a strided run is worth an update of its own. */
    LONG_RUN = 12,
    /* A custom operation, whose `type` is the size of the pair's first block. */
    REPLACE_PAIR = UINT8_MAX,
};

/* A pair is a value and an index. If there is a gap between them, the index lies at its own size.
 * The gaps are not the pair's to write. */
static void replace_pairs(nw_mpi_custom_t custom, char *target, const char *operand, size_t size)
{
    for (size_t at = 0; at < size; at += custom.unit) {
        if (custom.type == sizeof(double) + sizeof(int))
            memcpy(target + at, operand + at, sizeof(double) + sizeof(int));
        else
            memcpy(target + at, operand + at, custom.type);
        if (custom.index > 0)
            memcpy(target + at + custom.index, operand + at + custom.index, custom.index);
    }
}

void nw_mpi_combine(uint32_t code, void *target, const void *operand, size_t size)
{
    const nw_mpi_custom_t custom = {code};
    if (custom.op == REPLACE_PAIR) {
        replace_pairs(custom, target, operand, size);
        return;
    }
    if (((uintptr_t)target | (uintptr_t)operand) % alignof(max_align_t) == 0) {
        nw_mpi_apply_custom(custom, target, operand, size / custom.unit);
        return;
    }
    const size_t most = (size_t)ELEMENTS_AT_ONCE * custom.unit;
    alignas(LARGEST_ELEMENT) char in[ELEMENTS_AT_ONCE * LARGEST_ELEMENT];
    alignas(LARGEST_ELEMENT) char out[ELEMENTS_AT_ONCE * LARGEST_ELEMENT];
    for (size_t done = 0; done < size; done += most) {
        const size_t piece = size - done < most ? size - done : most;
        memcpy(in, (const char *)operand + done, piece);
        memcpy(out, (char *)target + done, piece);
        nw_mpi_apply_custom(custom, out, in, piece / custom.unit);
        memcpy((char *)target + done, out, piece);
    }
}

nw_mpi_update_t nw_mpi_describe_custom(uint8_t op, uint8_t type, const nw_mpi_type_t *element)
{
    return (nw_mpi_update_t){
        .unit = element->size, .element = element, .custom = {.op = op, .type = type}};
}

/* Plain bytes will do, unless an element could then be split between two updates. */
nw_mpi_update_t nw_mpi_describe_copy(nw_op_t op, const nw_mpi_type_t *element)
{
    nw_mpi_update_t update = {.type = NW_UINT8, .unit = 1};
    if (element && !element->is_dense && element->size > 0) {
        const size_t index = element->is_one_block ? 0 : element->span / 2;
        update = nw_mpi_describe_custom(REPLACE_PAIR, (uint8_t)(element->size - index), element);
        update.custom.index = (uint8_t)index;
    }
    update.op = op;
    return update;
}

static nw_result_t update_elements(const nw_mpi_update_t *update, const nw_mpi_target_t *target,
                                   nw_mpi_elements_t elements)
{
    if (!elements.operand)
        return nw_accumulate(target->win, target->rank, elements.offset, NULL, elements.result,
                             elements.count * elements.unit, NW_UINT8, NW_NO_OP);
    if (update->apply)
        return update->apply(update, target, elements);
    nw_mpi_custom_t custom = update->custom;
    custom.unit = (uint8_t)elements.unit;
    return nw_accumulate_custom(target->win, target->rank, elements.offset, elements.operand,
                                elements.result, elements.count,
                                elements.unit |
                                    (elements.unit > update->element->size ? NW_UNIT_HAS_GAPS : 0),
                                custom.code);
}

static nw_result_t update_custom_range(const nw_mpi_transfer_t *transfer, nw_win_range_t range,
                                       size_t done)
{
    const nw_mpi_update_t *const update = transfer->update;
    return update_elements(update, &transfer->target,
                           (nw_mpi_elements_t){range.offset, range.size / update->unit,
                                               update->unit,
                                               transfer->in ? transfer->in + done : NULL,
                                               transfer->out ? transfer->out + done : NULL});
}

/* Pairs that lie as in an array, the first `at` bytes into the packed data. */
typedef struct pairs {
    size_t offset;
    size_t count;
    size_t at;
} pairs_t;

/* In one update, gaps and all, unless it is a single pair. */
static nw_result_t update_array(const nw_mpi_transfer_t *transfer, pairs_t pairs)
{
    alignas(max_align_t) char operand[PAIRS_AT_ONCE * LARGEST_PAIR];
    alignas(max_align_t) char earlier[PAIRS_AT_ONCE * LARGEST_PAIR];
    const nw_mpi_type_t *const pair = transfer->update->element;
    const size_t size = pairs.count * pair->size;
    memset(operand, 0, pairs.count * (size_t)pair->extent);
    if (transfer->in)
        nw_mpi_unpack((nw_mpi_buffer_t){(uintptr_t)operand, pairs.count, pair}, 0,
                      transfer->in + pairs.at, size);
    const nw_mpi_elements_t elements = {
        pairs.offset, pairs.count, pairs.count > 1 ? (size_t)pair->extent : pair->span,
        transfer->in ? operand : NULL, transfer->out ? earlier : NULL};
    nw_result_t result = update_elements(transfer->update, &transfer->target, elements);
    if (result == NW_OK && transfer->out)
        result = nw_win_flush_local(transfer->target.win, transfer->target.rank);
    if (result == NW_OK && transfer->out)
        nw_mpi_pack((nw_mpi_buffer_t){(uintptr_t)earlier, pairs.count, pair}, 0,
                    transfer->out + pairs.at, size);
    return result;
}

/* The padding of the last may lie outside the window, so it goes by itself. */
static nw_result_t update_run(const nw_mpi_transfer_t *transfer, pairs_t pairs)
{
    const nw_mpi_type_t *const pair = transfer->update->element;
    const size_t most = pairs.count - 1;
    const nw_result_t result =
        most > 0 ? update_array(transfer, (pairs_t){pairs.offset, most, pairs.at}) : NW_OK;
    return result != NW_OK
               ? result
               : update_array(transfer, (pairs_t){pairs.offset + most * (size_t)pair->extent, 1,
                                                  pairs.at + most * pair->size});
}

/* A pair such as MPI_SHORT_INT can lie in two ranges: the one with its first byte counts. */
static nw_result_t update_pairs(const nw_mpi_transfer_t *transfer, const nw_win_range_t *ranges,
                                size_t count, size_t done)
{
    const nw_mpi_type_t *const pair = transfer->update->element;
    nw_result_t result = NW_OK;
    pairs_t run = {0};
    size_t at = nw_round_up(done, pair->size);
    for (size_t i = 0; i < count && result == NW_OK; done += ranges[i++].size) {
        for (; at < done + ranges[i].size && result == NW_OK; at += pair->size) {
            const size_t offset = ranges[i].offset + at - done;
            if (run.count == PAIRS_AT_ONCE ||
                offset != run.offset + run.count * (size_t)pair->extent || run.count == 0) {
                result = run.count > 0 ? update_run(transfer, run) : NW_OK;
                run = (pairs_t){offset, 0, at};
            }
            run.count++;
        }
    }
    return result == NW_OK && run.count > 0 ? update_run(transfer, run) : result;
}

static nw_result_t update_ranges(const nw_mpi_transfer_t *transfer, const nw_win_range_t *ranges,
                                 size_t count, size_t done)
{
    const nw_mpi_update_t *const update = transfer->update;
    if (!update->element)
        return nw_accumulate_ranges(transfer->target.win, transfer->target.rank, ranges, count,
                                    transfer->in ? transfer->in + done : NULL,
                                    transfer->out ? transfer->out + done : NULL, update->type,
                                    update->op);
    if (!update->element->is_dense)
        return update_pairs(transfer, ranges, count, done);
    nw_result_t result = NW_OK;
    for (size_t i = 0; i < count && result == NW_OK; done += ranges[i++].size)
        result = update_custom_range(transfer, ranges[i], done);
    return result;
}

/* An update of a mapped target with gaps. Short blocks are fastest gathered, combined and
 * scattered, but that loses an update if the datatype names a place twice. All others go as a
 * vectored layout, which is combined in place and in order. */
typedef struct batch {
    const nw_mpi_transfer_t *transfer;
    nw_result_t result;
    size_t done;
    size_t count;
    struct iovec *blocks;
} batch_t;

static void update_places(batch_t *batch, const nw_layout_t *places)
{
    const nw_mpi_transfer_t *transfer = batch->transfer;
    const nw_mpi_update_t *update = transfer->update;
    if (batch->result == NW_OK)
        batch->result = nw_accumulate_scattered(transfer->target.win, transfer->target.rank, places,
                                                transfer->in ? transfer->in + batch->done : NULL,
                                                transfer->out ? transfer->out + batch->done : NULL,
                                                update->type, update->op);
    batch->done += places->size;
}

static void flush_batch(batch_t *batch)
{
    if (batch->count == 0)
        return;
    const nw_layout_t places = nw_layout_vectored(batch->blocks, batch->count);
    update_places(batch, &places);
    batch->count = 0;
}

static void add_run(void *context, const nw_layout_t *run)
{
    batch_t *batch = context;
    if (run->kind == NW_LAYOUT_STRIDED && run->block < NW_MPI_SHORT_PIECE &&
        run->size >= LONG_RUN * run->block && (size_t)labs(run->stride) >= run->block) {
        flush_batch(batch);
        update_places(batch, run);
        return;
    }
    for (nw_layout_t rest = *run; rest.size > 0;) {
        batch->blocks[batch->count++] = nw_mpi_take_block(&rest);
        if (batch->count == BLOCKS_AT_ONCE)
            flush_batch(batch);
    }
}

static nw_result_t update_scattered(const nw_mpi_transfer_t *transfer, nw_mpi_buffer_t mapped,
                                    size_t size)
{
    struct iovec blocks[BLOCKS_AT_ONCE];
    batch_t batch = {.transfer = transfer, .blocks = blocks};
    nw_mpi_walker_t walker;
    nw_layout_t places = nw_mpi_layout(mapped, &walker);
    places.size = size;
    if (nw_mpi_is_disjoint(mapped) && nw_mpi_has_short_pieces(mapped, size))
        update_places(&batch, &places);
    else
        nw_mpi_visit(mapped, places.size, add_run, &batch);
    flush_batch(&batch);
    return batch.result;
}

static bool combines_arrays_of_pairs(const nw_mpi_update_t *update, const nw_mpi_buffer_t *in,
                                     const nw_mpi_buffer_t *target)
{
    const nw_mpi_type_t *const element = update->element;
    return element && !element->is_dense && in->type == element && target->type == element &&
           in->count > 1 && in->count == target->count;
}

static nw_result_t update_piecewise(const nw_mpi_update_t *update, const nw_mpi_buffer_t *in,
                                    const nw_mpi_buffer_t *out, const nw_mpi_target_t *target)
{
    nw_mpi_transfer_t transfer = {.target = *target,
                                  .access = update_ranges,
                                  .access_all = update->element ? NULL : update_scattered,
                                  .update = update};
    return nw_mpi_transfer(&transfer, in, out);
}

/* In one update, gaps and all, but for the last pair: its padding may lie outside the window. */
static nw_result_t combine_pairs(const nw_mpi_update_t *update, nw_mpi_buffer_t in,
                                 nw_mpi_target_t target)
{
    const nw_mpi_elements_t most = {target.data.address, in.count - 1, (size_t)in.type->extent,
                                    nw_mpi_first_byte(in), NULL};
    nw_result_t result = nw_mpi_reach(&target, &(void *){NULL});
    if (result == NW_OK)
        result = update_elements(update, &target, most);
    in.address += most.count * most.unit;
    target.data.address += most.count * most.unit;
    in.count = target.data.count = 1;
    return result == NW_OK ? update_piecewise(update, &in, NULL, &target) : result;
}

/* Hosts fetch all of the target, even where the operand is shorter. */
nw_result_t nw_mpi_update(const nw_mpi_update_t *update, const nw_mpi_buffer_t *in,
                          const nw_mpi_buffer_t *out, const nw_mpi_target_t *target)
{
    if (in && !out && combines_arrays_of_pairs(update, in, &target->data))
        return combine_pairs(update, *in, *target);
    const nw_mpi_update_t reading = nw_mpi_describe_copy(NW_NO_OP, update->element);
    const bool is_short = in && out && nw_mpi_size(*in) < nw_mpi_size(target->data) &&
                          nw_mpi_size(target->data) <= nw_mpi_size(*out);
    const nw_result_t result = is_short ? update_piecewise(&reading, NULL, out, target) : NW_OK;
    return result == NW_OK ? update_piecewise(update, in, out, target) : result;
}
