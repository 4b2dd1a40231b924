/* A PMPI profiler, which must see each of the program's calls once, and none of nearwire's. */
#pragma GCC visibility push(default)
#include <mpi.h>

#include <stdio.h>

static int starts, exchanges, reductions;

int MPI_Init(int *argc, char ***argv)
{
    starts++;
    return PMPI_Init(argc, argv);
}

int MPI_Sendrecv(const void *sendbuf, int sendcount, MPI_Datatype sendtype, int dest, int sendtag,
                 void *recvbuf, int recvcount, MPI_Datatype recvtype, int source, int recvtag,
                 MPI_Comm comm, MPI_Status *status)
{
    exchanges++;
    return PMPI_Sendrecv(sendbuf, sendcount, sendtype, dest, sendtag, recvbuf, recvcount, recvtype,
                         source, recvtag, comm, status);
}

int MPI_Allreduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                  MPI_Comm comm)
{
    reductions++;
    return PMPI_Allreduce(sendbuf, recvbuf, count, datatype, op, comm);
}

int MPI_Finalize(void)
{
    printf("profiled %d, %d and %d calls\n", starts, exchanges, reductions);
    return PMPI_Finalize();
}
