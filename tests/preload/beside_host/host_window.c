#include "tests/preload/beside_host/host_window.h"

#include "tests/support/mpi_fixture.h"

MPI_Win new_host_window(int value)
{
    static int exposed;
    exposed = value;
    MPI_Info info;
    MPI_Win win;
    OK(MPI_Info_create(&info));
    OK(MPI_Info_set(info, "nearwire", "false"));
    OK(MPI_Win_create(&exposed, sizeof exposed, 1, info, comm, &win));
    OK(MPI_Info_free(&info));
    return win;
}
