/* Whichever call a rank polls with, the work that the MPI does for it in the background goes on. */
#include "tests/support/mpi_fixture.h"

/* A word on each rank, which is 0 until the first rank has finished its background work. */
static MPI_Win win;
static volatile int *flag;

static bool fetch_and_flush(void)
{
    int value = 0;
    OK(MPI_Fetch_and_op(NULL, &value, MPI_INT, me, 0, MPI_NO_OP, win));
    OK(MPI_Win_flush(me, win));
    return value;
}

static bool get_and_flush_locally(void)
{
    int value = 0;
    OK(MPI_Get(&value, 1, MPI_INT, me, 0, 1, MPI_INT, win));
    OK(MPI_Win_flush_local_all(win));
    return value;
}

static bool get_and_wait(void)
{
    int value = 0;
    MPI_Request request;
    OK(MPI_Rget(&value, 1, MPI_INT, me, 0, 1, MPI_INT, win, &request));
    OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    return value;
}

static bool sync_and_load(void)
{
    OK(MPI_Win_sync(win));
    return *flag;
}

static bool lock_anew(void)
{
    OK(MPI_Win_unlock_all(win));
    OK(MPI_Win_lock_all(0, win));
    return *flag;
}

static bool probe(void)
{
    CHECK(!is_waiting(comm, 0, TAG));
    return *flag;
}

static bool exchange_with_itself(void)
{
    OK(MPI_Sendrecv_replace(&(int){0}, 1, MPI_INT, me, TAG, me, TAG, comm, MPI_STATUS_IGNORE));
    return *flag;
}

static bool exchange_more_with_itself(void)
{
    static char bytes[2000];
    OK(MPI_Sendrecv_replace(bytes, sizeof bytes, MPI_CHAR, me, TAG, me, TAG, comm,
                            MPI_STATUS_IGNORE));
    return *flag;
}

static bool (*const polls[])(void) = {
    fetch_and_flush,      get_and_flush_locally,     get_and_wait, sync_and_load, lock_anew, probe,
    exchange_with_itself, exchange_more_with_itself,
};

/* The first rank comes late, so the others' work is still to do when they begin to poll. */
static void poll_beside_work(bool (*poll)(void), bool duplicates)
{
    MPI_Request work;
    MPI_Comm copy = MPI_COMM_NULL;
    *flag = 0;
    meet();
    if (is_sender)
        stay_away();
    OK(duplicates ? MPI_Comm_idup(comm, &copy, &work) : MPI_Ibarrier(comm, &work));
    while (!is_sender && !poll())
        continue;
    OK(MPI_Wait(&work, MPI_STATUS_IGNORE));
    for (int rank = 1; is_sender && rank < ranks; rank++)
        OK(MPI_Accumulate(&(int){1}, 1, MPI_INT, rank, 0, 1, MPI_INT, MPI_REPLACE, win));
    OK(MPI_Win_flush_all(win));
    if (duplicates)
        OK(MPI_Comm_free(&copy));
}

static void poll_in_every_way(void)
{
    OK(MPI_Win_lock_all(0, win));
    for (size_t i = 0; i < 2 * NW_COUNT_OF(polls); i++) {
        note_case("way %zu", i / 2);
        poll_beside_work(polls[i / 2], i % 2);
    }
    OK(MPI_Win_unlock_all(win));
    OK(MPI_Win_free(&win));
}

TEST_CASE(polling_an_allocated_window_drives_all_work, EVERYONE)
{
    OK(MPI_Win_allocate(sizeof(int), sizeof(int), MPI_INFO_NULL, comm, (void *)&flag, &win));
    poll_in_every_way();
}

TEST_CASE(polling_a_created_window_drives_all_work, EVERYONE)
{
    static int word;
    flag = &word;
    OK(MPI_Win_create(&word, sizeof word, sizeof word, MPI_INFO_NULL, comm, &win));
    poll_in_every_way();
}

TEST_CASE(testing_an_exposure_drives_all_work, PAIRS)
{
    MPI_Group all;
    MPI_Group other;
    MPI_Comm copy;
    MPI_Request work;
    OK(MPI_Comm_group(comm, &all));
    OK(MPI_Group_incl(all, 1, &peer, &other));
    OK(MPI_Win_allocate(sizeof(int), sizeof(int), MPI_INFO_NULL, comm, (void *)&flag, &win));
    OK(MPI_Comm_idup(comm, &copy, &work));
    if (is_receiver)
        OK(MPI_Win_post(other, 0, win));
    for (int done = is_sender; !done;)
        OK(MPI_Win_test(win, &done));
    OK(MPI_Wait(&work, MPI_STATUS_IGNORE));
    if (is_sender) {
        OK(MPI_Win_start(other, 0, win));
        OK(MPI_Win_complete(win));
    }
    OK(MPI_Win_free(&win));
    OK(MPI_Comm_free(&copy));
    OK(MPI_Group_free(&other));
    OK(MPI_Group_free(&all));
}

int main(int argc, char **argv)
{
    return run_mpi_cases(argc, argv, MPI_THREAD_SINGLE);
}
