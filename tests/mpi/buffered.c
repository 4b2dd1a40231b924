/* Sends before their receives, which end only because Intel MPI and UCX buffer them. */
#include "tests/support/mpi_fixture.h"

static int sizes[] = {LARGE, 200000, 250000};
static const size_t size_count = sizeof sizes / sizeof *sizes;

TEST_CASE(ranks_may_send_to_each_other_first, PAIRS)
{
    for (size_t i = size_count; i-- > 0;) {
        send_now(comm, peer, TAG, sizes[i]);
        receive_now(comm, peer, TAG, sizes[i]);
    }
}

TEST_CASE(or_to_themselves, EVERYONE)
{
    for (size_t i = 0; i < size_count; i++)
        send_now(comm, me, TAG, sizes[i]);
    for (size_t i = 0; i < size_count; i++)
        receive_now(comm, me, TAG, sizes[i]);
}

TEST_CASE(a_polled_send_may_end_before_a_barrier_and_keeps_its_place, PAIRS)
{
    void *data = new_message(TAG, LARGE);
    MPI_Request send = MPI_REQUEST_NULL;
    if (is_sender)
        OK(MPI_Isend(data, LARGE, MPI_BYTE, peer, TAG, comm, &send));
    if (is_sender)
        send_now(comm, peer, TAG, 8);
    while (is_pending(&send))
        continue;
    free(data);
    meet();
    if (is_receiver) {
        receive_now(comm, peer, TAG, LARGE);
        receive_now(comm, peer, TAG, 8);
    }
}

/* It comes before the host has had any work, which would hint that the program is in MPI. The tags
 * differ because Open MPI would take the message for one of its own. */
TEST_CASE(a_send_may_end_while_its_receiver_makes_a_groups_communicator, PAIRS)
{
    MPI_Group group;
    MPI_Comm made;
    OK(MPI_Comm_group(comm, &group));
    if (is_sender)
        send_now(comm, peer, TAG, sizes[size_count - 1]);
    OK(MPI_Comm_create_group(comm, group, OTHER_TAG, &made));
    if (is_receiver)
        receive_now(comm, peer, TAG, sizes[size_count - 1]);
    OK(MPI_Comm_free(&made));
    OK(MPI_Group_free(&group));
}

#if MPI_VERSION >= 4
TEST_CASE(or_one_without_a_parent, PAIRS)
{
    MPI_Group group;
    MPI_Comm made;
    OK(MPI_Comm_group(comm, &group));
    if (is_sender)
        send_now(comm, peer, TAG, sizes[size_count - 1]);
    OK(MPI_Comm_create_from_group(group, "pair", MPI_INFO_NULL, MPI_ERRORS_RETURN, &made));
    if (is_receiver)
        receive_now(comm, peer, TAG, sizes[size_count - 1]);
    OK(MPI_Comm_free(&made));
    OK(MPI_Group_free(&group));
}
#endif

TEST_CASE(a_send_may_end_while_its_receiver_is_in_a_call_of_the_hosts, PAIRS)
{
    MPI_Win window;
    OK(MPI_Win_create(NULL, 0, 1, MPI_INFO_NULL, comm, &window));
    for (int i = 0; i < 2 && is_sender; i++)
        send_now(comm, peer, TAG, sizes[size_count - 1]);
    OK(MPI_Win_fence(0, window));
    for (int i = 0; i < 2 && is_receiver; i++)
        receive_now(comm, peer, TAG, sizes[size_count - 1]);
    OK(MPI_Win_free(&window));
}

TEST_CASE(and_so_may_those_of_all_other_ranks, EVERYONE)
{
    MPI_Win window;
    OK(MPI_Win_create(NULL, 0, 1, MPI_INFO_NULL, comm, &window));
    for (size_t i = 0; i < size_count && me > 0; i++)
        send_now(comm, 0, TAG, sizes[i]);
    OK(MPI_Win_fence(0, window));
    for (int source = 1; source < ranks && me == 0; source++)
        for (size_t i = 0; i < size_count; i++)
            receive_now(comm, source, TAG, sizes[i]);
    OK(MPI_Win_free(&window));
}

