/* MPI's accumulating calls. */
#include "base/compiler.h"
#include "openmpi/op.h"
#include "openmpi/osc.h"
#include "openmpi/osc_kernels.h"

#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

enum {
    LARGEST_ELEMENT = 64,
    ELEMENTS_AT_ONCE = 64,
    BLOCKS_AT_ONCE = 256,
    /* From this many blocks on, a strided run is worth an update of its own. */
    LONG_RUN = 12,
};

/* What travels as the code of a custom update. Open MPI numbers these alike in every process. */
typedef union custom {
    uint32_t code;
    struct {
        uint8_t op;
        uint8_t type; /* for MPI_REPLACE, the size of the pair's value */
        uint8_t unit;
    };
} custom_t;

typedef struct operation {
    ompi_datatype_t *element; /* NULL unless it is custom, or a pair with a gap */
    custom_t custom;
    nw_type_t type;
    nw_op_t op;
    size_t unit; /* of packed data */
} operation_t;

/* A pair is a value and an int. The gap between them is not its own. */
static void replace_pair(custom_t custom, char *target, const char *operand)
{
    const size_t index = custom.unit - sizeof(int);
    memcpy(target, operand, custom.type);
    memcpy(target + index, operand + index, sizeof(int));
}

static void apply(const ompi_op_t *op, custom_t custom, void *target, const void *operand,
                  size_t size)
{
    int count = (int)(size / custom.unit);
    op->o_func.intrinsic.fns[custom.type](nw_mpi_at((uintptr_t)operand, 0), target, &count, NULL,
                                          op->o_func.intrinsic.modules[custom.type]);
}

/* Open MPI's functions need aligned arrays. Pairs are replaced one at a time. */
void nw_osc_combine(uint32_t code, void *target, const void *operand, size_t size)
{
    const custom_t custom = {code};
    const ompi_op_t *op = opal_pointer_array_get_item(ompi_op_f_to_c_table, custom.op);
    if (op == MPI_REPLACE) {
        replace_pair(custom, target, operand);
        return;
    }
    if (((uintptr_t)target | (uintptr_t)operand) % alignof(max_align_t) == 0) {
        apply(op, custom, target, operand, size);
        return;
    }
    const size_t most = (size_t)ELEMENTS_AT_ONCE * custom.unit;
    alignas(LARGEST_ELEMENT) char in[ELEMENTS_AT_ONCE * LARGEST_ELEMENT];
    alignas(LARGEST_ELEMENT) char out[ELEMENTS_AT_ONCE * LARGEST_ELEMENT];
    for (size_t done = 0; done < size; done += most) {
        const size_t piece = size - done < most ? size - done : most;
        memcpy(in, (const char *)operand + done, piece);
        memcpy(out, (char *)target + done, piece);
        apply(op, custom, out, in, piece);
        memcpy((char *)target + done, out, piece);
    }
}

static bool has_gap(const ompi_datatype_t *element)
{
    return !(element->super.flags & OPAL_DATATYPE_FLAG_NO_GAPS);
}

/* Plain bytes will do, unless an element could then be split between two updates. */
static void describe_copy(ompi_op_t *op, ompi_datatype_t *element, operation_t *operation)
{
    operation->op = op == MPI_REPLACE ? NW_REPLACE : NW_NO_OP;
    if (!element || !has_gap(element) || element->super.size <= sizeof(int))
        return;
    operation->element = element;
    operation->unit = element->super.size;
    operation->custom.op = (uint8_t)op->o_f_to_c_index;
    operation->custom.type = (uint8_t)(element->super.size - sizeof(int));
    operation->custom.unit = (uint8_t)element->super.true_ub;
}

static int describe(ompi_op_t *op, ompi_datatype_t *datatype, operation_t *operation)
{
    *operation = (operation_t){.type = NW_UINT8, .unit = 1};
    ompi_datatype_t *element = ompi_datatype_is_predefined(datatype)
                                   ? datatype
                                   : ompi_datatype_get_single_predefined_type_from_args(datatype);
    if (op == MPI_REPLACE || op == MPI_NO_OP) {
        describe_copy(op, element, operation);
        return MPI_SUCCESS;
    }
    if (!element || element->super.size == 0 || element->id >= OMPI_DATATYPE_MAX_PREDEFINED)
        return MPI_ERR_TYPE;
    operation->unit = element->super.size;
    if (nw_mpi_reduction_of_parts(element, op, &operation->type, &operation->op))
        return MPI_SUCCESS;
    const int type = ompi_op_ddt_map[element->id];
    if (!ompi_op_is_intrinsic(op) || type < 0 || !op->o_func.intrinsic.fns[type])
        return MPI_ERR_OP;
    operation->element = element;
    operation->custom.op = (uint8_t)op->o_f_to_c_index;
    operation->custom.type = (uint8_t)type;
    operation->custom.unit = (uint8_t)element->super.true_ub;
    return MPI_SUCCESS;
}

