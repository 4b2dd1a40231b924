/* nearwire's results as MPI's error classes. */
#ifndef NW_MPI_RESULT_H
#define NW_MPI_RESULT_H

#include <mpi.h>

#include <nearwire/result.h>

/* Tells the user of nw_last_error(). */
void nw_mpi_print_error(void);

/* Prints the cause if the class does not tell it. */
__attribute__((cold)) int nw_mpi_error_of(nw_result_t result);

static inline int nw_mpi_result(nw_result_t result)
{
    return result == NW_OK ? MPI_SUCCESS : nw_mpi_error_of(result);
}

#endif
