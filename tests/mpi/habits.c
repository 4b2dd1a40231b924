/* What the standard frowns on, and programs do because their MPI lets them. */
#include "tests/support/mpi_fixture.h"

#include <signal.h>
#include <unistd.h>

/* The receiver stays away, so the hints are still on their way when it frees the communicator. */
TEST_CASE(a_message_left_on_a_freed_communicator_never_matches, PAIRS)
{
    for (int round = 0; round < 300; round++) {
        MPI_Comm brief;
        OK(MPI_Comm_dup(comm, &brief));
        if (is_sender)
            send_now(brief, peer, round, 8);
        MPI_Status status;
        if (is_receiver) {
            OK(MPI_Probe(round % 2 ? MPI_ANY_SOURCE : peer, MPI_ANY_TAG, brief, &status));
            CHECK_EQ(status.MPI_TAG, round);
            receive_now(brief, peer, round, 8);
        }
        OK(MPI_Barrier(brief));
        for (int hint = 0; is_sender && hint < 3; hint++)
            send_now(brief, peer, round, kinds[hint]);
        if (is_receiver)
            usleep(200);
        OK(MPI_Comm_free(&brief));
    }
}

static void reduce_to_all(void)
{
    OK(MPI_Allreduce(MPI_IN_PLACE, &(int){0}, 1, MPI_INT, MPI_SUM, comm));
}

static void meet_without_blocking(void)
{
    MPI_Request request;
    OK(MPI_Ibarrier(comm, &request));
    OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
}

/* Too long for the straight path. */
static void reduce_more_to_all(void)
{
    OK(MPI_Allreduce(MPI_IN_PLACE, (int[100]){0}, 100, MPI_INT, MPI_SUM, comm));
}

/* The last rank hears of the others only through the first. */
TEST_CASE(what_was_sent_before_a_barrier_is_found_after_it, EVERYONE)
{
    enum {
        COUNT = 10000
    };
    static void (*const barriers[])(void) = {meet, reduce_to_all, reduce_more_to_all,
                                             meet_without_blocking};
    for (int round = 0; round < 16; round++) {
        note_case("round %d", round);
        const int reader = round / 4 % 2 ? 0 : ranks - 1;
        static MPI_Request requests[COUNT];
        const int started = me != reader && reader > 0 ? COUNT : 0;
        for (int i = 0; i < started; i++)
            OK(MPI_Isend(&reader, 1, MPI_INT, reader, round, comm, &requests[i]));
        for (int i = started; me != reader && i < COUNT; i++)
            send_now(comm, reader, round, 8);
        if (me == reader)
            usleep(3000);
        barriers[round % 4]();
        int found = 0;
        for (; me == reader && is_waiting(comm, MPI_ANY_SOURCE, round); found++)
            OK(MPI_Recv(&(int64_t){0}, 8, MPI_BYTE, MPI_ANY_SOURCE, round, comm,
                        MPI_STATUS_IGNORE));
        CHECK(me != reader || found == COUNT * (ranks - 1));
        OK(MPI_Waitall(started, requests, MPI_STATUSES_IGNORE));
        meet();
    }
}

static const int broadcast_sizes[] = {1, 36, 37, 38, 256, 8192, LARGE, 400000};

TEST_CASE(a_root_may_broadcast_less_than_the_others_expect, EVERYONE)
{
    for (size_t i = 0; i < NW_COUNT_OF(broadcast_sizes); i++) {
        for (size_t j = i; j < NW_COUNT_OF(broadcast_sizes); j++) {
            const int size = broadcast_sizes[i];
            const int capacity = is_sender ? size : broadcast_sizes[j];
            void *buffer = is_sender ? new_message(TAG, size) : new_blank((size_t)capacity);
            note_case("%d bytes of %d", size, capacity);
            OK(MPI_Bcast(buffer, capacity, MPI_BYTE, 0, comm));
            check_message(buffer, capacity, TAG, size);
        }
    }
}

/* Each of the others either gets all of the data or the error, and the communicator goes on. */
TEST_CASE(a_broadcast_that_does_not_fit_is_an_error_and_no_hang, EVERYONE)
{
    for (size_t i = 1; i < NW_COUNT_OF(broadcast_sizes); i++) {
        for (int small = 1; small < ranks; small++) {
            const int size = broadcast_sizes[i];
            void *buffer = is_sender ? new_message(TAG, size) : new_blank((size_t)size);
            const int capacity = me == small ? broadcast_sizes[i - 1] : size;
            const int result = MPI_Bcast(buffer, capacity, MPI_BYTE, 0, comm);
            if (result == MPI_SUCCESS) {
                CHECK(me != small);
                check_message(buffer, size, TAG, size);
            } else {
                FAILS(result, MPI_ERR_TRUNCATE);
                CHECK(is_blank((char *)buffer + capacity, (size_t)(size - capacity)));
                free(buffer);
            }
        }
    }
}