/* `packed` is NULL if the pair is only read. */
static nw_result_t update_pair(const nw_osc_transfer_t *transfer, size_t offset, const char *packed,
                               void *earlier)
{
    const operation_t *operation = transfer->context;
    const custom_t custom = operation->custom;
    nw_win_t *win = nw_osc_win(transfer->target.window);
    const int rank = transfer->target.rank;
    if (!packed)
        return nw_accumulate(win, rank, offset, NULL, earlier, custom.unit, NW_UINT8, NW_NO_OP);
    char operand[LARGEST_ELEMENT] = {0};
    nw_mpi_unpack(nw_ompi_compiled(nw_ompi_buffer(operand, 1, operation->element)), 0, packed,
                  operation->unit);
    return nw_accumulate_custom(win, rank, offset, operand, earlier, 1, custom.unit, custom.code);
}

/* A pair such as MPI_SHORT_INT, which can lie in two pieces: the one with its first byte counts. */
static nw_result_t update_pairs(const nw_osc_transfer_t *transfer, size_t offset, size_t done,
                                size_t size)
{
    const operation_t *operation = transfer->context;
    const size_t unit = operation->unit;
    nw_win_t *win = nw_osc_win(transfer->target.window);
    const int rank = transfer->target.rank;
    nw_result_t result = NW_OK;
    for (size_t at = (done + unit - 1) / unit * unit; at < done + size && result == NW_OK;
         at += unit) {
        char earlier[LARGEST_ELEMENT];
        result = update_pair(transfer, offset + at - done, transfer->in ? transfer->in + at : NULL,
                             transfer->out ? earlier : NULL);
        if (result == NW_OK && transfer->out)
            result = nw_win_flush_local(win, rank);
        if (result == NW_OK && transfer->out)
            nw_mpi_pack(nw_ompi_compiled(nw_ompi_buffer(earlier, 1, operation->element)), 0,
                        transfer->out + at, unit);
    }
    return result;
}

static nw_result_t update_by_host(const nw_osc_transfer_t *transfer, nw_win_range_t range,
                                  size_t done)
{
    const operation_t *operation = transfer->context;
    if (has_gap(operation->element))
        return update_pairs(transfer, range.offset, done, range.size);
    return nw_accumulate_custom(
        nw_osc_win(transfer->target.window), transfer->target.rank, range.offset,
        transfer->in ? transfer->in + done : NULL, transfer->out ? transfer->out + done : NULL,
        range.size / operation->unit, operation->unit, operation->custom.code);
}

static nw_result_t update_ranges(const nw_osc_transfer_t *transfer, const nw_win_range_t *ranges,
                                 size_t count, size_t done)
{
    const operation_t *operation = transfer->context;
    if (!operation->element)
        return nw_accumulate_ranges(nw_osc_win(transfer->target.window), transfer->target.rank,
                                    ranges, count, transfer->in ? transfer->in + done : NULL,
                                    transfer->out ? transfer->out + done : NULL, operation->type,
                                    operation->op);
    nw_result_t result = NW_OK;
    for (size_t i = 0; i < count && result == NW_OK; done += ranges[i++].size)
        result = update_by_host(transfer, ranges[i], done);
    return result;
}

/* An update of a mapped target with gaps. Short blocks are fastest gathered, combined and
 * scattered, but that loses an update if the datatype names a place twice. All others go as a
 * vectored layout, which is combined in place and in order. */
typedef struct batch {
    const nw_osc_transfer_t *transfer;
    nw_result_t result;
    size_t done;
    size_t count;
    struct iovec *blocks;
} batch_t;

