/* What this rank's Open MPI has, or has been asked for, that nearwire lacks. */
#ifndef NW_OPENMPI_CAUSES_H
#define NW_OPENMPI_CAUSES_H

#include <stddef.h>

/* A set of nw_cause_t. It loads none of Open MPI's components, some of which take long to. */
unsigned nw_mpi_find_causes(void);

/* For `largest_buffered` in nw_host_t: what UCX would buffer, if Open MPI would have chosen it. */
size_t nw_mpi_find_largest_buffered(void);

#endif
