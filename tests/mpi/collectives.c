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

TEST_CASE(blocks_may_be_too_large_for_the_cache, PAIRS)
{
    enum {
        SIZE = (8 << 20) + 3
    };
    char *own = new_message(me, SIZE);
    char *all = new_blank((size_t)ranks * SIZE);
    OK(MPI_Allgather(own, SIZE, MPI_BYTE, all, SIZE, MPI_BYTE, comm));
    for (int rank = 0; rank < ranks; rank++) {
        free(own);
        own = new_message(rank, SIZE);
        CHECK(memcmp(all + (size_t)rank * SIZE, own, SIZE) == 0);
    }
    free(all);
    free(own);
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

/* Rank 0 sends only in every other call, which must not take the place of the one before. */
TEST_CASE(calls_in_which_a_rank_moves_nothing_keep_their_order, EVERYONE)
{
    enum {
        CALLS = 4,
        MOST_RANKS = 64
    };
    int size = 0;
    OK(MPI_Comm_size(comm, &size));
    CHECK_EQ(size <= MOST_RANKS, true);
    const int root = size - 1;
    const int none[MOST_RANKS] = {0};
    int counts[CALLS][MOST_RANKS] = {0};
    int sent[CALLS];
    int gathered[CALLS] = {0};
    MPI_Request requests[CALLS];
    for (int call = 0; call < CALLS; call++) {
        const int sender = call % 2 == 0 ? root : 0;
        counts[call][sender] = 1;
        sent[call] = 1 + call;
        OK(MPI_Igatherv(&sent[call], me == sender, MPI_INT, &gathered[call], counts[call], none,
                        MPI_INT, root, comm, &requests[call]));
        OK(MPI_Gatherv(sent, 0, MPI_INT, gathered, none, none, MPI_INT, root, comm));
        OK(MPI_Scatterv(sent, none, none, MPI_INT, gathered, 0, MPI_INT, root, comm));
    }
    OK(MPI_Waitall(CALLS, requests, MPI_STATUSES_IGNORE));
    for (int call = 0; call < CALLS; call++)
        CHECK_EQ(gathered[call], me == root ? 1 + call : 0);
}

/* Ranks with a predefined type and a count of 0 may take a shorter way than the last. */
TEST_CASE(empty_calls_leave_no_trace_whatever_their_types, EVERYONE)
{
    enum {
        MOST_RANKS = 64
    };
    int size = 0;
    OK(MPI_Comm_size(comm, &size));
    CHECK_EQ(size <= MOST_RANKS, true);
    MPI_Datatype vector;
    OK(MPI_Type_vector(2, 1, 2, MPI_INT, &vector));
    OK(MPI_Type_commit(&vector));
    MPI_Datatype type = me == size - 1 ? vector : MPI_INT;
    const int none[MOST_RANKS] = {0};
    int ones[MOST_RANKS];
    int places[MOST_RANKS];
    int all[MOST_RANKS];
    for (int round = 0; round < 3; round++) {
        int own = 10 * me + round;
        for (int i = 0; i < size; i++) {
            ones[i] = 1;
            places[i] = i;
        }
        OK(MPI_Allgatherv(&own, 0, type, all, none, none, MPI_INT, comm));
        OK(MPI_Allgather(&own, 0, type, all, 0, MPI_INT, comm));
        OK(MPI_Alltoall(&own, 0, type, all, 0, MPI_INT, comm));
        OK(MPI_Bcast(&own, 0, type, 0, comm));
        OK(MPI_Allgatherv(&own, 1, MPI_INT, all, ones, places, MPI_INT, comm));
        for (int i = 0; i < size; i++)
            CHECK_EQ(all[i], 10 * i + round);
    }
    OK(MPI_Type_free(&vector));
}

int main(int argc, char **argv)
{
    return run_mpi_cases(argc, argv, MPI_THREAD_SINGLE);
}
