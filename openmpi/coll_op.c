/* MPI's operations in a collective: nearwire's own kernels where it has them, and otherwise Open
 * MPI's or the program's function. */
#include "openmpi/coll.h"
#include "openmpi/op.h"

#include "ompi/datatype/ompi_datatype_internal.h"

#include <stdlib.h>

enum {
    UNPACKED_AT_ONCE = 64 << 10,
    ALIGNMENT = 64,
};

static void apply_in_place(void *context, const void *left, void *right, size_t count)
{
    const nw_coll_op_t *op = context;
    const ptrdiff_t start = op->datatype->super.true_lb;
    ompi_op_reduce(op->op, nw_mpi_at((uintptr_t)left, -start), nw_mpi_at((uintptr_t)right, -start),
                   count * op->per_element, op->datatype);
}

static void apply_unpacked(void *context, const void *left, void *right, size_t count)
{
    const nw_coll_op_t *op = context;
    void *const left_place = nw_mpi_at((uintptr_t)op->unpacked, -op->gap);
    void *const right_place = nw_mpi_at((uintptr_t)left_place, (ptrdiff_t)op->half);
    count *= op->per_element;
    for (size_t done = 0; done < count; done += op->at_once) {
        const size_t part = count - done < op->at_once ? count - done : op->at_once;
        const size_t offset = done * op->datatype->super.size;
        const nw_ompi_buffer_t result = nw_ompi_buffer(right_place, part, op->datatype);
        const size_t size = nw_ompi_size(result);
        nw_mpi_unpack(nw_ompi_compiled(nw_ompi_buffer(left_place, part, op->datatype)), 0,
                      (const char *)left + offset, size);
        nw_mpi_unpack(nw_ompi_compiled(result), 0, (const char *)right + offset, size);
        ompi_op_reduce(op->op, left_place, right_place, part, op->datatype);
        nw_mpi_pack(nw_ompi_compiled(result), 0, (char *)right + offset, size);
    }
}

static void make_room_to_unpack(nw_coll_call_t *call, size_t count)
{
    nw_coll_op_t *op = &call->op;
    const opal_datatype_t *type = &op->datatype->super;
    const size_t fitting = UNPACKED_AT_ONCE / type->size;
    op->at_once = fitting < op->per_element ? op->per_element : fitting < count ? fitting : count;
    const ptrdiff_t last = (ptrdiff_t)(op->at_once - 1) * (type->ub - type->lb);
    const ptrdiff_t start = type->true_lb + (last < 0 ? last : 0);
    const ptrdiff_t end = type->true_ub + (last > 0 ? last : 0);
    op->gap = start & -ALIGNMENT;
    op->half = (size_t)((end - op->gap + ALIGNMENT - 1) & -ALIGNMENT);
    op->unpacked = malloc(2 * op->half);
    call->lacks_memory |= !op->unpacked || !nw_ompi_type(op->datatype);
}

/* A sum of complex numbers is one of their parts. */
static bool is_complex_sum(const ompi_op_t *op, const ompi_datatype_t *datatype, nw_type_t *part)
{
    if (op != MPI_SUM || !ompi_datatype_is_predefined(datatype) ||
        datatype->id >= OMPI_DATATYPE_MPI_MAX_PREDEFINED)
        return false;
    const int type = ompi_op_ddt_map[datatype->id];
    *part = type == OMPI_OP_BASE_TYPE_C_FLOAT_COMPLEX ? NW_FLOAT : NW_DOUBLE;
    return type == OMPI_OP_BASE_TYPE_C_FLOAT_COMPLEX || type == OMPI_OP_BASE_TYPE_C_DOUBLE_COMPLEX;
}

/* Open MPI hands the program's function whole arrays in these calls, and programs count on it. */
static bool gets_whole_arrays(nw_coll_kind_t kind, ompi_op_t *op)
{
    return !ompi_op_is_intrinsic(op) && kind != NW_COLL_REDUCE_SCATTER &&
           (kind != NW_COLL_ALLREDUCE || !ompi_op_is_commute(op));
}

void nw_coll_set_op(nw_coll_call_t *call, ompi_op_t *op, ompi_datatype_t *datatype, size_t count)
{
    nw_reduction_t *reduction = &call->collective.reduction;
    if (nw_mpi_reduction(datatype, op, &reduction->type, &reduction->op))
        return;
    reduction->op = NW_SUM;
    reduction->type = NW_UINT8;
    if (count == 0 || datatype->super.size == 0 || is_complex_sum(op, datatype, &reduction->type))
        return;
    const bool has_gaps = !(datatype->super.flags & OPAL_DATATYPE_FLAG_NO_GAPS);
    call->op = (nw_coll_op_t){
        .op = op,
        .datatype = datatype,
        .per_element = gets_whole_arrays(call->collective.kind, op) ? count : 1,
    };
    *reduction = (nw_reduction_t){
        .function = has_gaps ? apply_unpacked : apply_in_place,
        .context = &call->op,
        .element_size = call->op.per_element * datatype->super.size,
        .keeps_order = !ompi_op_is_commute(op),
    };
    if (has_gaps)
        make_room_to_unpack(call, count);
}
