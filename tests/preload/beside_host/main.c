/* What the preload serves, beside what it leaves to the host MPI. Every case also passes on the
 * hosts alone. With THREADS set, MPI is started for many threads. Files go in $SCRATCH. */
#include "tests/support/mpi_fixture.h"

int main(int argc, char **argv)
{
    return run_mpi_cases(argc, argv, getenv("THREADS") ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE);
}
