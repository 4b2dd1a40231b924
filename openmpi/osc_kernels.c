#include "openmpi/osc_kernels.h"

#include "ompi/datatype/ompi_datatype.h"
#include "opal/class/opal_pointer_array.h"

nw_osc_kernel_t nw_osc_kernels[NW_OSC_LISTED_TYPES][NW_OSC_LISTED_OPS];

static nw_osc_kernel_t find_kernel(const ompi_datatype_t *datatype, const ompi_op_t *mpi_op)
{
    nw_type_t type = NW_UINT8;
    nw_op_t op = mpi_op == MPI_REPLACE ? NW_REPLACE : NW_NO_OP;
    uint8_t parts = 0;
    if (mpi_op == MPI_REPLACE || mpi_op == MPI_NO_OP)
        parts = nw_mpi_element_type(datatype, &type);
    else if (nw_mpi_reduction_of_parts(datatype, mpi_op, &type, &op))
        parts = nw_mpi_element_type(datatype, &(nw_type_t){0}) ? 1 : 2;
    return (nw_osc_kernel_t){parts, (uint8_t)type, (uint8_t)op};
}

void nw_osc_list_kernels(void)
{
    for (int row = 0; row < NW_OSC_LISTED_TYPES; row++) {
        const ompi_datatype_t *const datatype =
            opal_pointer_array_get_item(&ompi_datatype_f_to_c_table, row);
        for (int column = 0; datatype && column < NW_OSC_LISTED_OPS; column++) {
            const ompi_op_t *const op = opal_pointer_array_get_item(ompi_op_f_to_c_table, column);
            if (op)
                nw_osc_kernels[row][column] = find_kernel(datatype, op);
        }
    }
}
