/* The host's work goes on while a rank waits in nearwire, and nearwire's while it waits in the
 * host. In each case the sender can only join the receiver's wait once that work is done. */
#include "tests/preload/beside_host/host_window.h"
#include "tests/support/mpi_fixture.h"

enum {
    /* More than any queue holds, so that both sides must act again and again. */
    COUNT = 1 << 20,
};

static MPI_Win win;

static void reduce(void)
{
    OK(MPI_Allreduce(MPI_IN_PLACE, &(int){0}, 1, MPI_INT, MPI_SUM, comm));
}

static void pass_message(void)
{
    (is_sender ? send_now : receive_now)(comm, peer, OTHER_TAG, 8);
}

static void poll_for_message(void)
{
    while (is_receiver && !is_waiting(comm, peer, OTHER_TAG))
        continue;
    pass_message();
}

static void test_a_barrier(void)
{
    MPI_Request request;
    OK(MPI_Ibarrier(comm, &request));
    while (is_pending(&request))
        continue;
}

static void (*const our_waits[])(void) = {meet, reduce, pass_message, poll_for_message,
                                          test_a_barrier};

TEST_CASE(a_passive_target_is_updated_while_it_waits, PAIRS)
{
    win = new_host_window(0);
    for (size_t way = 0; way < NW_COUNT_OF(our_waits); way++) {
        note_case("way %zu", way);
        if (is_sender) {
            int before = -1;
            stay_away();
            OK(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, peer, 0, win));
            OK(MPI_Fetch_and_op(&(int){1}, &before, MPI_INT, peer, 0, MPI_SUM, win));
            OK(MPI_Win_unlock(peer, win));
            CHECK_EQ(before, way);
        }
        our_waits[way]();
    }
    OK(MPI_Win_free(&win));
}

TEST_CASE(an_intercommunicator_receives_while_the_rank_waits, PAIRS)
{
    MPI_Comm alone;
    MPI_Comm bridge;
    OK(MPI_Comm_split(comm, me, 0, &alone));
    OK(MPI_Intercomm_create(alone, 0, comm, peer, TAG, &bridge));
    for (size_t way = 0; way < NW_COUNT_OF(our_waits); way++) {
        note_case("way %zu", way);
        MPI_Request receive = MPI_REQUEST_NULL;
        void *data = is_sender ? new_message(TAG, LARGE) : new_blank(LARGE);
        if (is_sender) {
            stay_away();
            OK(MPI_Ssend(data, LARGE, MPI_BYTE, 0, TAG, bridge));
        } else {
            OK(MPI_Irecv(data, LARGE, MPI_BYTE, 0, TAG, bridge, &receive));
        }
        our_waits[way]();
        OK(MPI_Wait(&receive, MPI_STATUS_IGNORE));
        check_message(data, LARGE, TAG, LARGE);
    }
    OK(MPI_Comm_free(&bridge));
    OK(MPI_Comm_free(&alone));
}

static void fence(void)
{
    OK(MPI_Win_fence(0, win));
}

static void duplicate(void)
{
    MPI_Comm copy;
    OK(MPI_Comm_dup(comm, &copy));
    OK(MPI_Comm_free(&copy));
}

static void make_window(void)
{
    MPI_Win another = new_host_window(0);
    OK(MPI_Win_free(&another));
}

static void (*const host_waits[])(void) = {fence, duplicate, make_window};

/* `start` leaves `expected` in every other number of the receiver's array, if not in all. */
static void work_beside_host_waits(MPI_Request (*start)(int *numbers), int expected)
{
    int *numbers = new_zeroed(COUNT, sizeof *numbers);
    win = new_host_window(0);
    for (size_t way = 0; way < NW_COUNT_OF(host_waits); way++) {
        note_case("way %zu", way);
        for (int i = 0; i < COUNT; i++)
            numbers[i] = 1 + me;
        if (is_sender)
            stay_away();
        MPI_Request request = start(numbers);
        if (is_sender)
            OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
        host_waits[way]();
        OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
        for (int i = 0; i < COUNT; i += 2)
            CHECK_EQ(numbers[i], expected);
    }
    OK(MPI_Win_free(&win));
    free(numbers);
}

static MPI_Request start_transfer(int *numbers)
{
    MPI_Request request;
    MPI_Datatype every_other;
    OK(MPI_Type_vector(COUNT / 2, 1, 2, MPI_INT, &every_other));
    OK(MPI_Type_commit(&every_other));
    if (is_sender)
        OK(MPI_Issend(numbers, 1, every_other, peer, TAG, comm, &request));
    else
        OK(MPI_Irecv(numbers, 1, every_other, peer, TAG, comm, &request));
    OK(MPI_Type_free(&every_other));
    return request;
}

TEST_CASE(a_large_receive_goes_on_while_the_host_blocks, PAIRS)
{
    work_beside_host_waits(start_transfer, 1);
}

static MPI_Op sum;

static MPI_Request start_reduction(int *numbers)
{
    MPI_Request request;
    OK(MPI_Iallreduce(MPI_IN_PLACE, numbers, COUNT, MPI_INT, sum, comm, &request));
    return request;
}

TEST_CASE(a_reduction_goes_on_while_the_host_blocks, PAIRS)
{
    sum = MPI_SUM;
    work_beside_host_waits(start_reduction, 3);
}

// NOLINTNEXTLINE(readability-non-const-parameter): the signature is MPI's
static void add(void *in, void *inout, int *count, MPI_Datatype *type)
{
    CHECK(*type == MPI_INT);
    for (int i = 0; i < *count; i++)
        ((int *)inout)[i] += ((int *)in)[i];
}

TEST_CASE(a_user_reduction_goes_on_while_the_host_blocks, PAIRS)
{
    OK(MPI_Op_create(add, true, &sum));
    work_beside_host_waits(start_reduction, 3);
    OK(MPI_Op_free(&sum));
}
