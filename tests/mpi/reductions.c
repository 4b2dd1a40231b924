/* Reductions in which one rank is late, or away. */
#include "tests/support/mpi_fixture.h"

#include <fenv.h>
#include <unistd.h>

static bool is_slow;

// NOLINTNEXTLINE(readability-non-const-parameter): the signature is MPI's
static void add_slowly(void *in, void *inout, int *count, MPI_Datatype *type)
{
    (void)type;
    if (is_slow)
        usleep(300000);
    is_slow = false;
    for (int i = 0; i < *count; i++)
        ((int *)inout)[i] += ((int *)in)[i];
}

/* The slow rank has yet to fetch operands that lie where the others' results are to go. */
TEST_CASE(an_operand_in_place_is_read_before_it_is_overwritten, EVERYONE)
{
    enum {
        COUNT = 65536
    };
    int *values = new_zeroed(COUNT, sizeof *values);
    MPI_Op op;
    OK(MPI_Op_create(add_slowly, true, &op));
    for (int slow_rank = 0; slow_rank < 2; slow_rank++) {
        for (int i = 0; i < COUNT; i++)
            values[i] = 1;
        is_slow = me == slow_rank;
        OK(MPI_Allreduce(MPI_IN_PLACE, values, COUNT, MPI_INT, op, comm));
        for (int i = 0; i < COUNT; i++)
            CHECK_EQ(values[i], ranks);
    }
    OK(MPI_Op_free(&op));
    free(values);
}

/* The operand arrives while only the progress thread is there to take it. */
TEST_CASE(a_sum_is_rounded_as_the_program_says, PAIRS)
{
    const double own = is_sender ? 0x1p-80 : 1;
    double sum = 0;
    MPI_Request request;
    CHECK(fesetround(FE_UPWARD) == 0);
    if (is_sender)
        usleep(20000);
    OK(MPI_Iallreduce(&own, &sum, 1, MPI_DOUBLE, MPI_SUM, comm, &request));
    if (is_receiver)
        usleep(500000);
    OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    CHECK(fesetround(FE_TONEAREST) == 0);
    CHECK(sum > 1);
}

int main(int argc, char **argv)
{
    return run_mpi_cases(argc, argv, MPI_THREAD_SINGLE);
}
