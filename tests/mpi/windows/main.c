/* One-sided communication, on every kind of window. */
#include "tests/support/mpi_fixture.h"

int main(int argc, char **argv)
{
    return run_mpi_cases(argc, argv, MPI_THREAD_SINGLE);
}
