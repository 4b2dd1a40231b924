/* Requests that fail inside MPI_Waitall. With THREADS set, MPI is started for many threads. */
#include "tests/support/mpi_fixture.h"

static int handled;

// NOLINTNEXTLINE(readability-non-const-parameter): the signature is MPI's
static void count_error(MPI_Comm *on, int *error, ...)
{
    (void)on, (void)error;
    handled++;
}

static void count_errors_of(MPI_Comm on)
{
    MPI_Errhandler handler;
    OK(MPI_Comm_create_errhandler(count_error, &handler));
    OK(MPI_Comm_set_errhandler(on, handler));
    OK(MPI_Errhandler_free(&handler));
    handled = 0;
}

static void wait_for_truncation(bool is_persistent, bool is_late)
{
    char buffer[8];
    MPI_Request request;
    MPI_Status status;
    if (is_sender) {
        if (is_late)
            stay_away();
        send_now(comm, peer, TAG, 9);
        return;
    }
    count_errors_of(comm);
    if (!is_late)
        OK(MPI_Probe(peer, TAG, comm, MPI_STATUS_IGNORE));
    OK((is_persistent ? MPI_Recv_init : MPI_Irecv)(buffer, 8, MPI_BYTE, peer, TAG, comm, &request));
    if (is_persistent)
        OK(MPI_Start(&request));
    FAILS(MPI_Waitall(1, &request, &status), MPI_ERR_IN_STATUS);
    FAILS(status.MPI_ERROR, MPI_ERR_TRUNCATE);
    CHECK_EQ(handled, 1);
    if (request != MPI_REQUEST_NULL)
        OK(MPI_Request_free(&request));
}

TEST_CASE(a_truncation_is_reported_once, PAIRS)
{
    for (int way = 0; way < 4; way++) {
        note_case("way %d", way);
        wait_for_truncation(way & 1, way & 2);
        meet();
    }
}

/* The first message is sent only once the wait has returned. */
TEST_CASE(a_failure_ends_the_wait_for_earlier_requests, PAIRS)
{
    char buffers[2][8];
    MPI_Request requests[2];
    MPI_Status statuses[2];
    if (is_sender) {
        stay_away();
        send_now(comm, peer, 1, 9);
        meet();
        send_now(comm, peer, 0, 8);
        return;
    }
    for (int tag = 0; tag < 2; tag++)
        OK(MPI_Irecv(buffers[tag], 8, MPI_BYTE, peer, tag, comm, &requests[tag]));
    FAILS(MPI_Waitall(2, requests, statuses), MPI_ERR_IN_STATUS);
    FAILS(statuses[0].MPI_ERROR, MPI_ERR_PENDING);
    FAILS(statuses[1].MPI_ERROR, MPI_ERR_TRUNCATE);
    meet();
    OK(MPI_Wait(&requests[0], &statuses[0]));
    check_status(&statuses[0], peer, 0, 8);
}

static int fail_query(void *queries, MPI_Status *status)
{
    (void)status;
    ++*(int *)queries;
    return MPI_ERR_IO;
}

static int free_nothing(void *state)
{
    (void)state;
    return MPI_SUCCESS;
}

static int cancel_nothing(void *state, int is_complete)
{
    (void)state, (void)is_complete;
    return MPI_SUCCESS;
}

TEST_CASE(a_generalized_request_that_fails_is_queried_once, PAIRS)
{
    if (is_sender) {
        stay_away();
        send_now(comm, peer, TAG, 0);
        return;
    }
    int queries = 0;
    MPI_Request requests[2];
    MPI_Status statuses[2];
    OK(MPI_Grequest_start(fail_query, free_nothing, cancel_nothing, &queries, &requests[0]));
    OK(MPI_Grequest_complete(requests[0]));
    OK(MPI_Irecv(NULL, 0, MPI_BYTE, peer, TAG, comm, &requests[1]));
    FAILS(MPI_Waitall(2, requests, statuses), MPI_ERR_IN_STATUS);
    FAILS(statuses[0].MPI_ERROR, MPI_ERR_IO);
    OK(statuses[1].MPI_ERROR);
    CHECK_EQ(queries, 1);
}

int main(int argc, char **argv)
{
    return run_mpi_cases(argc, argv, getenv("THREADS") ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE);
}
