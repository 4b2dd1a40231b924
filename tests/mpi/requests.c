/* Persistent requests, cancelling, freeing, and every call that waits or tests. */
#include "tests/support/mpi_fixture.h"

TEST_CASE(persistent_requests_start_again_and_again, PAIRS)
{
    MPI_Request requests[2 * KIND_COUNT];
    MPI_Status statuses[2 * KIND_COUNT];
    void *data[2 * KIND_COUNT];
    for (int i = 0; i < 2 * KIND_COUNT; i++) {
        const int kind = i % KIND_COUNT;
        data[i] = new_blank(LARGE);
        if (i < KIND_COUNT)
            OK(MPI_Recv_init(data[i], LARGE, MPI_BYTE, MPI_ANY_SOURCE, kind, comm, &requests[i]));
        else
            OK((kind % 2 ? MPI_Ssend_init : MPI_Send_init)(data[i], kinds[kind], MPI_BYTE, peer,
                                                           kind, comm, &requests[i]));
    }
    OK(MPI_Waitall(2 * KIND_COUNT, requests, statuses));
    check_status(&statuses[0], MPI_ANY_SOURCE, MPI_ANY_TAG, 0);

    for (size_t round = 0; round < scaled(200, 3); round++) {
        for (int kind = 0; kind < KIND_COUNT; kind++)
            fill_pattern(data[KIND_COUNT + kind], (size_t)kinds[kind], 2 * round + (size_t)me);
        OK(MPI_Startall(2 * KIND_COUNT, requests));
        OK(MPI_Waitall(2 * KIND_COUNT, requests, statuses));
        for (int kind = 0; kind < KIND_COUNT; kind++) {
            check_status(&statuses[kind], peer, kind, kinds[kind]);
            CHECK(has_pattern(data[kind], (size_t)kinds[kind], 2 * round + (size_t)peer));
        }
    }
    for (int i = 0; i < 2 * KIND_COUNT; i++) {
        OK(MPI_Request_free(&requests[i]));
        free(data[i]);
    }
}

TEST_CASE(a_persistent_buffered_send_starts_before_the_last_has_left, PAIRS)
{
    static char attached[4 * LARGE];
    MPI_Request send;
    void *data = new_blank(LARGE);
    OK(MPI_Buffer_attach(attached, sizeof attached));
    OK(MPI_Bsend_init(data, LARGE, MPI_BYTE, peer, TAG, comm, &send));
    for (uint64_t round = 0; round < 3; round++) {
        fill_pattern(data, LARGE, round);
        OK(MPI_Start(&send));
        OK(MPI_Wait(&send, MPI_STATUS_IGNORE));
    }
    OK(MPI_Request_free(&send));
    meet();
    for (uint64_t round = 0; round < 3; round++) {
        OK(MPI_Recv(data, LARGE, MPI_BYTE, peer, TAG, comm, MPI_STATUS_IGNORE));
        CHECK(has_pattern(data, LARGE, round));
    }
    free(data);
    OK(MPI_Buffer_detach(&data, &(int){0}));
}

TEST_CASE(a_cancelled_receive_takes_nothing_and_can_start_again, PAIRS)
{
    MPI_Request requests[2];
    MPI_Status statuses[2];
    void *buffer = new_blank(LARGE);
    char untouched = 0;
    OK(MPI_Irecv(&untouched, 1, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &requests[0]));
    OK(MPI_Recv_init(buffer, LARGE, MPI_BYTE, peer, TAG, comm, &requests[1]));
    OK(MPI_Start(&requests[1]));
    OK(MPI_Cancel(&requests[1]));
    OK(MPI_Cancel(&requests[0]));
    OK(MPI_Waitall(2, requests, statuses));
    CHECK(was_cancelled(&statuses[0]) && was_cancelled(&statuses[1]));
    meet();

    OK(MPI_Start(&requests[1]));
    send_now(comm, peer, TAG, LARGE);
    for (int done = false; !done;)
        OK(MPI_Request_get_status(requests[1], &done, MPI_STATUS_IGNORE));
    OK(MPI_Cancel(&requests[1]));
    OK(MPI_Wait(&requests[1], &statuses[1]));
    check_status(&statuses[1], peer, TAG, LARGE);
    check_message(buffer, LARGE, TAG, LARGE);
    CHECK_EQ(untouched, 0);
    OK(MPI_Request_free(&requests[1]));
}