typedef enum way {
    BY_RECEIVE,
    BY_PROBE,
    BY_WAIT,
    BY_WAITALL,
    BY_TEST,
    WAY_COUNT
} way_t;

static void await_over(MPI_Comm bridge, way_t way)
{
    MPI_Request request = MPI_REQUEST_NULL;
    if (way == BY_PROBE)
        OK(MPI_Probe(0, TAG, bridge, MPI_STATUS_IGNORE));
    if (way <= BY_PROBE)
        receive_now(bridge, 0, TAG, 0);
    else
        OK(MPI_Irecv(NULL, 0, MPI_BYTE, 0, TAG, bridge, &request));
    while (way == BY_TEST && is_pending(&request))
        continue;
    if (way == BY_WAITALL)
        OK(MPI_Waitall(1, &request, MPI_STATUSES_IGNORE));
    OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
}

TEST_CASE(or_while_it_waits_on_an_intercommunicator, PAIRS)
{
    const int size = sizes[size_count - 1];
    MPI_Comm bridge;
    if (is_sender)
        send_now(comm, peer, TAG, size);
    OK(MPI_Intercomm_create(MPI_COMM_SELF, 0, comm, peer, OTHER_TAG, &bridge));
    if (is_receiver)
        receive_now(comm, peer, TAG, size);
    for (way_t way = 0; way < WAY_COUNT; way++) {
        note_case("way %d", way);
        if (is_sender) {
            send_now(comm, peer, TAG, size);
            send_now(bridge, 0, TAG, 0);
        } else {
            await_over(bridge, way);
            receive_now(comm, peer, TAG, size);
        }
    }
    OK(MPI_Comm_free(&bridge));
}

/* The suite runs this with a low limit on unexpected messages. A throttled sender's short send
 * would wait for a receiver that seems to compute. */
TEST_CASE(buffered_sends_do_not_hold_up_short_ones, PAIRS)
{
    enum {
        COUNT = 8
    };
    MPI_Win window;
    OK(MPI_Win_create(NULL, 0, 1, MPI_INFO_NULL, comm, &window));
    for (int i = 0; i < COUNT && is_sender; i++) {
        send_now(comm, peer, TAG, sizes[size_count - 1]);
        send_now(comm, peer, TAG, 8);
    }
    OK(MPI_Win_fence(0, window));
    for (int i = 0; i < COUNT && is_receiver; i++) {
        receive_now(comm, peer, TAG, sizes[size_count - 1]);
        receive_now(comm, peer, TAG, 8);
    }
    OK(MPI_Win_free(&window));
}

TEST_CASE(a_scatters_root_may_send_to_a_rank_that_has_yet_to_join, PAIRS)
{
    char *const blocks = new_message(TAG, ranks * LARGE);
    char *const own = new_blank(LARGE);
    if (is_receiver)
        receive_now(comm, peer, TAG, 8);
    OK(MPI_Scatter(blocks, LARGE, MPI_BYTE, own, LARGE, MPI_BYTE, 0, comm));
    if (is_sender)
        send_now(comm, peer, TAG, 8);
    CHECK(memcmp(own, blocks + (size_t)me * LARGE, LARGE) == 0);
    free(own);
    free(blocks);
}

TEST_CASE(a_synchronous_send_still_waits, PAIRS)
{
    void *data = new_message(TAG, LARGE);
    MPI_Request send = MPI_REQUEST_NULL;
    if (is_sender) {
        OK(MPI_Issend(data, LARGE, MPI_BYTE, peer, TAG, comm, &send));
        stay_away();
        CHECK(is_pending(&send));
    }
    meet();
    if (is_receiver)
        receive_now(comm, peer, TAG, LARGE);
    OK(MPI_Wait(&send, MPI_STATUS_IGNORE));
    free(data);
}

int main(int argc, char **argv)
{
    if (getenv("I_MPI_ROOT"))
        sizes[size_count - 1] = 1500000; /* past what it takes at once */
    return run_mpi_cases(argc, argv, MPI_THREAD_SINGLE);
}
