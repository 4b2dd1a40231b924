/* MPI's operations in a collective: nearwire's own kernels where it has them, and otherwise the
 * host's or the program's function. */
#include "base/compiler.h"
#include "mpi/front_end.h"

#include <stdlib.h>

enum {
    UNPACKED_AT_ONCE = 64 << 10,
    ALIGNMENT = 64,
};

static void apply_in_place(void *context, const void *left, void *right, size_t count)
{
    const nw_mpi_op_t *op = context;
    nw_mpi_apply_op(op, nw_mpi_at((uintptr_t)left, -op->type->first),
                    nw_mpi_at((uintptr_t)right, -op->type->first), count * op->per_element);
}

static void apply_unpacked(void *context, const void *left, void *right, size_t count)
{
    const nw_mpi_op_t *op = context;
    void *const left_place = nw_mpi_at((uintptr_t)op->unpacked, -op->gap);
    void *const right_place = nw_mpi_at((uintptr_t)left_place, (ptrdiff_t)op->half);
    count *= op->per_element;
    for (size_t done = 0; done < count; done += op->at_once) {
        const size_t part = count - done < op->at_once ? count - done : op->at_once;
        const size_t offset = done * op->type->size;
        const nw_mpi_buffer_t result = {(uintptr_t)right_place, part, op->type};
        const size_t size = nw_mpi_size(result);
        nw_mpi_unpack((nw_mpi_buffer_t){(uintptr_t)left_place, part, op->type}, 0,
                      (const char *)left + offset, size);
        nw_mpi_unpack(result, 0, (const char *)right + offset, size);
        nw_mpi_apply_op(op, left_place, right_place, part);
        nw_mpi_pack(result, 0, (char *)right + offset, size);
    }
}

static void make_room_to_unpack(nw_mpi_call_t *call, size_t count)
{
    nw_mpi_op_t *op = &call->op;
    const nw_mpi_type_t *type = op->type;
    const size_t fitting = UNPACKED_AT_ONCE / type->size;
    op->at_once = fitting < op->per_element ? op->per_element : fitting < count ? fitting : count;
    const ptrdiff_t last = (ptrdiff_t)(op->at_once - 1) * type->extent;
    const ptrdiff_t start = type->first + (last < 0 ? last : 0);
    const ptrdiff_t end = type->first + (ptrdiff_t)type->span + (last > 0 ? last : 0);
    op->gap = start & -ALIGNMENT;
    op->half = (size_t)((end - op->gap + ALIGNMENT - 1) & -ALIGNMENT);
    op->unpacked = malloc(2 * op->half);
    if (!op->unpacked)
        call->result = NW_ERR_NO_MEMORY;
}

/* Open MPI hands the program's function whole arrays in these calls, and programs count on it. */
static bool gets_whole_arrays(nw_coll_kind_t kind, const nw_mpi_op_t *op)
{
    return !op->is_predefined && kind != NW_COLL_REDUCE_SCATTER &&
           (kind != NW_COLL_ALLREDUCE || !op->commutes);
}

NW_OUT_OF_LINE static void set_hosts_op(nw_mpi_call_t *call, MPI_Op handle, MPI_Datatype datatype,
                                        size_t count)
{
    nw_reduction_t *reduction = &call->collective.reduction;
    reduction->op = NW_SUM;
    reduction->type = NW_UINT8;
    const nw_mpi_type_t *const type = count > 0 ? nw_mpi_type_of(datatype) : NULL;
    if (!type || type->size == 0)
        return;
    nw_mpi_op_t *op = &call->op;
    *op = (nw_mpi_op_t){.handle = handle, .datatype = datatype, .type = type};
    if (!nw_mpi_describe_op(op)) {
        call->result = NW_ERR_ARGUMENT;
        return;
    }
    op->per_element = gets_whole_arrays(call->collective.kind, op) ? count : 1;
    *reduction = (nw_reduction_t){
        .function = type->is_dense ? apply_in_place : apply_unpacked,
        .context = op,
        .element_size = op->per_element * type->size,
        .keeps_order = !op->commutes,
    };
    if (!type->is_dense)
        make_room_to_unpack(call, count);
}

void nw_mpi_set_op(nw_mpi_call_t *call, MPI_Op handle, MPI_Datatype datatype, size_t count)
{
    if (call->result == NW_OK && !nw_mpi_find_kernel(datatype, handle, &call->collective.reduction))
        set_hosts_op(call, handle, datatype, count);
}
