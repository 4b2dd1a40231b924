/* The calls of MPI 4, where the host has them. Each is matched with an older call where it can be,
 * which fails if only one of the two is served. */
#include "tests/support/mpi_fixture.h"

#if MPI_VERSION >= 4
TEST_CASE(large_count_messages_match_plain_ones, PAIRS)
{
    MPI_Request request;
    MPI_Message message;
    MPI_Status status;
    void *data = new_message(TAG, LARGE);
    for (int way = 0; is_sender && way < 4; way++) {
        if (way < 2)
            OK((way ? MPI_Send_c : MPI_Ssend_c)(data, LARGE, MPI_BYTE, peer, TAG, comm));
        else
            OK(MPI_Isend_c(data, LARGE, MPI_BYTE, peer, TAG, comm, &request) ||
               MPI_Wait(&request, MPI_STATUS_IGNORE));
    }
    free(data);
    if (is_sender)
        return;
    receive_now(comm, peer, TAG, LARGE);
    for (int way = 0; way < 3; way++) {
        void *buffer = new_blank(LARGE);
        if (way == 0)
            OK(MPI_Recv_c(buffer, LARGE, MPI_BYTE, peer, TAG, comm, &status));
        else if (way == 1)
            OK(MPI_Irecv_c(buffer, LARGE, MPI_BYTE, peer, TAG, comm, &request) ||
               MPI_Wait(&request, &status));
        else
            OK(MPI_Mprobe(peer, TAG, comm, &message, &status) ||
               MPI_Mrecv_c(buffer, LARGE, MPI_BYTE, &message, &status));
        check_status(&status, peer, TAG, LARGE);
        check_message(buffer, LARGE, TAG, LARGE);
    }
}

TEST_CASE(large_count_collectives_match_plain_ones, PAIRS)
{
    int sum = 1 + me;
    int all[3] = {-1, -1, -1};
    if (is_sender) {
        OK(MPI_Allreduce_c(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, comm));
        OK(MPI_Allgatherv_c(&me, 1, MPI_INT, all, (MPI_Count[]){1, 1}, (MPI_Aint[]){2, 0}, MPI_INT,
                            comm));
    } else {
        OK(MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, comm));
        OK(MPI_Allgatherv(&me, 1, MPI_INT, all, (int[]){1, 1}, (int[]){2, 0}, MPI_INT, comm));
    }
    CHECK(sum == 3 && all[0] == 1 && all[1] == -1 && all[2] == 0);
}

// NOLINTNEXTLINE(readability-non-const-parameter): the signature is MPI's
static void add(void *in, void *inout, MPI_Count *count, MPI_Datatype *type)
{
    CHECK(*type == MPI_INT && *count == 1);
    *(int *)inout += *(int *)in;
}

TEST_CASE(types_and_operations_may_have_large_counts, PAIRS)
{
    MPI_Datatype ends;
    MPI_Op op;
    int numbers[3] = {1 + me, 1 + me, 1 + me};
    OK(MPI_Type_vector_c(2, 1, 2, MPI_INT, &ends));
    OK(MPI_Type_commit(&ends));
    OK(MPI_Op_create_c(add, true, &op));
    OK(MPI_Bcast_c(numbers, 1, ends, 1, comm));
    OK(MPI_Allreduce(MPI_IN_PLACE, &numbers[1], 1, MPI_INT, op, comm));
    CHECK(numbers[0] == 2 && numbers[1] == 3 && numbers[2] == 2);
    OK(MPI_Op_free(&op));
    OK(MPI_Type_free(&ends));
}
#endif

#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
TEST_CASE(isendrecv_matches_a_receive_and_a_send, PAIRS)
{
    for (int i = 0; i < 2 * KIND_COUNT; i++) {
        const int size = kinds[i / 2];
        if (is_receiver) {
            receive_now(comm, peer, TAG, size);
            send_now(comm, peer, OTHER_TAG, size);
            continue;
        }
        MPI_Request request;
        void *data = new_message(TAG, size);
        void *buffer = i % 2 ? data : new_blank((size_t)size);
        if (buffer == data)
            OK(MPI_Isendrecv_replace(data, size, MPI_BYTE, peer, TAG, peer, OTHER_TAG, comm,
                                     &request));
        else
            OK(MPI_Isendrecv(data, size, MPI_BYTE, peer, TAG, buffer, size, MPI_BYTE, peer,
                             OTHER_TAG, comm, &request));
        OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
        if (buffer != data)
            free(data);
        check_message(buffer, size, OTHER_TAG, size);
    }
}

TEST_CASE(isendrecv_cannot_be_cancelled, PAIRS)
{
    int value = me;
    MPI_Request request;
    OK(MPI_Isendrecv_replace(&value, 1, MPI_INT, peer, TAG, peer, TAG, comm, &request));
    FAILS(MPI_Cancel(&request), MPI_ERR_REQUEST);
    OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    CHECK_EQ(value, peer);
}

TEST_CASE(persistent_collectives_start_beside_persistent_messages, PAIRS)
{
    int own, sum, received;
    MPI_Request requests[3];
    OK(MPI_Recv_init(&received, 1, MPI_INT, peer, TAG, comm, &requests[0]));
    OK(MPI_Allreduce_init(&own, &sum, 1, MPI_INT, MPI_SUM, comm, MPI_INFO_NULL, &requests[1]));
    OK(MPI_Send_init(&own, 1, MPI_INT, peer, TAG, comm, &requests[2]));
    for (int round = 0; round < 5; round++) {
        own = round + me;
        OK(MPI_Startall(3, requests));
        OK(MPI_Waitall(3, requests, MPI_STATUSES_IGNORE));
        CHECK(sum == 2 * round + 1 && received == round + peer);
    }
    for (int i = 0; i < 3; i++)
        OK(MPI_Request_free(&requests[i]));
}

enum {
    PARTS = 4,
    PART_SIZE = 30000,
};

static void send_parts(char *data, MPI_Request request, int round)
{
    fill_pattern(data, (size_t)PARTS * PART_SIZE, (uint64_t)round);
    OK(MPI_Pready(3, request));
    OK(MPI_Pready_range(1, 2, request));
    OK(MPI_Pready_list(1, (int[]){0}, request));
}

/* A plain message with the same tag passes the partitioned one. */
TEST_CASE(partitions_arrive_again_and_again, PAIRS)
{
    MPI_Request request;
    char *data = new_blank((size_t)PARTS * PART_SIZE);
    if (is_sender)
        OK(MPI_Psend_init(data, PARTS, PART_SIZE, MPI_BYTE, peer, TAG, comm, MPI_INFO_NULL,
                          &request));
    else
        OK(MPI_Precv_init(data, PARTS, PART_SIZE, MPI_BYTE, peer, TAG, comm, MPI_INFO_NULL,
                          &request));
    for (int round = 0; round < 3; round++) {
        OK(MPI_Start(&request));
        (is_sender ? send_now : receive_now)(comm, peer, TAG, 8);
        if (is_sender)
            send_parts(data, request, round);
        for (int has_arrived = is_sender; !has_arrived;)
            OK(MPI_Parrived(request, round, &has_arrived));
        OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
        CHECK(has_pattern(data, (size_t)PARTS * PART_SIZE, (uint64_t)round));
    }
    OK(MPI_Request_free(&request));
    free(data);
}
#endif
