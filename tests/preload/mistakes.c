/* On two ranks: prints which of some mistakes this MPI reports. */
#include "tests/support/mpi_fixture.h"

#include <stdio.h>

static int leave_a_message(MPI_Comm on)
{
    MPI_Comm copy;
    OK(MPI_Comm_dup(on, &copy));
    if (me == 0)
        OK(MPI_Send(NULL, 0, MPI_BYTE, 1, TAG, copy));
    else
        OK(MPI_Probe(0, TAG, copy, MPI_STATUS_IGNORE));
    return MPI_Comm_free(&copy);
}

static int send_bytes_to_ints(MPI_Comm on, int size)
{
    int ints[8] = {0};
    if (me == 0)
        return MPI_Send(ints, size, MPI_BYTE, 1, TAG, on);
    MPI_Datatype gapped;
    OK(MPI_Type_indexed(3, (int[]){1, 2, 1}, (int[]){0, 2, 6}, MPI_INT, &gapped));
    OK(MPI_Type_commit(&gapped));
    const int error = MPI_Recv(ints, 1, gapped, 0, TAG, on, MPI_STATUS_IGNORE);
    OK(MPI_Type_free(&gapped));
    return error;
}

static int broadcast(MPI_Comm on, int sent, int expected)
{
    int ints[8] = {0};
    MPI_Request request;
    OK(MPI_Ibcast(ints, me == 0 ? sent : expected, MPI_INT, 0, on, &request));
    return MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void show(const char *what, int error)
{
    if (me == 1)
        printf("%s: %s\n", what, error == MPI_SUCCESS ? "let through" : "reported");
}

int main(void)
{
    OK(MPI_Init(NULL, NULL));
    OK(MPI_Comm_rank(MPI_COMM_WORLD, &me));
    OK(MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN));
    OK(MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN));
    show("a message left", leave_a_message(MPI_COMM_WORLD));
    show("part of a type", send_bytes_to_ints(MPI_COMM_WORLD, 2 * sizeof(int)));
    show("part of an element", send_bytes_to_ints(MPI_COMM_WORLD, sizeof(int) + 1));
    show("a whole broadcast", broadcast(MPI_COMM_WORLD, 8, 8));
    show("a short broadcast", broadcast(MPI_COMM_WORLD, 1, 8));
    OK(MPI_Finalize());
}
