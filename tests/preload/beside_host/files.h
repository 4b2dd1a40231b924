#ifndef NW_TESTS_PRELOAD_FILES_H
#define NW_TESTS_PRELOAD_FILES_H

#include "tests/support/mpi_fixture.h"

/* A new file for the ranks of the case, which goes when they close it. */
MPI_File open_scratch_file(void);

#endif