static void broadcast_and_reduce(void)
{
    for (int i = 0; i < 100; i++) {
        int value = is_sender ? i : -1;
        OK(MPI_Bcast(&value, 1, MPI_INT, 0, comm));
        CHECK_EQ(value, i);
    }
    for (int i = 0; i < 100; i++) {
        int sum = 0;
        OK(MPI_Reduce(&i, &sum, 1, MPI_INT, MPI_SUM, 1, comm));
        CHECK(is_sender || sum == 2 * i);
    }
}

/* First as the communicator's first collective, and then after a barrier. */
TEST_CASE(a_rank_that_only_sends_in_a_collective_runs_ahead, PAIRS)
{
    for (int round = 0; round < 2; round++, meet()) {
        if (is_receiver)
            receive_now(comm, peer, TAG, 0);
        broadcast_and_reduce();
        if (is_sender)
            send_now(comm, peer, TAG, 0);
    }
}

TEST_CASE(ranks_may_gather_less_than_there_is_room_for, EVERYONE)
{
    enum {
        ROOM = 64
    };
    char(*names)[ROOM] = new_zeroed((size_t)ranks, ROOM);
    const char own[] = {'r', (char)('0' + me), 0};
    memset(names, '-', (size_t)ranks * ROOM);
    OK(MPI_Allgather(own, sizeof own, MPI_CHAR, names, ROOM, MPI_CHAR, comm));
    for (int rank = 0; rank < ranks; rank++)
        CHECK(strcmp(names[rank], (char[]){'r', (char)('0' + rank), 0}) == 0 &&
              names[rank][ROOM - 1] == '-');
    free(names);
}

TEST_CASE(one_buffer_may_be_passed_twice, EVERYONE)
{
    int value = 1;
    OK(MPI_Allreduce(&value, &value, 1, MPI_INT, MPI_SUM, comm));
    CHECK_EQ(value, ranks);
    for (int size = 1; size <= LARGE; size *= 64) {
        char *blocks = new_zeroed((size_t)ranks, (size_t)size);
        memset(blocks, me, (size_t)size);
        OK(MPI_Allgather(blocks, size, MPI_CHAR, blocks, size, MPI_CHAR, comm));
        for (int i = 0; i < ranks * size; i++)
            CHECK_EQ(blocks[i], i / size);
        OK(MPI_Scatter(blocks, size, MPI_CHAR, blocks, size, MPI_CHAR, ranks - 1, comm));
        CHECK_EQ(blocks[size - 1], me);
        if (me == ranks - 1)
            stay_away();
        OK(MPI_Gather(blocks, size, MPI_CHAR, blocks, size, MPI_CHAR, ranks - 1, comm));
        for (int i = 0; i < ranks * size; i++)
            CHECK(me != ranks - 1 || blocks[i] == i / size);
        free(blocks);
    }
}

enum {
    RECORD = 100000
};

/* Takes the array for one record, whose first field decides. */
// NOLINTNEXTLINE(readability-non-const-parameter): the signature is MPI's
static void keep_best_record(void *in, void *inout, int *count, MPI_Datatype *type)
{
    (void)type;
    CHECK_EQ(*count, RECORD);
    if (*(int *)in > *(int *)inout)
        memcpy(inout, in, RECORD * sizeof(int));
}

TEST_CASE(an_operation_may_count_on_whole_arrays, EVERYONE)
{
    int *records = new_zeroed(2, RECORD * sizeof(int));
    int *best = records + RECORD;
    records[0] = records[RECORD - 1] = me;
    MPI_Op op;
    OK(MPI_Op_create(keep_best_record, true, &op));
    OK(MPI_Reduce(records, best, RECORD, MPI_INT, op, 0, comm));
    CHECK(me != 0 || best[RECORD - 1] == ranks - 1);
    OK(MPI_Scan(records, best, RECORD, MPI_INT, op, comm));
    CHECK_EQ(best[RECORD - 1], me);
    OK(MPI_Op_free(&op));
    free(records);
}

/* The receiver is stopped, so the sends cannot all leave. */
TEST_CASE(a_nonblocking_barrier_does_not_wait_for_earlier_sends, PAIRS)
{
    enum {
        SENDS = 20000
    };
    static MPI_Request requests[SENDS + 1];
    static char bytes[1000];
    const int own_pid = getpid();
    int pid = 0;
    OK(MPI_Sendrecv(&own_pid, 1, MPI_INT, peer, TAG, &pid, 1, MPI_INT, peer, TAG, comm,
                    MPI_STATUS_IGNORE));
    CHECK(!is_sender || kill(pid, SIGSTOP) == 0);
    for (int i = 0; i < SENDS; i++) {
        requests[i] = MPI_REQUEST_NULL;
        if (is_sender)
            OK(MPI_Isend(bytes, sizeof bytes, MPI_CHAR, peer, TAG, comm, &requests[i]));
        if (is_receiver)
            OK(MPI_Recv(bytes, sizeof bytes, MPI_CHAR, peer, TAG, comm, MPI_STATUS_IGNORE));
    }
    OK(MPI_Ibarrier(comm, &requests[SENDS]));
    CHECK(!is_sender || kill(pid, SIGCONT) == 0);
    OK(MPI_Waitall(SENDS + 1, requests, MPI_STATUSES_IGNORE));
}

