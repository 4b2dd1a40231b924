/* A window that the preload leaves to the host. */
#ifndef NW_TESTS_PRELOAD_HOST_WINDOW_H
#define NW_TESTS_PRELOAD_HOST_WINDOW_H

#include <mpi.h>

/* Over one int of each rank of the case's communicator, which starts as `value`. */
MPI_Win new_host_window(int value);

#endif
