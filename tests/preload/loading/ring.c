/* The least that shows who carries a job: one exchange and one reduction. With an argument, rank 1
 * receives too little, for which MPI_ERRORS_ARE_FATAL must end the job. */
#include "tests/support/mpi_fixture.h"

#include <stdio.h>

__attribute__((visibility("default"))) int main(int argc, char **argv)
{
    OK(MPI_Init(&argc, &argv));
    OK(MPI_Comm_rank(MPI_COMM_WORLD, &me));
    OK(MPI_Comm_size(MPI_COMM_WORLD, &ranks));
    const int previous = (me + ranks - 1) % ranks;
    void *data = new_message(me, LARGE);
    void *buffer = new_blank(LARGE);
    OK(MPI_Sendrecv(data, LARGE, MPI_BYTE, (me + 1) % ranks, TAG, buffer,
                    argc > 1 && me == 1 ? 1 : LARGE, MPI_BYTE, previous, TAG, MPI_COMM_WORLD,
                    MPI_STATUS_IGNORE));
    check_message(buffer, LARGE, previous, LARGE);
    free(data);

    int sum = 1;
    OK(MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD));
    if (me == 0)
        printf("a ring of %d\n", sum);
    return MPI_Finalize();
}
