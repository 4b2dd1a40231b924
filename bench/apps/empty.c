/* An empty job: what starting and ending cost. Only a job of several ranks has an answer. */
#include <mpi.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    int rank = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 1)
        printf("answer %d\n", rank);
    return MPI_Finalize();
}
