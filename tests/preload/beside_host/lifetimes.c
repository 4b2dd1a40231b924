/* Handles and objects that end while something still uses them. */
#include "tests/support/mpi_fixture.h"

static bool has_threads(void)
{
    int level = MPI_THREAD_SINGLE;
    OK(MPI_Query_thread(&level));
    return level == MPI_THREAD_MULTIPLE;
}

static MPI_Comm bridge;
static MPI_Request persistent;

/* The host may give the persistent request the handle that it has just freed. */
static void wait_beside_new_request(int thread)
{
    MPI_Request requests[2];
    if (thread == 0) {
        OK(MPI_Irecv(NULL, 0, MPI_BYTE, peer, TAG, comm, &requests[0]));
        OK(MPI_Irecv(NULL, 0, MPI_BYTE, 0, TAG, bridge, &requests[1]));
        OK(MPI_Send(NULL, 0, MPI_BYTE, 0, TAG, bridge));
        OK(MPI_Waitall(2, requests, MPI_STATUSES_IGNORE));
        CHECK(requests[0] == MPI_REQUEST_NULL && requests[1] == MPI_REQUEST_NULL);
        return;
    }
    stay_away();
    OK(MPI_Recv_init(NULL, 0, MPI_BYTE, peer, OTHER_TAG, comm, &persistent));
    OK(MPI_Start(&persistent));
    OK(MPI_Send(NULL, 0, MPI_BYTE, peer, TAG, comm));
}

TEST_CASE(a_wait_leaves_another_threads_request_alone, PAIRS)
{
    if (!has_threads())
        return;
    OK(MPI_Intercomm_create(MPI_COMM_SELF, 0, comm, peer, TAG, &bridge));
    run_threads(2, wait_beside_new_request);
    CHECK(is_pending(&persistent));
    meet();
    OK(MPI_Send(NULL, 0, MPI_BYTE, peer, OTHER_TAG, comm));
    OK(MPI_Wait(&persistent, MPI_STATUS_IGNORE));
    OK(MPI_Request_free(&persistent));
    OK(MPI_Comm_free(&bridge));
}

static MPI_Comm alone;

static void duplicate_often(int thread)
{
    for (int round = 0; round < 3000; round++) {
        MPI_Comm made;
        int got = -1;
        OK(MPI_Comm_dup(alone, &made));
        OK(MPI_Sendrecv(&thread, 1, MPI_INT, 0, TAG, &got, 1, MPI_INT, 0, TAG, made,
                        MPI_STATUS_IGNORE));
        CHECK_EQ(got, thread);
        OK(MPI_Comm_free(&made));
    }
}

/* MPI forbids it, but the hosts let it through. The parent is new: once MPI-IO has used
 * MPI_COMM_SELF, MPICH by itself crashes on that one. */
TEST_CASE(threads_duplicate_their_own_rank_at_once, EVERYONE)
{
    OK(MPI_Comm_split(comm, me, 0, &alone));
    if (has_threads() && me == 0)
        run_threads(4, duplicate_often);
    OK(MPI_Comm_free(&alone));
}

static int say_goodbye(MPI_Comm ending, int key, void *value, void *state)
{
    (void)key, (void)value, (void)state;
    send_now(ending, peer, TAG, 8);
    return MPI_SUCCESS;
}

/* Hosts differ in the order in which they delete attributes. */
TEST_CASE(a_callback_sends_on_the_communicator_that_is_being_freed, PAIRS)
{
    MPI_Comm copy;
    int key = MPI_KEYVAL_INVALID;
    OK(MPI_Comm_dup(comm, &copy));
    OK(MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, say_goodbye, &key, NULL));
    if (is_sender)
        OK(MPI_Comm_set_attr(copy, key, NULL));
    else
        receive_now(copy, peer, TAG, 8);
    OK(MPI_Comm_free(&copy));
    OK(MPI_Comm_free_keyval(&key));
}

enum {
    UNUSED_TAG = 32000
};

static MPI_Request listener;

static int stop_listening(MPI_Comm last, int key, void *value, void *state)
{
    (void)key, (void)value, (void)state;
    MPI_Status status;
    MPI_Request both[] = {MPI_REQUEST_NULL, listener};
    int are_done = true;
    OK(MPI_Irecv(NULL, 0, MPI_BYTE, MPI_ANY_SOURCE, UNUSED_TAG, last, &both[0]));
    OK(MPI_Testall(2, both, &are_done, MPI_STATUSES_IGNORE));
    CHECK(!are_done);
    OK(MPI_Cancel(&both[0]));
    OK(MPI_Wait(&both[0], MPI_STATUS_IGNORE));
    OK(MPI_Cancel(&listener));
    OK(MPI_Wait(&listener, &status));
    CHECK(was_cancelled(&status));
    return MPI_SUCCESS;
}

/* MPICH's MPI_Finalize deletes the attributes of MPI_COMM_WORLD too, while MPI still works. */
TEST_CASE(a_callback_of_finalize_ends_a_request, EVERYONE)
{
#ifdef OPEN_MPI
    MPI_Comm last = MPI_COMM_SELF;
#else
    MPI_Comm last = MPI_COMM_WORLD;
#endif
    int key = MPI_KEYVAL_INVALID;
    OK(MPI_Irecv(NULL, 0, MPI_BYTE, MPI_ANY_SOURCE, UNUSED_TAG, MPI_COMM_WORLD, &listener));
    OK(MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, stop_listening, &key, NULL));
    OK(MPI_Comm_set_attr(last, key, NULL));
    OK(MPI_Comm_free_keyval(&key));
}
