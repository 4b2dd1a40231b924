/* Whether this process could hand MPI a buffer in a device's memory. In doubt these say yes. */
#ifndef NW_MPI_DEVICES_H
#define NW_MPI_DEVICES_H

#include <stdbool.h>

bool nw_mpi_has_cuda_device(void);
bool nw_mpi_has_rocm_device(void);

#endif
