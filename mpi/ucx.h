/* What programs that have run on Open MPI over UCX may count on. */
#ifndef NW_MPI_UCX_H
#define NW_MPI_UCX_H

#include <stdint.h>
#include <stdlib.h>

/* The largest standard send that ends without its receive. */
static inline size_t nw_mpi_largest_buffered_by_ucx(void)
{
    enum {
        BY_DEFAULT = (256 << 10) - 1
    };
    return getenv("UCX_RNDV_THRESH") ? SIZE_MAX : BY_DEFAULT;
}

#endif
