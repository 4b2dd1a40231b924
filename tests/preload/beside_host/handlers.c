/* An error goes once to the handler of its own communicator. */
#include "tests/support/mpi_fixture.h"

static struct {
    int count;
    MPI_Comm comm;
    int class;
} handled;

// NOLINTNEXTLINE(readability-non-const-parameter): the signature is MPI's
static void note_error(MPI_Comm *on, int *error, ...)
{
    handled.count++;
    handled.comm = *on;
    handled.class = class_of(*error);
}

static void handle_errors_of(MPI_Comm on)
{
    MPI_Errhandler handler;
    OK(MPI_Comm_create_errhandler(note_error, &handler));
    OK(MPI_Comm_set_errhandler(on, handler));
    OK(MPI_Errhandler_free(&handler));
}

/* Once a handler has returned, MPICH 4.3 and later report success. */
static void check_handled(int result, MPI_Comm on, int class)
{
    CHECK(result == MPI_SUCCESS || class_of(result) == class);
    CHECK_EQ(handled.count, 1);
    CHECK_EQ(handled.class, class);
    CHECK(handled.comm == on);
    handled.count = 0;
}

#define HANDLED(call, on, class) (note_case("%s", #call), check_handled(call, on, class))

TEST_CASE(a_bad_argument_goes_to_the_handler, PAIRS)
{
    int word = 0;
    MPI_Request request;
    MPI_Datatype uncommitted;
    OK(MPI_Type_vector(1, 1, 1, MPI_INT, &uncommitted));
    handle_errors_of(comm);
    HANDLED(MPI_Send(&word, 1, MPI_INT, ranks, TAG, comm), comm, MPI_ERR_RANK);
    HANDLED(MPI_Isend(&word, 1, MPI_INT, peer, -7, comm, &request), comm, MPI_ERR_TAG);
    HANDLED(MPI_Irecv(&word, -1, MPI_INT, peer, TAG, comm, &request), comm, MPI_ERR_COUNT);
    HANDLED(MPI_Send(&word, 1, MPI_DATATYPE_NULL, peer, TAG, comm), comm, MPI_ERR_TYPE);
    HANDLED(MPI_Send(&word, 1, uncommitted, peer, TAG, comm), comm, MPI_ERR_TYPE);
    HANDLED(MPI_Probe(ranks, TAG, comm, MPI_STATUS_IGNORE), comm, MPI_ERR_RANK);
    HANDLED(MPI_Bcast(&word, 1, MPI_INT, ranks, comm), comm, MPI_ERR_ROOT);
    HANDLED(MPI_Allreduce(MPI_IN_PLACE, &word, 1, MPI_INT, MPI_OP_NULL, comm), comm, MPI_ERR_OP);
    HANDLED(MPI_Allreduce(MPI_IN_PLACE, &word, 1, MPI_FLOAT, MPI_BAND, comm), comm, MPI_ERR_OP);
    OK(MPI_Type_free(&uncommitted));
}

TEST_CASE(a_duplicate_inherits_the_handler_and_a_truncation_goes_to_it, PAIRS)
{
    MPI_Comm copy;
    char buffer[8];
    handle_errors_of(comm);
    OK(MPI_Comm_dup(comm, &copy));
    if (is_sender)
        send_now(copy, peer, TAG, sizeof buffer + 1);
    else
        HANDLED(MPI_Recv(buffer, sizeof buffer, MPI_BYTE, peer, TAG, copy, MPI_STATUS_IGNORE), copy,
                MPI_ERR_TRUNCATE);
    OK(MPI_Comm_free(&copy));
}

/* In MPICH it inherits no handler, and falls back on that of MPI_COMM_WORLD. */
TEST_CASE(a_communicator_made_from_a_group_returns_its_errors, PAIRS)
{
    MPI_Group group;
    MPI_Comm made;
    OK(MPI_Comm_group(comm, &group));
    OK(MPI_Comm_create(comm, group, &made));
    if (is_sender)
        send_now(made, peer, TAG, 8);
    else
        FAILS(MPI_Recv(&(char){0}, 1, MPI_BYTE, peer, TAG, made, MPI_STATUS_IGNORE),
              MPI_ERR_TRUNCATE);
    OK(MPI_Comm_free(&made));
    OK(MPI_Group_free(&group));
}

/* Intel MPI and MPICH 4 fail the call only in the group, which holds the first rank and a stranger.
 */
TEST_CASE(a_communicator_outlasts_a_call_that_fails_on_one_rank, EVERYONE)
{
    if (ranks < 3)
        return;
    MPI_Comm pair;
    MPI_Comm made;
    MPI_Group all;
    MPI_Group bad;
    OK(MPI_Comm_split(comm, me < 2 ? 0 : MPI_UNDEFINED, me, &pair));
    if (pair == MPI_COMM_NULL)
        return;
    OK(MPI_Comm_group(comm, &all));
    OK(MPI_Group_incl(all, 2, (int[]){0, 2}, &bad));
    OK(MPI_Comm_set_errhandler(pair, MPI_ERRORS_RETURN));
    CHECK_EQ(MPI_Comm_create(pair, bad, &made) == MPI_SUCCESS, me == 1);
    OK(MPI_Comm_dup(pair, &made));
    int sum = 0;
    OK(MPI_Allreduce(&(int){me + 1}, &sum, 1, MPI_INT, MPI_SUM, made));
    CHECK_EQ(sum, 3);
    OK(MPI_Comm_free(&made));
    OK(MPI_Comm_free(&pair));
    OK(MPI_Group_free(&bad));
    OK(MPI_Group_free(&all));
}

// NOLINTNEXTLINE(readability-non-const-parameter): the signature is MPI's
static void tell_peer(MPI_Comm *on, int *error, ...)
{
    send_now(*on, peer, OTHER_TAG, class_of(*error));
}

TEST_CASE(a_handler_may_communicate, PAIRS)
{
    MPI_Errhandler handler;
    OK(MPI_Comm_create_errhandler(tell_peer, &handler));
    OK(MPI_Comm_set_errhandler(comm, handler));
    OK(MPI_Errhandler_free(&handler));
    if (is_sender) {
        send_now(comm, peer, TAG, 8);
        receive_now(comm, peer, OTHER_TAG, MPI_ERR_TRUNCATE);
    } else {
        MPI_Recv(&(char){0}, 1, MPI_BYTE, peer, TAG, comm, MPI_STATUS_IGNORE);
    }
}