static volatile sig_atomic_t is_released;

static void release(int signal)
{
    is_released = signal;
}

/* Rank 0 leads the tree, and comes back only when the last rank has its result. */
TEST_CASE(a_nonblocking_call_ends_while_a_rank_is_outside_mpi, EVERYONE)
{
    int *all = calloc((size_t)ranks, sizeof *all);
    int pid = getpid();
    MPI_Request request;
    CHECK(all && signal(SIGUSR2, release) != SIG_ERR);
    if (me == 0)
        OK(MPI_Iallgather(&me, 1, MPI_INT, all, 1, MPI_INT, comm, &request));
    for (int rank = 1; rank < ranks && me == 0; rank++)
        OK(MPI_Send(&pid, 1, MPI_INT, rank, TAG, comm));
    while (me == 0 && ranks > 1 && !is_released)
        usleep(1000);
    if (me > 0) {
        OK(MPI_Recv(&pid, 1, MPI_INT, 0, TAG, comm, MPI_STATUS_IGNORE));
        usleep(10000);
        OK(MPI_Iallgather(&me, 1, MPI_INT, all, 1, MPI_INT, comm, &request));
    }
    OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    CHECK(me == 0 || me < ranks - 1 || kill(pid, SIGUSR2) == 0);
    for (int rank = 0; rank < ranks; rank++)
        CHECK_EQ(all[rank], rank);
    free(all);
}

TEST_CASE(an_array_may_be_shifted_by_a_message_to_oneself, EVERYONE)
{
    enum {
        LONGEST = 1 << 14
    };
    static int array[LONGEST + 1];
    MPI_Comm ring;
    OK(MPI_Dist_graph_create_adjacent(comm, 1, &me, &(int){1}, 1, &me, &(int){1}, MPI_INFO_NULL, 0,
                                      &ring));
    for (int count = 4; count <= LONGEST; count *= 4) {
        for (int way = 0; way < 4; way++) {
            int *const from = &array[way % 2];
            int *const to = &array[1 - way % 2];
            for (int i = 0; i < count; i++)
                from[i] = i;
            OK(way < 2 ? MPI_Sendrecv(from, count, MPI_INT, me, TAG, to, count, MPI_INT, me, TAG,
                                      comm, MPI_STATUS_IGNORE)
                       : MPI_Neighbor_alltoall(from, count, MPI_INT, to, count, MPI_INT, ring));
            for (int i = 0; i < count; i++)
                CHECK_EQ(to[i], i);
        }
    }
    OK(MPI_Comm_free(&ring));
}

/* It is still under way in MPI_Finalize. */
TEST_CASE(a_nonblocking_barrier_may_be_left_behind, EVERYONE)
{
    MPI_Comm copy;
    MPI_Request request;
    OK(MPI_Comm_dup(comm, &copy));
    if (me == 0) {
        int is_done = true;
        OK(MPI_Ibarrier(copy, &request));
        OK(MPI_Test(&request, &is_done, MPI_STATUS_IGNORE));
        CHECK(!is_done);
    }
}

TEST_CASE(a_send_that_nobody_receives_can_be_cancelled, PAIRS)
{
    for (int kind = 0; is_sender && kind < KIND_COUNT; kind++) {
        void *data = new_message(TAG, kinds[kind]);
        MPI_Request requests[3];
        MPI_Status statuses[3];
        for (int i = 0; i < 3; i++)
            OK((kinds[kind] == LARGE ? MPI_Isend : MPI_Issend)(data, kinds[kind], MPI_BYTE, peer,
                                                               TAG, comm, &requests[i]));
        for (int i = 3; i-- > 0;)
            OK(MPI_Cancel(&requests[i]));
        OK(MPI_Waitall(3, requests, statuses));
        for (int i = 0; i < 3; i++)
            CHECK(was_cancelled(&statuses[i]));
        free(data);
    }
}

/* Open MPI's eager limit is 4 KiB within a node, and 64 KiB over TCP. */
TEST_CASE(both_ranks_send_first, PAIRS)
{
    const int size = getenv("NEARWIRE_BTL") ? 60000 : 4000;
    send_now(comm, peer, TAG, size);
    receive_now(comm, peer, TAG, size);
}

int main(int argc, char **argv)
{
    return run_mpi_cases(argc, argv, MPI_THREAD_SINGLE);
}
