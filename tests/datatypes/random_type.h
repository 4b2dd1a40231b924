/* Seeded datatypes from every constructor that the host has. */
#ifndef NW_TESTS_DATATYPES_RANDOM_TYPE_H
#define NW_TESTS_DATATYPES_RANDOM_TYPE_H

#include "tests/support/mpi_fixture.h"

/* A derived type, `depth` constructors deep and not yet committed. It may name a byte twice. */
MPI_Datatype random_type(uint64_t *state, int depth);

#endif
