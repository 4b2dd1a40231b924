/* Fault tolerance: the last rank dies, and the others revoke the world, shrink it and go on. */
#include "tests/support/cases.h"

#include <mpi.h>

#include <mpi-ext.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
#ifdef OMPI_HAVE_MPI_EXT_FTMPI
    int rank = 0;
    int size = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == size - 1)
        raise(SIGKILL);
    /* Rank 0 waits for the dead one, and the others for rank 0. */
    CHECK(MPI_Recv(NULL, 0, MPI_INT, rank == 0 ? size - 1 : 0, 0, MPI_COMM_WORLD,
                   MPI_STATUS_IGNORE) != MPI_SUCCESS);
    MPIX_Comm_revoke(MPI_COMM_WORLD);
    MPI_Comm survivors;
    CHECK_EQ(MPIX_Comm_shrink(MPI_COMM_WORLD, &survivors), MPI_SUCCESS);
    int count = 1;
    MPI_Allreduce(MPI_IN_PLACE, &count, 1, MPI_INT, MPI_SUM, survivors);
    printf("%d survive\n", count);
    /* After a death, Open MPI 5.0.7's own MPI_Finalize hangs about one time in four. */
    fflush(stdout);
    MPI_Barrier(survivors);
    _Exit(EXIT_SUCCESS);
#endif
    MPI_Finalize();
    return EXIT_SUCCESS;
}
