#include "tests/preload/beside_host/host_window.h"

#include "tests/support/mpi_fixture.h"

MPI_Win new_host_window(int value)
{
    static _Alignas(4096) int exposed; /* or MPICH 4.0 reads beside it */
    exposed = value;
    MPI_Info info;
    MPI_Win win;
    OK(MPI_Info_create(&info));
    OK(MPI_Info_set(info, "nearwire", "false"));
    OK(MPI_Win_create(&exposed, sizeof exposed, 1, info, comm, &win));
    OK(MPI_Info_free(&info));
    return win;
}
