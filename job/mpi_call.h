/* Finds the MPI call that this thread is in, from its stack: so no call has to note its name. */
#ifndef NW_JOB_MPI_CALL_H
#define NW_JOB_MPI_CALL_H

#include "job/ps_page.h"

/* Gives the outermost, or an empty name. It may take a millisecond, so do not hold the lock. */
void nw_find_mpi_call(char name[NW_CALL_NAME_MAX]);

#endif
