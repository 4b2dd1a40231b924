/* Updates of a window for which nearwire has no arithmetic. The host's cannot stand in: an update
 * may run on nearwire's thread, and under its lock. */
#ifndef NW_PRELOAD_CUSTOM_UPDATE_H
#define NW_PRELOAD_CUSTOM_UPDATE_H

#include "mpi/collective.h"
#include "mpi/rma.h"

/* For a predefined operation that the host accepts on a predefined type. `op` must last until the
 * update has been issued. */
nw_mpi_update_t nw_describe_custom_update(const nw_mpi_op_t *op);

/* For MPI_LOGICAL. Returns false unless nearwire's arithmetic does as the host's. */
bool nw_describe_logical_update(const nw_mpi_op_t *op, nw_mpi_update_t *update);

#endif
