#include "mpi/result.h"

#include <stdio.h>

void nw_mpi_print_error(void)
{
    fprintf(stderr, "nearwire: %s\n", nw_last_error());
}

int nw_mpi_error_of(nw_result_t result)
{
    switch (result) {
    case NW_OK:
    case NW_ERR_CANCELLED:
        return MPI_SUCCESS;
    case NW_ERR_TRUNCATED:
        return MPI_ERR_TRUNCATE;
    case NW_ERR_NO_MEMORY:
        return MPI_ERR_NO_MEM;
    case NW_ERR_RANGE:
        return MPI_ERR_RMA_RANGE;
    default:
        nw_mpi_print_error();
        return result == NW_ERR_ARGUMENT ? MPI_ERR_ARG : MPI_ERR_OTHER;
    }
}