TEST_CASE(a_send_is_either_cancelled_or_delivered, PAIRS)
{
    const int count = (int)scaled(2000, 20);
    MPI_Request *requests = new_zeroed((size_t)count, sizeof(MPI_Request));
    MPI_Status *statuses = new_zeroed((size_t)count, sizeof *statuses);
    int *numbers = new_zeroed((size_t)count, sizeof *numbers);
    int sum = 0;
    if (is_sender) {
        for (int i = 0; i < count; i++) {
            numbers[i] = i + 1;
            OK(MPI_Isend(&numbers[i], 1, MPI_INT, peer, TAG, comm, &requests[i]));
        }
        for (int i = 0; i < count; i += 2)
            OK(MPI_Cancel(&requests[i]));
        OK(MPI_Waitall(count, requests, statuses));
        for (int i = 0; i < count; i++)
            sum += i % 2 == 0 && was_cancelled(&statuses[i]) ? 0 : numbers[i];
        OK(MPI_Send(&sum, 1, MPI_INT, peer, OTHER_TAG, comm));
    } else {
        stay_away();
        int number = 0;
        for (int last = 0; statuses->MPI_TAG != OTHER_TAG; last = number) {
            sum += number;
            OK(MPI_Recv(&number, 1, MPI_INT, peer, MPI_ANY_TAG, comm, statuses));
            CHECK(number > last);
        }
        CHECK_EQ(number, sum);
    }
    free(numbers);
    free(statuses);
    free(requests);
}

TEST_CASE(a_freed_send_goes_on, PAIRS)
{
    for (int i = 0; i < 2 * KIND_COUNT; i++) {
        MPI_Request send;
        const int size = kinds[i / 2];
        void *data = new_message(TAG, size);
        OK((i % 2 ? MPI_Ssend_init : MPI_Isend)(data, size, MPI_BYTE, peer, TAG, comm, &send));
        if (i % 2)
            OK(MPI_Start(&send));
        OK(MPI_Request_free(&send));
        meet();
        receive_now(comm, peer, TAG, size);
        meet();
        free(data);
    }
}

enum {
    SET_SIZE = 4
};

/* Each blocks or polls until some request has ended, and returns its index or MPI_UNDEFINED. */
typedef int next_fn(MPI_Request *requests, MPI_Status *status);

static int by_waitany(MPI_Request *requests, MPI_Status *status)
{
    int index = 0;
    OK(MPI_Waitany(SET_SIZE, requests, &index, status));
    return index;
}

static int by_testany(MPI_Request *requests, MPI_Status *status)
{
    int index = 0;
    for (int done = false; !done;)
        OK(MPI_Testany(SET_SIZE, requests, &index, &done, status));
    return index;
}

static int by_some(__typeof__(MPI_Waitsome) *call, MPI_Request *requests, MPI_Status *status)
{
    int count = 0;
    int indices[SET_SIZE];
    MPI_Status statuses[SET_SIZE];
    while (count == 0)
        OK(call(SET_SIZE, requests, &count, indices, statuses));
    if (count == MPI_UNDEFINED)
        return MPI_UNDEFINED;
    CHECK_EQ(count, 1);
    *status = statuses[0];
    return indices[0];
}

static int by_waitsome(MPI_Request *requests, MPI_Status *status)
{
    return by_some(MPI_Waitsome, requests, status);
}

static int by_testsome(MPI_Request *requests, MPI_Status *status)
{
    return by_some(MPI_Testsome, requests, status);
}

/* The set also holds a null request and one that is not started. */
static void receive_one_by_one(next_fn *next)
{
    MPI_Request requests[SET_SIZE] = {MPI_REQUEST_NULL};
    MPI_Status status;
    void *buffers[SET_SIZE];
    OK(MPI_Recv_init(NULL, 0, MPI_BYTE, peer, 1, comm, &requests[1]));
    for (int tag = 2; tag < SET_SIZE; tag++) {
        buffers[tag] = new_blank(LARGE);
        OK(MPI_Irecv(buffers[tag], LARGE, MPI_BYTE, peer, tag, comm, &requests[tag]));
    }
    for (int tag = SET_SIZE; tag-- > 2; meet()) {
        CHECK_EQ(next(requests, &status), tag);
        check_status(&status, peer, tag, tag % 2 ? LARGE : 8);
        check_message(buffers[tag], LARGE, tag, tag % 2 ? LARGE : 8);
    }
    CHECK_EQ(next(requests, &status), MPI_UNDEFINED);
    OK(MPI_Request_free(&requests[1]));
}