static void update_places(batch_t *batch, const nw_layout_t *places)
{
    const nw_osc_transfer_t *transfer = batch->transfer;
    const operation_t *operation = transfer->context;
    if (batch->result == NW_OK)
        batch->result = nw_accumulate_scattered(
            nw_osc_win(transfer->target.window), transfer->target.rank, places,
            transfer->in ? transfer->in + batch->done : NULL,
            transfer->out ? transfer->out + batch->done : NULL, operation->type, operation->op);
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
    if (run->kind == NW_LAYOUT_STRIDED && run->block < NW_OSC_SHORT_PIECE &&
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

static nw_result_t update_scattered(const nw_osc_transfer_t *transfer, nw_ompi_buffer_t mapped,
                                    size_t size)
{
    struct iovec blocks[BLOCKS_AT_ONCE];
    batch_t batch = {.transfer = transfer, .blocks = blocks};
    nw_mpi_walker_t walker;
    nw_layout_t places = nw_mpi_layout(nw_ompi_compiled(mapped), &walker);
    places.size = size;
    if (nw_mpi_is_disjoint(nw_ompi_compiled(mapped)) && nw_osc_has_short_pieces(mapped, size))
        update_places(&batch, &places);
    else
        nw_mpi_visit(nw_ompi_compiled(mapped), places.size, add_run, &batch);
    flush_batch(&batch);
    return batch.result;
}

static bool are_arrays_of_pairs(nw_ompi_buffer_t in, nw_ompi_buffer_t target,
                                const ompi_datatype_t *element)
{
    return element && has_gap(element) && in.datatype == element && target.datatype == element &&
           in.count > 1 && in.count == target.count;
}

/* Combines an array of pairs in one update, gaps and all, and leaves the last pair in `in` and
 * `target`: its padding may lie outside the window. */
static nw_result_t combine_all_but_last(nw_ompi_buffer_t *in, nw_osc_target_t *target,
                                        const operation_t *operation)
{
    custom_t custom = operation->custom;
    custom.unit = (uint8_t)operation->element->super.ub;
    const size_t count = in->count - 1;
    nw_result_t result = nw_osc_reach(target, &(void *){NULL});
    if (result == NW_OK)
        result =
            nw_accumulate_custom(nw_osc_win(target->window), target->rank, target->data.address,
                                 nw_ompi_first_byte(*in), NULL, count, custom.unit, custom.code);
    in->address += count * custom.unit;
    target->data.address += count * custom.unit;
    in->count = target->data.count = 1;
    return result;
}

NW_OUT_OF_LINE static int update_any(nw_ompi_buffer_t in, const nw_ompi_buffer_t *out,
                                     nw_osc_target_t target, ompi_op_t *op)
{
    operation_t operation = {0};
    const int result = nw_ompi_size(target.data) > 0
                           ? describe(op, target.data.datatype, &operation)
                           : MPI_SUCCESS;
    if (result != MPI_SUCCESS)
        return result;
    if ((op != MPI_NO_OP && !nw_ompi_prepare(in)) || (out && !nw_ompi_prepare(*out)) ||
        !nw_ompi_prepare(target.data) ||
        (operation.element && !nw_ompi_prepare(nw_ompi_buffer(NULL, 1, operation.element))))
        return MPI_ERR_NO_MEM;
    if (!out && op != MPI_REPLACE && are_arrays_of_pairs(in, target.data, operation.element)) {
        const nw_result_t outcome = combine_all_but_last(&in, &target, &operation);
        if (outcome != NW_OK)
            return nw_osc_result(outcome);
    }
    nw_osc_transfer_t transfer = {.target = target,
                                  .access = update_ranges,
                                  .access_all = operation.element ? NULL : update_scattered,
                                  .context = &operation,
                                  .unit = operation.unit};
    return nw_osc_transfer(&transfer, op == MPI_NO_OP ? NULL : &in, out);
}

static int update_array(nw_osc_kernel_t kernel, int count, const void *data, void *result, int rank,
                        ptrdiff_t displacement, ompi_win_t *window)
{
    return nw_osc_result(nw_accumulate(nw_osc_win(window), rank,
                                       nw_osc_offset(window, rank, displacement), data, result,
                                       (size_t)count * kernel.parts, kernel.type, kernel.op));
}

/* These two take their callers' arguments, so that the common case need not build any. */
NW_OUT_OF_LINE static int accumulate_any(const void *data, int count, ompi_datatype_t *datatype,
                                         int rank, ptrdiff_t displacement, int target_count,
                                         ompi_datatype_t *target_datatype, ompi_op_t *op,
                                         ompi_win_t *window)
{
    return update_any(nw_ompi_buffer(data, (size_t)count, datatype), NULL,
                      nw_osc_target(window, rank, displacement, target_count, target_datatype), op);
}

NW_OUT_OF_LINE static int get_accumulate_any(const void *data, int count, ompi_datatype_t *datatype,
                                             void *result, int result_count,
                                             ompi_datatype_t *result_datatype, int rank,
                                             ptrdiff_t displacement, int target_count,
                                             ompi_datatype_t *target_datatype, ompi_op_t *op,
                                             ompi_win_t *window)
{
    const nw_ompi_buffer_t out = nw_ompi_buffer(result, (size_t)result_count, result_datatype);
    return update_any(nw_ompi_buffer(data, (size_t)count, datatype), &out,
                      nw_osc_target(window, rank, displacement, target_count, target_datatype), op);
}

/* Most updates are of plain arrays, which need no walk. */
NW_FLATTEN static int accumulate(const void *data, int count, ompi_datatype_t *datatype, int rank,
                                 ptrdiff_t displacement, int target_count,
                                 ompi_datatype_t *target_datatype, ompi_op_t *op,
                                 ompi_win_t *window)
{
    const nw_osc_kernel_t kernel = nw_osc_kernel(datatype, op);
    if (NW_LIKELY(kernel.parts > 0 && count > 0 && datatype == target_datatype &&
                  count == target_count))
        return update_array(kernel, count, data, NULL, rank, displacement, window);
    return accumulate_any(data, count, datatype, rank, displacement, target_count, target_datatype,
                          op, window);
}

NW_FLATTEN static int get_accumulate(const void *data, int count, ompi_datatype_t *datatype,
                                     void *result, int result_count,
                                     ompi_datatype_t *result_datatype, int rank,
                                     ptrdiff_t displacement, int target_count,
                                     ompi_datatype_t *target_datatype, ompi_op_t *op,
                                     ompi_win_t *window)
{
    const nw_osc_kernel_t kernel = nw_osc_kernel(target_datatype, op);
    if (NW_LIKELY(kernel.parts > 0 && target_count > 0 && result_datatype == target_datatype &&
                  result_count == target_count &&
                  (op == MPI_NO_OP || (datatype == target_datatype && count == target_count))))
        return update_array(kernel, target_count, data, result, rank, displacement, window);
    return get_accumulate_any(data, count, datatype, result, result_count, result_datatype, rank,
                              displacement, target_count, target_datatype, op, window);
}

static int raccumulate(const void *data, int count, ompi_datatype_t *datatype, int rank,
                       ptrdiff_t displacement, int target_count, ompi_datatype_t *target_datatype,
                       ompi_op_t *op, ompi_win_t *window, ompi_request_t **request)
{
    *request = &ompi_request_empty;
    return accumulate(data, count, datatype, rank, displacement, target_count, target_datatype, op,
                      window);
}

static int rget_accumulate(const void *data, int count, ompi_datatype_t *datatype, void *result,
                           int result_count, ompi_datatype_t *result_datatype, int rank,
                           ptrdiff_t displacement, int target_count,
                           ompi_datatype_t *target_datatype, ompi_op_t *op, ompi_win_t *window,
                           ompi_request_t **request)
{
    return nw_osc_request(get_accumulate(data, count, datatype, result, result_count,
                                         result_datatype, rank, displacement, target_count,
                                         target_datatype, op, window),
                          window, rank, request);
}

NW_FLATTEN static int fetch_and_op(const void *data, void *result, ompi_datatype_t *datatype,
                                   int rank, ptrdiff_t displacement, ompi_op_t *op,
                                   ompi_win_t *window)
{
    const nw_osc_kernel_t kernel = nw_osc_kernel(datatype, op);
    if (NW_UNLIKELY(kernel.parts == 0))
        return get_accumulate_any(data, 1, datatype, result, 1, datatype, rank, displacement, 1,
                                  datatype, op, window);
    if (NW_UNLIKELY(kernel.parts > 1))
        return update_array(kernel, 1, data, result, rank, displacement, window);
    const size_t offset = nw_osc_offset(window, rank, displacement);
    return nw_osc_result(
        nw_fetch_and_op(nw_osc_win(window), rank, offset, data, result, kernel.type, kernel.op));
}

static int compare_and_swap(const void *desired, const void *expected, void *result,
                            ompi_datatype_t *datatype, int rank, ptrdiff_t displacement,
                            ompi_win_t *window)
{
    const nw_ompi_buffer_t target = nw_osc_target(window, rank, displacement, 1, datatype).data;
    if (!nw_ompi_is_contiguous(target) || datatype->super.true_lb != 0 ||
        nw_ompi_size(target) > NW_UNIT_MAX)
        return MPI_ERR_TYPE;
    return nw_osc_result(nw_compare_and_swap(nw_osc_win(window), rank, target.address, expected,
                                             desired, result, nw_ompi_size(target)));
}

void nw_osc_add_updates(ompi_osc_base_module_t *module)
{
    module->osc_accumulate = accumulate;
    module->osc_get_accumulate = get_accumulate;
    module->osc_raccumulate = raccumulate;
    module->osc_rget_accumulate = rget_accumulate;
    module->osc_fetch_and_op = fetch_and_op;
    module->osc_compare_and_swap = compare_and_swap;
}
