/* For the profiler of `nearwire try`: known calls of known sizes, on two ranks of any MPI. */
#include <mpi.h>
#include <stddef.h>

enum {
    ROUNDS = 10
};

static double in[16], out[16];

/* What the standard ignores is not a valid count or type here. */
static void collectives(int rank)
{
    if (rank == 0)
        MPI_Gather(MPI_IN_PLACE, -1, MPI_DATATYPE_NULL, out, 3, MPI_DOUBLE, 0, MPI_COMM_WORLD);
    else
        MPI_Gather(in, 3, MPI_DOUBLE, NULL, -1, MPI_DATATYPE_NULL, 0, MPI_COMM_WORLD);
    const int counts[] = {rank == 0 ? 1 : 3, rank == 0 ? 3 : 1};
    const int places[] = {0, 8};
    MPI_Alltoallv(in, counts, places, MPI_DOUBLE, out, counts, places, MPI_DOUBLE, MPI_COMM_WORLD);
    /* As Open MPI's Fortran bindings call it. */
    PMPI_Allreduce(in, out, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

static void put(int peer)
{
    MPI_Win window;
    MPI_Win_allocate(sizeof out, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &(void *){NULL}, &window);
    MPI_Win_fence(0, window);
    MPI_Put(in, 4, MPI_DOUBLE, peer, 0, 4, MPI_DOUBLE, window);
    MPI_Win_fence(0, window);
    MPI_Win_free(&window);
}

/* With an argument it makes no window. */
int main(int argc, char **argv)
{
    int rank = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int i = 0; i < ROUNDS; i++) {
        MPI_Request request;
        MPI_Irecv(out, 2, MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD, &request);
        MPI_Send(in, 2, MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    collectives(rank);
    if (argc == 1)
        put(1 - rank);
    return MPI_Finalize();
}
