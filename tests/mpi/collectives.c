/* Blocking collectives beside messages, and on short-lived communicators. The program in reference/
 * checks each call's results. */
#include "tests/support/mpi_fixture.h"

/* The sender enters the barrier only once the receiver, which is in it, has taken the message. */
TEST_CASE(messages_keep_moving_inside_a_collective, EVERYONE)
{
    MPI_Request request = MPI_REQUEST_NULL;
    void *data = is_sender ? new_message(TAG, LARGE) : new_blank(LARGE);
    meet();
    if (is_receiver)
        OK(MPI_Irecv(data, LARGE, MPI_BYTE, 0, TAG, comm, &request));
    if (is_sender) {
        stay_away();
        OK(MPI_Ssend(data, LARGE, MPI_BYTE, peer, TAG, comm));
    }
    meet();
    OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    check_message(data, LARGE, TAG, is_sender || is_receiver ? LARGE : 0);
}

TEST_CASE(communicators_come_and_go, EVERYONE)
{
    for (int round = 0; round < 75; round++) {
        MPI_Comm made;
        int size = 0;
        OK(MPI_Comm_split(comm, (me + round) % 3 == 0, -me, &made));
        OK(MPI_Comm_size(made, &size));
        for (int term = 1; term <= 5; term++) {
            int sum = term;
            OK(MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, made));
            CHECK_EQ(sum, term * size);
        }
        OK(MPI_Comm_free(&made));
    }
}

int main(int argc, char **argv)
{
    return run_mpi_cases(argc, argv, MPI_THREAD_SINGLE);
}
