/* Accumulates with any datatypes. */
#include "mpi/rma_transfer.h"

#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

enum {
    LARGEST_ELEMENT = 64,
    ELEMENTS_AT_ONCE = 64,
    BLOCKS_AT_ONCE = 256,
    /* From this many blocks on, a strided run is worth an update of its own. */
    LONG_RUN = 12,
    /* A custom operation, whose `type` is the size of the pair's value. */
    REPLACE_PAIR = UINT8_MAX,
};

/* A pair is a value and an int. The gap between them is not its own. */
static void replace_pair(nw_mpi_custom_t custom, char *target, const char *operand)
{
    const size_t index = custom.unit - sizeof(int);
    memcpy(target, operand, custom.type);
    memcpy(target + index, operand + index, sizeof(int));
}

/* Pairs are replaced one at a time. */
void nw_mpi_combine(uint32_t code, void *target, const void *operand, size_t size)
{
    const nw_mpi_custom_t custom = {code};
    if (custom.op == REPLACE_PAIR) {
        replace_pair(custom, target, operand);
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
    if (element && !element->is_dense && element->size > sizeof(int))
        update =
            nw_mpi_describe_custom(REPLACE_PAIR, (uint8_t)(element->size - sizeof(int)), element);
    update.op = op;
    return update;
}

static nw_result_t update_elements(const nw_mpi_update_t *update, const nw_mpi_target_t *target,
                                   nw_mpi_elements_t elements)
{
    if (update->apply)
        return update->apply(update, target, elements);
    nw_mpi_custom_t custom = update->custom;
    custom.unit = (uint8_t)elements.unit;
    return nw_accumulate_custom(target->win, target->rank, elements.offset, elements.operand,
                                elements.result, elements.count, elements.unit, custom.code);
}

/* `packed` is NULL if the pair is only read. */
static nw_result_t update_pair(const nw_mpi_transfer_t *transfer, size_t offset, const char *packed,
                               void *earlier)
{
    const nw_mpi_target_t *const target = &transfer->target;
    const nw_mpi_type_t *const pair = transfer->update->element;
    if (!packed)
        return nw_accumulate(target->win, target->rank, offset, NULL, earlier, pair->span, NW_UINT8,
                             NW_NO_OP);
    alignas(max_align_t) char operand[LARGEST_ELEMENT] = {0};
    nw_mpi_unpack((nw_mpi_buffer_t){(uintptr_t)operand, 1, pair}, 0, packed, pair->size);
    return update_elements(transfer->update, target,
                           (nw_mpi_elements_t){offset, 1, pair->span, operand, earlier});
}

/* A pair such as MPI_SHORT_INT, which can lie in two pieces: the one with its first byte counts. */
static nw_result_t update_pairs(const nw_mpi_transfer_t *transfer, nw_win_range_t range,
                                size_t done)
{
    const nw_mpi_type_t *const pair = transfer->update->element;
    const size_t unit = pair->size;
    nw_result_t result = NW_OK;
    for (size_t at = (done + unit - 1) / unit * unit; at < done + range.size && result == NW_OK;
         at += unit) {
        char earlier[LARGEST_ELEMENT];
        result =
            update_pair(transfer, range.offset + at - done, transfer->in ? transfer->in + at : NULL,
                        transfer->out ? earlier : NULL);
        if (result == NW_OK && transfer->out)
            result = nw_win_flush_local(transfer->target.win, transfer->target.rank);
        if (result == NW_OK && transfer->out)
            nw_mpi_pack((nw_mpi_buffer_t){(uintptr_t)earlier, 1, pair}, 0, transfer->out + at,
                        unit);
    }
    return result;
}

static nw_result_t update_custom_range(const nw_mpi_transfer_t *transfer, nw_win_range_t range,
                                       size_t done)
{
    const nw_mpi_update_t *const update = transfer->update;
    if (!update->element->is_dense)
        return update_pairs(transfer, range, done);
    return update_elements(update, &transfer->target,
                           (nw_mpi_elements_t){range.offset, range.size / update->unit,
                                               update->unit,
                                               transfer->in ? transfer->in + done : NULL,
                                               transfer->out ? transfer->out + done : NULL});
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
    return element && !element->is_dense && update->custom.op != REPLACE_PAIR &&
           in->type == element && target->type == element && in->count > 1 &&
           in->count == target->count;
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

nw_result_t nw_mpi_update(const nw_mpi_update_t *update, const nw_mpi_buffer_t *in,
                          const nw_mpi_buffer_t *out, const nw_mpi_target_t *target)
{
    return in && !out && combines_arrays_of_pairs(update, in, &target->data)
               ? combine_pairs(update, *in, *target)
               : update_piecewise(update, in, out, target);
}
