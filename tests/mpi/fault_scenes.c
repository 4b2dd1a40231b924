/* Carries the messages of the cases in ../fault through MPI. */
#include "tests/fault/carrier.h"
#include "tests/fault/traffic.h"

#include <limits.h>
#include <mpi.h>

static MPI_Request requests[CARRIER_REQUESTS_MAX];
static int request_count;

static MPI_Datatype type_for(size_t size)
{
    return size > INT_MAX ? MPI_UINT64_T : MPI_BYTE;
}

static int count_for(size_t size)
{
    return (int)(size > INT_MAX ? size / sizeof(uint64_t) : size);
}

void carrier_join(void)
{
    MPI_Init(NULL, NULL);
}

void carrier_leave(void)
{
    MPI_Finalize();
}

int carrier_rank(void)
{
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    return rank;
}

int carrier_size(void)
{
    int size = 0;
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    return size;
}

void carrier_barrier(void)
{
    MPI_Barrier(MPI_COMM_WORLD);
}

void carrier_send(int to, int tag, const void *data, size_t size)
{
    MPI_Send(data, count_for(size), type_for(size), to, tag, MPI_COMM_WORLD);
}

size_t carrier_receive(int from, int tag, void *data, size_t capacity)
{
    MPI_Status status;
    MPI_Count size = 0;
    MPI_Recv(data, count_for(capacity), type_for(capacity), from, tag, MPI_COMM_WORLD, &status);
    MPI_Get_elements_x(&status, MPI_BYTE, &size);
    return (size_t)size;
}

void carrier_start_send(int to, int tag, const void *data, size_t size)
{
    ENSURE(request_count < CARRIER_REQUESTS_MAX);
    MPI_Isend(data, count_for(size), type_for(size), to, tag, MPI_COMM_WORLD,
              &requests[request_count++]);
}

void carrier_start_receive(int from, int tag, void *data, size_t capacity)
{
    ENSURE(request_count < CARRIER_REQUESTS_MAX);
    MPI_Irecv(data, (int)capacity, MPI_BYTE, from, tag, MPI_COMM_WORLD, &requests[request_count++]);
}

void carrier_finish_all(void)
{
    MPI_Waitall(request_count, requests, MPI_STATUSES_IGNORE);
    request_count = 0;
}
