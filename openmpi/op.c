#include "openmpi/op.h"

#include "base/compiler.h"

#include "ompi/datatype/ompi_datatype_internal.h"

typedef enum kind {
    KIND_OTHER,
    KIND_SIGNED,
    KIND_UNSIGNED,
    KIND_FLOATING,
} kind_t;

/* -1 if it has none. The map can be shorter than the list of predefined datatypes. */
static int base_type_of(const ompi_datatype_t *datatype)
{
    return ompi_datatype_is_predefined(datatype) &&
                   (size_t)datatype->id < NW_COUNT_OF(ompi_op_ddt_map)
               ? ompi_op_ddt_map[datatype->id]
               : -1;
}

/* Fortran's LOGICAL is left out, because the compiler chooses its value for true. */
static kind_t kind_of(const ompi_datatype_t *datatype)
{
    switch (base_type_of(datatype)) {
    case OMPI_OP_BASE_TYPE_INT8_T:
    case OMPI_OP_BASE_TYPE_INT16_T:
    case OMPI_OP_BASE_TYPE_INT32_T:
    case OMPI_OP_BASE_TYPE_INT64_T:
    case OMPI_OP_BASE_TYPE_LONG:
    case OMPI_OP_BASE_TYPE_INTEGER:
        return KIND_SIGNED;
    case OMPI_OP_BASE_TYPE_UINT8_T:
    case OMPI_OP_BASE_TYPE_UINT16_T:
    case OMPI_OP_BASE_TYPE_UINT32_T:
    case OMPI_OP_BASE_TYPE_UINT64_T:
    case OMPI_OP_BASE_TYPE_UNSIGNED_LONG:
    case OMPI_OP_BASE_TYPE_BOOL:
        /* Open MPI files MPI_Offset here, although it is signed. */
        return datatype->id == OMPI_DATATYPE_MPI_OFFSET ? KIND_SIGNED : KIND_UNSIGNED;
    case OMPI_OP_BASE_TYPE_FLOAT:
    case OMPI_OP_BASE_TYPE_DOUBLE:
    case OMPI_OP_BASE_TYPE_REAL:
    case OMPI_OP_BASE_TYPE_DOUBLE_PRECISION:
        return KIND_FLOATING;
    default:
        return KIND_OTHER;
    }
}

bool nw_mpi_element_type(const ompi_datatype_t *datatype, nw_type_t *type)
{
    const kind_t kind = kind_of(datatype);
    const bool is_signed = kind == KIND_SIGNED;
    switch (kind == KIND_OTHER ? 0 : datatype->super.size) {
    case sizeof(int8_t):
        *type = is_signed ? NW_INT8 : NW_UINT8;
        return true;
    case sizeof(int16_t):
        *type = is_signed ? NW_INT16 : NW_UINT16;
        return true;
    case sizeof(int32_t):
        *type = kind == KIND_FLOATING ? NW_FLOAT : is_signed ? NW_INT32 : NW_UINT32;
        return true;
    case sizeof(int64_t):
        *type = kind == KIND_FLOATING ? NW_DOUBLE : is_signed ? NW_INT64 : NW_UINT64;
        return true;
    default:
        return false;
    }
}

static bool find_op(const ompi_op_t *mpi_op, nw_op_t *op)
{
    static const nw_op_t ops[] = {
        [OMPI_OP_MAX] = NW_MAX,          [OMPI_OP_MIN] = NW_MIN,
        [OMPI_OP_SUM] = NW_SUM,          [OMPI_OP_PROD] = NW_PRODUCT,
        [OMPI_OP_LAND] = NW_LOGICAL_AND, [OMPI_OP_BAND] = NW_BITWISE_AND,
        [OMPI_OP_LOR] = NW_LOGICAL_OR,   [OMPI_OP_BOR] = NW_BITWISE_OR,
        [OMPI_OP_LXOR] = NW_LOGICAL_XOR, [OMPI_OP_BXOR] = NW_BITWISE_XOR,
    };
    if (!(mpi_op->o_flags & OMPI_OP_FLAGS_INTRINSIC) || mpi_op->op_type < OMPI_OP_MAX ||
        mpi_op->op_type > OMPI_OP_BXOR)
        return false;
    *op = ops[mpi_op->op_type];
    return true;
}

bool nw_mpi_reduction(const ompi_datatype_t *datatype, const ompi_op_t *mpi_op, nw_type_t *type,
                      nw_op_t *op)
{
    if (OPAL_LIKELY(datatype == MPI_DOUBLE && mpi_op == MPI_SUM)) { /* by far the commonest */
        *type = NW_DOUBLE;
        *op = NW_SUM;
        return true;
    }
    return nw_mpi_element_type(datatype, type) && find_op(mpi_op, op) &&
           (*type < NW_FLOAT || *op < NW_LOGICAL_AND);
}

bool nw_mpi_reduction_of_parts(const ompi_datatype_t *datatype, const ompi_op_t *mpi_op,
                               nw_type_t *type, nw_op_t *op)
{
    if (nw_mpi_reduction(datatype, mpi_op, type, op))
        return true;
    if (mpi_op != MPI_SUM)
        return false;
    const int kind = base_type_of(datatype);
    *op = NW_SUM;
    *type = kind == OMPI_OP_BASE_TYPE_C_FLOAT_COMPLEX ? NW_FLOAT : NW_DOUBLE;
    return kind == OMPI_OP_BASE_TYPE_C_FLOAT_COMPLEX || kind == OMPI_OP_BASE_TYPE_C_DOUBLE_COMPLEX;
}
