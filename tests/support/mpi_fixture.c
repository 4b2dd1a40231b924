#include "tests/support/mpi_fixture.h"

MPI_Comm comm;
int me;
int ranks;
int peer;
bool is_sender;
bool is_receiver;

const int kinds[KIND_COUNT] = {0, 8, 200, 4096, 30000, LARGE};

static void run_in_fixture(const test_case_t *test, rank_range_t group)
{
    OK(MPI_Comm_split(MPI_COMM_WORLD, group.size > 0 ? group.first : MPI_UNDEFINED, 0, &comm));
    if (comm == MPI_COMM_NULL)
        return;
    OK(MPI_Comm_rank(comm, &me));
    OK(MPI_Comm_size(comm, &ranks));
    CHECK_EQ(ranks, group.size);
    peer = ranks - 1 - me;
    is_sender = me == 0;
    is_receiver = peer == 0;
    test->run();
    if (test->grouping == PARTING_PAIRS)
        return;
    meet();
    CHECK(!is_waiting(comm, MPI_ANY_SOURCE, MPI_ANY_TAG));
    OK(MPI_Comm_free(&comm));
}

int run_mpi_cases(int argc, char **argv, int thread_level)
{
    int provided = 0;
    int rank = 0;
    int size = 0;
    read_case_arguments(argc, argv);
    OK(MPI_Init_thread(NULL, NULL, thread_level, &provided));
    CHECK(provided >= thread_level);
    OK(MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN));
    OK(MPI_Comm_rank(MPI_COMM_WORLD, &rank));
    OK(MPI_Comm_size(MPI_COMM_WORLD, &size));
    run_cases(rank, size, run_in_fixture);
    OK(MPI_Finalize());
    return EXIT_SUCCESS;
}

void meet(void)
{
    OK(MPI_Barrier(comm));
}

int class_of(int error)
{
    int class = MPI_SUCCESS;
    OK(MPI_Error_class(error, &class));
    return class;
}

bool is_waiting(MPI_Comm on, int source, int tag)
{
    int found = true;
    OK(MPI_Iprobe(source, tag, on, &found, MPI_STATUS_IGNORE));
    return found;
}

bool is_pending(MPI_Request *request)
{
    int done = true;
    OK(MPI_Test(request, &done, MPI_STATUS_IGNORE));
    return !done;
}

bool was_cancelled(const MPI_Status *status)
{
    int cancelled = false;
    OK(MPI_Test_cancelled(status, &cancelled));
    return cancelled;
}

void check_status(const MPI_Status *status, int source, int tag, int bytes)
{
    int count = -1;
    OK(MPI_Get_count(status, MPI_BYTE, &count));
    CHECK_EQ(status->MPI_SOURCE, source);
    CHECK_EQ(status->MPI_TAG, tag);
    CHECK_EQ(count, bytes);
    CHECK(!was_cancelled(status));
}

void *new_message(int tag, int size)
{
    return new_pattern((size_t)size, seed_of(tag, (size_t)size));
}

void check_message(void *buffer, int capacity, int tag, int size)
{
    const size_t filled = nw_min_size((size_t)size, (size_t)capacity);
    CHECK(has_pattern(buffer, filled, seed_of(tag, (size_t)size)));
    CHECK(is_blank((char *)buffer + filled, (size_t)capacity - filled));
    free(buffer);
}

void send_now(MPI_Comm on, int dest, int tag, int size)
{
    void *data = new_message(tag, size);
    OK(MPI_Send(data, size, MPI_BYTE, dest, tag, on));
    explicit_bzero(data, (size_t)size);
    free(data);
}

void receive_now(MPI_Comm on, int source, int tag, int size)
{
    MPI_Status status;
    void *buffer = new_blank((size_t)size + 1);
    OK(MPI_Recv(buffer, size + 1, MPI_BYTE, source, tag, on, &status));
    check_status(&status, source, tag, size);
    check_message(buffer, size + 1, tag, size);
}
