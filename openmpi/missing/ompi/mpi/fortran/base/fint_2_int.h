/* Open MPI's ompi/op/op.h includes this header for one macro, but does not install it. */
#ifndef OMPI_INT_2_FINT
#define OMPI_INT_2_FINT(value) ((MPI_Fint)(value))
#endif
