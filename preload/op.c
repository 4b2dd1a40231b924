#include "preload/op.h"

#include "mpi/front_end.h"

#include <stdalign.h>

/* Bit `op` of a record's host_ops says that the host has been asked, and this far on, that it has
 * agreed. */
enum {
    AGREED = 16
};

inline bool nw_mpi_find_kernel(MPI_Datatype datatype, MPI_Op op, nw_reduction_t *reduction)
{
    const nw_mpi_type_t *const type = nw_handle_peek(&nw_common_types, datatype);
    const nw_type_record_t *const record = type ? type->owner : NULL;
    const unsigned number = nw_number_of_op(op);
    if (!record || !(record->own_ops & 1U << number))
        return false;
    reduction->type = record->element;
    reduction->op = (nw_op_t)number;
    return true;
}

bool nw_does_host_accept(MPI_Op op, MPI_Datatype datatype, nw_type_record_t *record)
{
    const unsigned bit = 1U << nw_number_of_op(op);
    if (record->host_ops & bit << AGREED)
        return true;
    alignas(max_align_t) char operands[2][8 * sizeof(max_align_t)] = {0};
    nw_guard(&nw_host.self_mutex);
    if (!(record->host_ops & bit) &&
        nw_pmpi.Allreduce(operands[0], operands[1], 1, datatype, op, nw_host.self) == MPI_SUCCESS)
        record->host_ops |= bit << AGREED;
    record->host_ops |= bit;
    const bool does_accept = record->host_ops & bit << AGREED;
    nw_unguard(&nw_host.self_mutex);
    return does_accept;
}

/* A predefined operation on a derived type is for the host to judge. */
NW_OUT_OF_LINE bool nw_mpi_describe_op(nw_mpi_op_t *op)
{
    nw_type_record_t *const record = op->type->owner;
    op->is_predefined = nw_number_of_op(op->handle) != NW_USERS_OP;
    int commutes = true;
    const bool is_valid =
        op->is_predefined
            ? nw_type_is_named(record) && nw_does_host_accept(op->handle, op->datatype, record)
            : op->handle != MPI_OP_NULL &&
                  nw_pmpi.Op_commutative(op->handle, &commutes) == MPI_SUCCESS;
    op->commutes = commutes;
    return is_valid;
}

/* Only a host with large counts can be given more elements than an int holds. */
void nw_mpi_apply_op(const nw_mpi_op_t *op, void *left, void *right, size_t count)
{
    if (count > INT_MAX)
        nw_pmpi.Reduce_local_c(left, right, (MPI_Count)count, op->datatype, op->handle);
    else
        nw_pmpi.Reduce_local(left, right, (int)count, op->datatype, op->handle);
}
