/* Communicators and intercommunicators, made, used at once and freed. */
#include "tests/support/mpi_fixture.h"

/* Every rank sends to each that it can, with its rank in the case as the tag. `owners` is that
 * rank for each member on the other side. */
static void exchange_with_all(MPI_Comm on, const int *owners, int count, int size)
{
    MPI_Request *sends = new_zeroed((size_t)count, sizeof(MPI_Request));
    void *data = new_message(me, size);
    for (int dest = 0; dest < count; dest++)
        OK(MPI_Isend(data, size, MPI_BYTE, dest, me, on, &sends[dest]));
    for (int i = 0; i < count; i++) {
        MPI_Status status;
        OK(MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, on, &status));
        CHECK(status.MPI_SOURCE >= 0 && status.MPI_SOURCE < count);
        receive_now(on, status.MPI_SOURCE, owners[status.MPI_SOURCE], size);
    }
    OK(MPI_Waitall(count, sends, MPI_STATUSES_IGNORE));
    free(data);
    free(sends);
}

static void use_and_free(MPI_Comm *made, int size)
{
    int is_inter = false;
    int count = 0;
    MPI_Group theirs;
    MPI_Group all;
    OK(MPI_Comm_test_inter(*made, &is_inter));
    OK((is_inter ? MPI_Comm_remote_group : MPI_Comm_group)(*made, &theirs));
    OK(MPI_Comm_group(comm, &all));
    OK(MPI_Group_size(theirs, &count));
    int *owners = new_zeroed((size_t)count, sizeof *owners);
    for (int rank = 0; rank < count; rank++)
        OK(MPI_Group_translate_ranks(theirs, 1, &rank, all, &owners[rank]));
    exchange_with_all(*made, owners, count, size);
    free(owners);
    OK(MPI_Group_free(&theirs));
    OK(MPI_Group_free(&all));
    OK(MPI_Comm_free(made));
}

/* Context ids come round again, and a fast rank sends before a slow one has the communicator. */
TEST_CASE(communicators_come_and_go, EVERYONE)
{
    for (int round = 0; round < (int)scaled(200, 8); round++) {
        MPI_Comm made;
        MPI_Request request;
        note_case("round %d", round);
        if (round % 4 == 0) {
            OK(MPI_Comm_dup(comm, &made));
        } else if (round % 4 == 1) {
            OK(MPI_Comm_idup(comm, &made, &request));
            OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
        } else if (round % 4 == 2) {
            OK(MPI_Comm_split(comm, (me + round / 4) % 3 == 0, -me, &made));
        } else {
            OK(MPI_Cart_create(comm, 1, &ranks, (int[]){true}, true, &made));
        }
        use_and_free(&made, kinds[round / 4 % KIND_COUNT]);
    }
}

TEST_CASE(a_group_makes_its_own, EVERYONE)
{
    MPI_Group all;
    MPI_Group ends;
    MPI_Comm made;
    OK(MPI_Comm_group(comm, &all));
    OK(MPI_Group_incl(all, 2, (int[]){ranks - 1, 0}, &ends));
    if (is_sender || is_receiver) {
        OK(MPI_Comm_create_group(comm, ends, TAG, &made));
        use_and_free(&made, LARGE);
    }
    OK(MPI_Comm_create(comm, ends, &made));
    CHECK_EQ(made != MPI_COMM_NULL, is_sender || is_receiver);
    if (made != MPI_COMM_NULL)
        use_and_free(&made, 8);
    OK(MPI_Group_free(&ends));
    OK(MPI_Group_free(&all));
}

/* Each group's ranks are reversed, and the groups are of every pair of sizes. */
TEST_CASE(intercommunicators_come_and_go, EVERYONE)
{
    for (int round = 0; round < (int)scaled(30, 3); round++) {
        const int border = 1 + round % (ranks - 1);
        const bool is_high = me >= border;
        MPI_Comm side;
        MPI_Comm made[3];
        note_case("round %d", round);
        OK(MPI_Comm_split(comm, is_high, -me, &side));
        OK(MPI_Intercomm_create(side, 0, comm, is_high ? border - 1 : ranks - 1, TAG, &made[0]));
        OK(MPI_Comm_free(&side));
        OK(MPI_Comm_dup(made[0], &made[1]));
        OK(MPI_Intercomm_merge(made[0], !is_high, &made[2]));
        int others = 0;
        OK(MPI_Allreduce(&(int){1}, &others, 1, MPI_INT, MPI_SUM, made[1]));
        CHECK_EQ(others, is_high ? border : ranks - border);
        for (int i = 0; i < 3; i++)
            use_and_free(&made[i], kinds[(round + i) % KIND_COUNT]);
    }
}