TEST_CASE(any_and_some_find_the_request_that_ended, PAIRS)
{
    next_fn *const ways[] = {by_waitany, by_testany, by_waitsome, by_testsome};
    for (size_t way = 0; way < NW_COUNT_OF(ways); way++) {
        note_case("way %zu", way);
        if (is_receiver) {
            receive_one_by_one(ways[way]);
            continue;
        }
        stay_away();
        for (int tag = SET_SIZE; tag-- > 2; meet())
            send_now(comm, peer, tag, tag % 2 ? LARGE : 8);
    }
}

static int find_ended(bool by_any, MPI_Request *requests)
{
    int found = 0;
    int indices[SET_SIZE];
    if (by_any)
        OK(MPI_Testany(SET_SIZE, requests, indices, &found, MPI_STATUS_IGNORE));
    else
        OK(MPI_Testsome(SET_SIZE, requests, &found, indices, MPI_STATUSES_IGNORE));
    return found > 0 ? indices[0] : MPI_UNDEFINED;
}

/* Each change follows a poll that has found nothing, and some leave the handles as they were. */
static void change_a_polled_set(bool by_any)
{
    MPI_Request requests[SET_SIZE] = {MPI_REQUEST_NULL};
    OK(MPI_Recv_init(NULL, 0, MPI_BYTE, MPI_PROC_NULL, 0, comm, &requests[1]));
    for (int tag = 2; tag < SET_SIZE; tag++)
        OK(MPI_Irecv(NULL, 0, MPI_BYTE, me, tag, comm, &requests[tag]));
    for (int change = 0; change < SET_SIZE; change++) {
        note_case("change %d", change);
        CHECK_EQ(find_ended(by_any, requests), MPI_UNDEFINED);
        if (change == 0)
            OK(MPI_Irecv(NULL, 0, MPI_BYTE, MPI_PROC_NULL, 0, comm, &requests[0]));
        else if (change == 1)
            OK(MPI_Start(&requests[1]));
        else if (change == 2)
            OK(MPI_Cancel(&requests[2]));
        else
            send_now(comm, me, change, 0);
        int ended = MPI_UNDEFINED;
        while (ended == MPI_UNDEFINED)
            ended = find_ended(by_any, requests);
        CHECK_EQ(ended, change);
    }
    OK(MPI_Request_free(&requests[1]));
}

TEST_CASE(a_polled_set_shows_each_change, EVERYONE)
{
    change_a_polled_set(true);
    change_a_polled_set(false);
}

TEST_CASE(a_truncation_among_others_is_in_its_status, PAIRS)
{
    MPI_Request requests[3];
    MPI_Status statuses[3];
    char buffers[3][8];
    for (int tag = 0; is_receiver && tag < 3; tag++)
        OK(MPI_Irecv(buffers[tag], 8, MPI_BYTE, peer, tag, comm, &requests[tag]));
    for (int tag = 0; is_sender && tag < 3; tag++)
        send_now(comm, peer, tag, tag == 1 ? 9 : 8);
    if (is_sender)
        return;
    FAILS(MPI_Waitall(3, requests, statuses), MPI_ERR_IN_STATUS);
    FAILS(statuses[1].MPI_ERROR, MPI_ERR_TRUNCATE);
    for (int tag = 0; tag < 3; tag += 2) {
        if (statuses[tag].MPI_ERROR == MPI_ERR_PENDING)
            statuses[tag].MPI_ERROR = MPI_Wait(&requests[tag], MPI_STATUS_IGNORE);
        OK(statuses[tag].MPI_ERROR);
        CHECK(has_pattern(buffers[tag], 8, seed_of(tag, 8)));
    }
}

TEST_CASE(any_some_and_a_test_of_all_report_a_truncation, EVERYONE)
{
    for (int way = 0; way < 3; way++) {
        note_case("way %d", way);
        MPI_Request request;
        MPI_Status status;
        char buffer[8];
        int found = 0;
        int error = MPI_SUCCESS;
        OK(MPI_Irecv(buffer, sizeof buffer, MPI_BYTE, me, TAG, comm, &request));
        send_now(comm, me, TAG, sizeof buffer + 1);
        if (way == 0) {
            FAILS(MPI_Waitany(1, &request, &found, &status), MPI_ERR_TRUNCATE);
            CHECK_EQ(found, 0);
            continue;
        }
        while (!found && error == MPI_SUCCESS)
            error = way == 1 ? MPI_Waitsome(1, &request, &found, &(int){0}, &status)
                             : MPI_Testall(1, &request, &found, &status);
        FAILS(error, MPI_ERR_IN_STATUS);
        FAILS(status.MPI_ERROR, MPI_ERR_TRUNCATE);
    }
}

