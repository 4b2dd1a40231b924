/* Requests, groups and errors. */
#include "tests/mpi/windows/fixture.h"

static void use_requests(void)
{
    MPI_Request requests[2];
    long earlier = -1;
    char *data = new_pattern(SIZE - 8, (uint64_t)me);
    OK(MPI_Win_lock_all(0, window));
    OK(MPI_Rput(data, SIZE - 8, MPI_BYTE, peer, theirs + 8, SIZE - 8, MPI_BYTE, window, requests));
    OK(MPI_Raccumulate(&(long){4}, 1, MPI_LONG, peer, theirs, 1, MPI_LONG, MPI_SUM, window,
                       &requests[1]));
    OK(MPI_Waitall(2, requests, MPI_STATUSES_IGNORE));
    memset(data, 0, SIZE - 8);
    OK(MPI_Win_flush(peer, window));
    OK(MPI_Rget(data, SIZE - 8, MPI_BYTE, peer, theirs + 8, SIZE - 8, MPI_BYTE, window, requests));
    OK(MPI_Rget_accumulate(&(long){1}, 1, MPI_LONG, &earlier, 1, MPI_LONG, peer, theirs, 1,
                           MPI_LONG, MPI_SUM, window, &requests[1]));
    while (is_pending(&requests[0]))
        continue;
    CHECK(has_pattern(data, SIZE - 8, (uint64_t)me));
    OK(MPI_Wait(&requests[1], MPI_STATUS_IGNORE));
    CHECK_EQ(earlier, 4);
    OK(MPI_Compare_and_swap(&(long){9}, &(long){5}, &earlier, MPI_LONG, peer, theirs, window));
    OK(MPI_Fetch_and_op(NULL, data, MPI_LONG, peer, theirs, MPI_NO_OP, window));
    OK(MPI_Win_unlock_all(window));
    CHECK(earlier == 5 && *(long *)data == 9);
    free(data);
}

TEST_CASE(requests_and_single_words, EVERYONE)
{
    with_each_kind(use_requests);
}

static void post_and_poll(void)
{
    MPI_Group other = new_group_of_peer();
    OK(MPI_Win_post(other, 0, window));
    OK(MPI_Win_start(other, 0, window));
    OK(MPI_Put(&(int){me + 1}, 1, MPI_INT, peer, theirs, 1, MPI_INT, window));
    OK(MPI_Win_complete(window));
    OK(MPI_Win_wait(window));
    CHECK_EQ(*(int *)own, peer + 1);
    meet();

    OK(MPI_Win_lock_all(MPI_MODE_NOCHECK, window));
    OK(MPI_Accumulate(&(int){-1}, 1, MPI_INT, peer, theirs, 1, MPI_INT, MPI_REPLACE, window));
    while (*(volatile int *)own != -1)
        OK(MPI_Win_sync(window));
    OK(MPI_Win_unlock_all(window));
    OK(MPI_Group_free(&other));
}

TEST_CASE(groups_and_polling, EVERYONE)
{
    with_each_kind(post_and_poll);
}

static void make_mistakes(void)
{
    int data[2] = {1, 1};
    MPI_Datatype with_gap;
    OK(MPI_Type_vector(2, 1, 2, MPI_SHORT, &with_gap));
    OK(MPI_Type_commit(&with_gap));
    if (flavor() != MPI_WIN_FLAVOR_ALLOCATE)
        FAILS(MPI_Put(data, 1, MPI_INT, peer, theirs, 1, MPI_INT, window), MPI_ERR_RMA_SYNC);
    FAILS(MPI_Win_unlock(peer, window), MPI_ERR_RMA_SYNC);
    FAILS(MPI_Win_wait(window), MPI_ERR_RMA_SYNC);
    OK(MPI_Win_lock(MPI_LOCK_SHARED, peer, 0, window));
    FAILS(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, peer, 0, window), MPI_ERR_RMA_SYNC);
    FAILS(MPI_Put(data, 2, MPI_INT, peer, theirs, 1, with_gap, window), MPI_ERR_TRUNCATE);
    FAILS(MPI_Compare_and_swap(data, data, (int[2]){0}, with_gap, peer, theirs, window),
          MPI_ERR_TYPE);
    OK(MPI_Type_free(&with_gap));
    const int result = MPI_Put(data, 2, MPI_INT, peer, theirs + SIZE - 4, 2, MPI_INT, window);
    FAILS(result != MPI_SUCCESS ? result : MPI_Win_flush(peer, window), MPI_ERR_RMA_RANGE);
    OK(MPI_Put(data, 0, MPI_INT, peer, theirs + SIZE, 0, MPI_INT, window));
    OK(MPI_Win_unlock(peer, window));
    meet();
    CHECK_EQ(((int *)own)[INTS - 1], 0);
}

TEST_CASE(mistakes_have_their_error_classes, EVERYONE)
{
    with_each_kind(make_mistakes);
}
