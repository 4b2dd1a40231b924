/* MPI's accumulating calls. */
#include "base/compiler.h"
#include "openmpi/op.h"
#include "openmpi/osc.h"
#include "openmpi/osc_kernels.h"

/* Open MPI's own function, for an operation that nearwire lacks. */
void nw_mpi_apply_custom(nw_mpi_custom_t custom, void *target, const void *operand, size_t count)
{
    const ompi_op_t *op = opal_pointer_array_get_item(ompi_op_f_to_c_table, custom.op);
    op->o_func.intrinsic.fns[custom.type](nw_mpi_at((uintptr_t)operand, 0), target,
                                          &(int){(int)count}, NULL,
                                          op->o_func.intrinsic.modules[custom.type]);
}

static int describe_custom(ompi_op_t *op, ompi_datatype_t *element, nw_mpi_update_t *update)
{
    const int type = ompi_op_ddt_map[element->id];
    if (!ompi_op_is_intrinsic(op) || type < 0 || !op->o_func.intrinsic.fns[type])
        return MPI_ERR_OP;
    const nw_mpi_type_t *const compiled = nw_ompi_type(element);
    if (!compiled)
        return MPI_ERR_NO_MEM;
    *update = nw_mpi_describe_custom((uint8_t)op->o_f_to_c_index, (uint8_t)type, compiled);
    return MPI_SUCCESS;
}

static int describe(ompi_op_t *op, ompi_datatype_t *datatype, nw_mpi_update_t *update)
{
    ompi_datatype_t *element = ompi_datatype_is_predefined(datatype)
                                   ? datatype
                                   : ompi_datatype_get_single_predefined_type_from_args(datatype);
    if (op == MPI_REPLACE || op == MPI_NO_OP) {
        const nw_mpi_type_t *const compiled = element ? nw_ompi_type(element) : NULL;
        *update = nw_mpi_describe_copy(op == MPI_REPLACE ? NW_REPLACE : NW_NO_OP, compiled);
        return element && !compiled ? MPI_ERR_NO_MEM : MPI_SUCCESS;
    }
    if (!element || element->super.size == 0 || element->id >= OMPI_DATATYPE_MAX_PREDEFINED)
        return MPI_ERR_TYPE;
    update->unit = element->super.size;
    return nw_mpi_reduction_of_parts(element, op, &update->type, &update->op)
               ? MPI_SUCCESS
               : describe_custom(op, element, update);
}

NW_OUT_OF_LINE static int update_any(nw_ompi_buffer_t in, const nw_ompi_buffer_t *out,
                                     nw_osc_target_t target, ompi_op_t *op)
{
    nw_mpi_update_t update = {0};
    const int result =
        nw_ompi_size(target.data) > 0 ? describe(op, target.data.datatype, &update) : MPI_SUCCESS;
    if (result != MPI_SUCCESS)
        return result;
    const bool has_operand = op != MPI_NO_OP;
    if ((has_operand && !nw_ompi_prepare(in)) || (out && !nw_ompi_prepare(*out)) ||
        !nw_ompi_prepare(target.data))
        return MPI_ERR_NO_MEM;
    const nw_mpi_buffer_t operand = has_operand ? nw_ompi_compiled(in) : (nw_mpi_buffer_t){0};
    const nw_mpi_buffer_t earlier = out ? nw_ompi_compiled(*out) : (nw_mpi_buffer_t){0};
    const nw_mpi_target_t place = nw_osc_compiled(&target);
    return nw_osc_result(
        nw_mpi_update(&update, has_operand ? &operand : NULL, out ? &earlier : NULL, &place));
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