/* Open MPI drives its nonblocking collectives itself, and must get to while a rank is blocked. */
TEST_CASE(collectives_go_on_during_other_calls, EVERYONE)
{
    for (int way = 0; way < 3; way++) {
        MPI_Request requests[2] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
        int sum = 0;
        OK(MPI_Iallreduce(&(int){1}, &sum, 1, MPI_INT, MPI_SUM, comm, &requests[0]));
        if (is_sender) {
            OK(MPI_Wait(&requests[0], MPI_STATUS_IGNORE));
            for (int dest = 1; dest < ranks; dest++)
                send_now(comm, dest, TAG, 0);
        } else if (way == 2) {
            OK(MPI_Irecv(NULL, 0, MPI_BYTE, 0, TAG, comm, &requests[1]));
            OK(MPI_Waitany(2, requests, &(int){0}, MPI_STATUS_IGNORE));
        } else {
            while (way == 1 && !is_waiting(comm, 0, TAG))
                continue;
            receive_now(comm, 0, TAG, 0);
        }
        for (int done = false; !done;)
            OK(MPI_Testall(2, requests, &done, MPI_STATUSES_IGNORE));
        CHECK_EQ(sum, ranks);
    }
}

TEST_CASE(ten_thousand_requests_at_once, PAIRS)
{
    const int count = (int)scaled(10000, 100);
    MPI_Request *requests = new_zeroed((size_t)count, sizeof(MPI_Request));
    int *numbers = new_zeroed((size_t)count, sizeof *numbers);
    for (int i = 0; i < count; i++) {
        numbers[i] = is_sender ? i : -1;
        if (is_sender)
            OK(MPI_Issend(&numbers[i], 1, MPI_INT, peer, i % 10, comm, &requests[i]));
        else
            OK(MPI_Irecv(&numbers[i], 1, MPI_INT, peer, i % 10, comm, &requests[i]));
    }
    OK(MPI_Waitall(count, requests, MPI_STATUSES_IGNORE));
    for (int i = 0; i < count; i++)
        CHECK(numbers[i] == i && requests[i] == MPI_REQUEST_NULL);
    free(numbers);
    free(requests);
}

int main(int argc, char **argv)
{
    return run_mpi_cases(argc, argv, MPI_THREAD_SINGLE);
}

#if MPI_VERSION >= 4
TEST_CASE(an_empty_status_has_no_error, PAIRS)
{
    MPI_Request request;
    MPI_Status statuses[2] = {{.MPI_ERROR = MPI_ERR_OTHER}, {.MPI_ERROR = MPI_ERR_OTHER}};
    OK(MPI_Recv_init(NULL, 0, MPI_BYTE, peer, TAG, comm, &request));
    OK(MPI_Waitany(1, &request, &(int){0}, &statuses[0]));
    OK(MPI_Wait(&request, &statuses[1]));
    CHECK(statuses[0].MPI_ERROR == MPI_SUCCESS && statuses[1].MPI_ERROR == MPI_SUCCESS);
    OK(MPI_Request_free(&request));
}

TEST_CASE(an_empty_partition_arrives_only_once_it_is_ready, PAIRS)
{
    char data[1] = {0};
    MPI_Request request;
    if (is_sender)
        OK(MPI_Psend_init(data, 2, 0, MPI_BYTE, peer, TAG, comm, MPI_INFO_NULL, &request));
    else
        OK(MPI_Precv_init(data, 2, 0, MPI_BYTE, peer, TAG, comm, MPI_INFO_NULL, &request));
    OK(MPI_Start(&request));
    meet();
    for (int i = 0; is_receiver && i < 2; i++) {
        int has_arrived = true;
        OK(MPI_Parrived(request, i, &has_arrived));
        CHECK(!has_arrived);
    }
    meet();
    if (is_sender)
        OK(MPI_Pready_range(0, 1, request));
    OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    OK(MPI_Request_free(&request));
}
#endif
