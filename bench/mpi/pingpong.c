/* A short ping-pong in plain MPI. Prints "bytes microseconds", one way, for a few sizes. */
#include "bench/common/payload.h"
#include "bench/common/quantile.h"

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LARGEST (4 << 20)
#define BATCHES 15
#define WARM_UP_BATCHES 4

static const int sizes[] = {8, 1 << 10, 16 << 10, 128 << 10, 1 << 20, LARGEST};

/* Each rank sends on the buffer that it has just received. Returns the seconds for one way. */
static double time_batch(int rank, void *buffer, int size)
{
    const int trips = 1 + (2 << 20) / (size + 2048);
    const double start = MPI_Wtime();
    for (int trip = 0; trip < trips; trip++) {
        if (rank == 0)
            MPI_Send(buffer, size, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
        MPI_Recv(buffer, size, MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        if (rank == 1)
            MPI_Send(buffer, size, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
    }
    return (MPI_Wtime() - start) / (2 * trips);
}

static double median_seconds(int rank, void *buffer, int size)
{
    double seconds[BATCHES];
    for (int batch = 0; batch < WARM_UP_BATCHES; batch++)
        time_batch(rank, buffer, size);
    for (int batch = 0; batch < BATCHES; batch++)
        seconds[batch] = time_batch(rank, buffer, size);
    quantile_sort(seconds, BATCHES);
    return quantile_of(seconds, BATCHES, 0.5);
}

static void measure(int rank, void *buffer, int size)
{
    const size_t bytes = (size_t)size;
    memset(buffer, 0, bytes);
    if (rank == 0)
        payload_fill(buffer, bytes, bytes);
    const double seconds = median_seconds(rank, buffer, size);
    if (!payload_matches(buffer, bytes, bytes)) {
        fprintf(stderr, "mpi-pingpong: a message of %d bytes arrived damaged\n", size);
        MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    }
    if (rank == 0)
        printf("%d %.3f\n", size, seconds * 1e6);
}

int main(int argc, char **argv)
{
    static _Alignas(64) unsigned char buffer[LARGEST];
    int rank = 0;
    int ranks = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (ranks == 2) {
        for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++)
            measure(rank, buffer, sizes[i]);
    } else if (rank == 0) {
        fprintf(stderr, "mpi-pingpong: needs 2 ranks, not %d\n", ranks);
    }
    MPI_Finalize();
    return ranks == 2 ? EXIT_SUCCESS : EXIT_FAILURE;
}
