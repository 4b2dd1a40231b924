/* What the standard forbids, and Open MPI lets through. */
#include "tests/mpi/windows/fixture.h"

TEST_CASE(attached_ranges_may_be_empty_or_overlap, EVERYONE)
{
    char *memory = own = aligned_alloc(SIZE, 2 * (size_t)SIZE);
    OK(MPI_Win_create_dynamic(MPI_INFO_NULL, comm, &window));
    check_hint("no_locks", "false");
    OK(MPI_Win_attach(window, memory, 0));
    OK(MPI_Win_attach(window, memory, SIZE / 2));
    OK(MPI_Win_attach(window, memory + 1, 0));
    OK(MPI_Win_attach(window, memory + 8, SIZE - 7));
    OK(MPI_Win_detach(window, memory));
    trade_addresses();
    OK(MPI_Win_fence(0, window));
    put_int(1, 2);
    put_int(2, INTS); /* of which only the first byte is attached */
    OK(MPI_Win_fence(0, window));
    CHECK(((int *)own)[2] == 1 && ((int *)own)[INTS] == 2);
    OK(MPI_Win_free(&window));
    free(memory);
}

static void nest_epochs(void)
{
    MPI_Group other = new_group_of_peer();
    OK(MPI_Win_complete(window));
    OK(MPI_Win_start(MPI_GROUP_EMPTY, 0, window));
    OK(MPI_Win_lock(MPI_LOCK_SHARED, peer, 0, window));
    OK(MPI_Win_lock_all(0, window));
    OK(MPI_Win_unlock_all(window));
    put_int(1, 0);
    OK(MPI_Win_unlock(peer, window));
    OK(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, peer, 0, window));
    OK(MPI_Win_unlock(peer, window));

    OK(MPI_Win_start(other, MPI_MODE_NOCHECK, window));
    OK(MPI_Win_post(other, MPI_MODE_NOCHECK, window));
    meet();
    put_int(2, 1);
    OK(MPI_Win_complete(window));
    FAILS(MPI_Win_complete(window), MPI_ERR_RMA_SYNC);
    OK(MPI_Win_wait(window));
    CHECK(((int *)own)[0] == 1 && ((int *)own)[1] == 2);
    OK(MPI_Group_free(&other));
}

TEST_CASE(locks_nest_and_an_unchecked_start_does_not_wait, EVERYONE)
{
    with_each_kind(nest_epochs);
}

static void ignore_epochs(void)
{
    MPI_Group other = new_group_of_peer();
    put_int(1, 0);
    OK(MPI_Win_flush(peer, window));
    OK(MPI_Win_flush_all(window));
    OK(MPI_Win_lock_all(0, window));
    OK(MPI_Win_post(other, 0, window));
    OK(MPI_Win_start(other, 0, window));
    OK(MPI_Win_fence(MPI_MODE_NOSUCCEED, window));
    OK(MPI_Win_complete(window));
    OK(MPI_Win_wait(window));
    for (int rank = 0; rank < ranks; rank++)
        OK(MPI_Win_unlock(rank, window));
    OK(MPI_Put(&(int){2}, 1, MPI_INT, 0, peer * SIZE + 4, 1, MPI_INT, window));
    OK(MPI_Win_fence(0, window));
    CHECK(((int *)own)[0] == 1 && ((int *)own)[1] == 2);
    OK(MPI_Group_free(&other));
}

TEST_CASE(a_shared_window_needs_no_epoch_and_is_one_range, EVERYONE)
{
    with_shared(ignore_epochs);
}

static void mismatch_sizes(void)
{
    int data[2] = {1, 2};
    MPI_Datatype two;
    OK(MPI_Type_contiguous(2, MPI_INT, &two));
    OK(MPI_Type_commit(&two));
    OK(MPI_Win_fence(0, window));
    OK(MPI_Accumulate(data, 2, MPI_INT, peer, theirs, 1, MPI_INT, MPI_SUM, window));
    OK(MPI_Compare_and_swap(data, (int[2]){0}, (int[2]){0}, two, peer, theirs + 8, window));
    const bool truncates = flavor() == MPI_WIN_FLAVOR_ALLOCATE;
    FAILS(MPI_Put(data, 2, MPI_INT, peer, theirs + 16, 1, MPI_INT, window),
          truncates ? MPI_ERR_TRUNCATE : MPI_SUCCESS);
    OK(MPI_Win_fence(0, window));
    const int *landed = own;
    CHECK(landed[0] == 1 && landed[3] == 2 && landed[5] == (truncates ? 0 : 2));
    OK(MPI_Type_free(&two));
}

TEST_CASE(sizes_may_differ_and_a_comparison_may_be_derived, EVERYONE)
{
    with_each_kind(mismatch_sizes);
}

static void stay_locked(void)
{
    OK(MPI_Win_lock_all(0, window));
    put_int(1, 0);
}

static void stay_started(void)
{
    MPI_Group other = new_group_of_peer();
    OK(MPI_Win_post(other, 0, window));
    OK(MPI_Win_start(other, 0, window));
    put_int(1, 0);
    OK(MPI_Group_free(&other));
}

TEST_CASE(a_window_can_be_freed_inside_an_epoch, EVERYONE)
{
    with_each_kind(stay_locked);
    with_each_kind(stay_started);
}