TEST_CASE(many_communicators_keep_their_messages_apart, PAIRS)
{
    const int count = (int)scaled(300, 5);
    MPI_Comm *comms = new_zeroed((size_t)count, sizeof(MPI_Comm));
    MPI_Request *requests = new_zeroed((size_t)count, sizeof(MPI_Request));
    int *numbers = new_zeroed((size_t)count, sizeof *numbers);
    for (int i = 0; i < count; i++) {
        OK(MPI_Comm_dup(comm, &comms[i]));
        OK(MPI_Irecv(&numbers[i], 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comms[i], &requests[i]));
    }
    for (int i = count; i-- > 0;)
        OK(MPI_Send(&i, 1, MPI_INT, peer, TAG, comms[i]));
    OK(MPI_Waitall(count, requests, MPI_STATUSES_IGNORE));
    for (int i = 0; i < count; i++) {
        CHECK_EQ(numbers[i], i);
        OK(MPI_Comm_free(&comms[i]));
    }
    free(numbers);
    free(requests);
    free(comms);
}

/* Each round leaves another rank out. Every seventh communicator stays, longer than its parent, and
 * would take the messages of a later one that had its context. */
TEST_CASE(a_few_communicators_stay_while_many_come_and_go, EVERYONE)
{
    enum {
        ROUNDS = 70,
        ROUNDS_OF_A_PARENT = 35
    };
    MPI_Comm parent = MPI_COMM_NULL;
    MPI_Comm kept[ROUNDS];
    MPI_Request listeners[ROUNDS];
    int count = 0;
    for (int round = 0; round < ROUNDS; round++) {
        note_case("round %d", round);
        if (round % ROUNDS_OF_A_PARENT == 0)
            OK(MPI_Comm_dup(comm, &parent));
        MPI_Comm *made = &kept[count];
        OK(MPI_Comm_split(parent, me == round % (ranks + 1) ? MPI_UNDEFINED : 0, me, made));
        if (*made != MPI_COMM_NULL && round % 7 == 0)
            OK(MPI_Irecv(NULL, 0, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, *made,
                         &listeners[count++]));
        else if (*made != MPI_COMM_NULL)
            use_and_free(made, 8);
        if ((round + 1) % ROUNDS_OF_A_PARENT == 0)
            OK(MPI_Comm_free(&parent));
    }
    for (int i = 0; i < count; i++) {
        MPI_Status status;
        OK(MPI_Cancel(&listeners[i]));
        OK(MPI_Wait(&listeners[i], &status));
        CHECK(was_cancelled(&status));
    }
    meet();
    for (int i = 0; i < count; i++)
        use_and_free(&kept[i], 8);
}

TEST_CASE(a_wildcard_never_takes_a_collectives_message, EVERYONE)
{
    MPI_Request receive;
    MPI_Status status;
    MPI_Comm made;
    int sum = 0;
    OK(MPI_Irecv(NULL, 0, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &receive));
    OK(MPI_Scan(&(int){1}, &sum, 1, MPI_INT, MPI_SUM, comm));
    CHECK_EQ(sum, me + 1);
    OK(MPI_Comm_dup(comm, &made));
    OK(MPI_Comm_free(&made));
    CHECK(is_pending(&receive));
    meet();
    send_now(comm, peer, TAG, 0);
    OK(MPI_Wait(&receive, &status));
    check_status(&status, peer, TAG, 0);
}

/* Another communicator is made meanwhile, which must not get the same context. */
TEST_CASE(operations_outlive_their_communicator, PAIRS)
{
    MPI_Comm brief;
    MPI_Request requests[2];
    MPI_Message message;
    MPI_Status statuses[2];
    void *data = new_message(TAG, LARGE);
    void *buffer = new_blank(LARGE);
    OK(MPI_Comm_dup(comm, &brief));
    OK(MPI_Isend(data, LARGE, MPI_BYTE, peer, TAG, brief, &requests[0]));
    if (is_sender)
        OK(MPI_Mprobe(peer, TAG, brief, &message, MPI_STATUS_IGNORE));
    else
        OK(MPI_Recv_init(buffer, LARGE, MPI_BYTE, peer, MPI_ANY_TAG, brief, &requests[1]));
    OK(MPI_Comm_free(&brief));
    OK(MPI_Comm_dup(comm, &brief));
    use_and_free(&brief, 8);

    if (is_sender)
        OK(MPI_Imrecv(buffer, LARGE, MPI_BYTE, &message, &requests[1]));
    else
        OK(MPI_Start(&requests[1]));
    OK(MPI_Waitall(2, requests, statuses));
    if (is_receiver)
        OK(MPI_Request_free(&requests[1]));
    check_status(&statuses[1], peer, TAG, LARGE);
    check_message(buffer, LARGE, TAG, LARGE);
    free(data);
}

int main(int argc, char **argv)
{
    return run_mpi_cases(argc, argv, MPI_THREAD_SINGLE);
}
