/* MPI_THREAD_MULTIPLE. */
#include "tests/support/mpi_fixture.h"

#include <stdatomic.h>

enum {
    THREADS = 4
};

static void exchange_on_own_tag(int thread)
{
    for (size_t round = 0; round < scaled(300, KIND_COUNT); round++) {
        const int size = kinds[(round + (size_t)thread) % KIND_COUNT];
        MPI_Request send;
        void *data = new_message(thread, size);
        OK((round % 5 ? MPI_Isend : MPI_Issend)(data, size, MPI_BYTE, peer, thread, comm, &send));
        receive_now(comm, peer, thread, size);
        while (round % 2 && is_pending(&send))
            continue;
        OK(MPI_Waitany(1, &send, &(int){0}, MPI_STATUS_IGNORE));
        free(data);
    }
}

TEST_CASE(threads_exchange_side_by_side, PAIRS)
{
    run_threads(THREADS, exchange_on_own_tag);
}

TEST_CASE(threads_exchange_within_a_rank, ALONE)
{
    run_threads(THREADS, exchange_on_own_tag);
}

static MPI_Datatype shared_types[200];

static void use_shared_types(int thread)
{
    for (int i = 0; i < (int)NW_COUNT_OF(shared_types); i++) {
        const int sent[] = {i, -1, thread, i + thread};
        int received[3];
        OK(MPI_Sendrecv(sent, 1, shared_types[i], me, thread, received, 3, MPI_INT, me, thread,
                        comm, MPI_STATUS_IGNORE));
        CHECK(received[0] == i && received[1] == thread && received[2] == i + thread);
    }
}

static int count_deletion(MPI_Datatype type, int key, void *count, void *unused)
{
    (void)type, (void)key, (void)unused;
    ++*(size_t *)count;
    return MPI_SUCCESS;
}

TEST_CASE(threads_are_first_to_use_a_type_which_ends_as_usual, ALONE)
{
    size_t deleted = 0;
    int key = MPI_KEYVAL_INVALID;
    OK(MPI_Type_create_keyval(MPI_TYPE_NULL_COPY_FN, count_deletion, &key, NULL));
    for (size_t i = 0; i < NW_COUNT_OF(shared_types); i++) {
        OK(MPI_Type_indexed(2, (int[]){1, 2}, (int[]){0, 2}, MPI_INT, &shared_types[i]));
        OK(MPI_Type_commit(&shared_types[i]));
        OK(MPI_Type_set_attr(shared_types[i], key, &deleted));
    }
    run_threads(THREADS, use_shared_types);
    for (size_t i = 0; i < NW_COUNT_OF(shared_types); i++)
        OK(MPI_Type_free(&shared_types[i]));
    CHECK_EQ(deleted, NW_COUNT_OF(shared_types));
    OK(MPI_Type_free_keyval(&key));
}

static void restart_and_free_requests(int thread)
{
    static char attached[THREADS * LARGE];
    MPI_Datatype every_other;
    MPI_Request requests[2];
    int sent[3];
    int received[2];
    OK(MPI_Type_vector(2, 1, 2, MPI_INT, &every_other));
    OK(MPI_Type_commit(&every_other));
    if (thread == 0)
        OK(MPI_Buffer_attach(attached, sizeof attached));
    OK(MPI_Recv_init(received, 2, MPI_INT, peer, thread, comm, &requests[0]));
    OK((thread == 0 ? MPI_Bsend_init : MPI_Ssend_init)(sent, 1, every_other, peer, thread, comm,
                                                       &requests[1]));
    OK(MPI_Type_free(&every_other));
    for (int round = 0; round < (int)scaled(1000, 10); round++) {
        sent[0] = round;
        sent[2] = thread;
        OK(MPI_Startall(2, requests));
        OK(MPI_Waitall(2, requests, MPI_STATUSES_IGNORE));
        CHECK(received[0] == round && received[1] == thread);
    }
    OK(MPI_Request_free(&requests[0]));
    OK(MPI_Request_free(&requests[1]));
    if (thread == 0)
        OK(MPI_Buffer_detach(&(void *){NULL}, &(int){0}));
}

TEST_CASE(threads_restart_persistent_requests, PAIRS)
{
    run_threads(THREADS, restart_and_free_requests);
}

static atomic_int tag_sum;

static void share_messages(int thread)
{
    const int count = (int)scaled(300, KIND_COUNT);
    for (int i = 0; i < count; i++) {
        const int tag = thread * count + i;
        if (is_sender) {
            send_now(comm, peer, tag, kinds[tag % KIND_COUNT]);
            tag_sum += tag;
            continue;
        }
        MPI_Message message;
        MPI_Status status;
        OK(MPI_Mprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &message, &status));
        const int size = kinds[status.MPI_TAG % KIND_COUNT];
        void *buffer = new_blank((size_t)size);
        OK(MPI_Mrecv(buffer, size, MPI_BYTE, &message, MPI_STATUS_IGNORE));
        check_message(buffer, size, status.MPI_TAG, size);
        tag_sum += status.MPI_TAG;
    }
}

TEST_CASE(each_message_goes_to_one_thread, PAIRS)
{
    const int total = THREADS * (int)scaled(300, KIND_COUNT);
    run_threads(THREADS, share_messages);
    CHECK_EQ(tag_sum, total * (total - 1) / 2);
}

static MPI_Request never;
static MPI_Request generalized;

static int report_nothing(void *state, MPI_Status *status)
{
    (void)state;
    MPI_Status_set_cancelled(status, false);
    return MPI_Status_set_elements(status, MPI_BYTE, 0);
}

static int free_nothing(void *state)
{
    (void)state;
    return MPI_SUCCESS;
}

static int cancel_nothing(void *state, int is_complete)
{
    (void)is_complete;
    return free_nothing(state);
}

/* Three threads sleep, and only the fourth can wake them. */
static void block_or_release(int thread)
{
    MPI_Request awaited = thread == 1 ? never : generalized;
    MPI_Status status;
    if (thread == 0) {
        receive_now(comm, me, OTHER_TAG, LARGE);
    } else if (thread < 3) {
        OK(MPI_Wait(&awaited, &status));
        CHECK_EQ(was_cancelled(&status), thread == 1);
    } else {
        stay_away();
        exchange_on_own_tag(thread);
        OK(MPI_Cancel(&never));
        OK(MPI_Grequest_complete(generalized));
        send_now(comm, me, OTHER_TAG, LARGE);
    }
}

TEST_CASE(blocked_threads_stop_no_other, PAIRS)
{
    OK(MPI_Irecv(NULL, 0, MPI_BYTE, peer, TAG, comm, &never));
    OK(MPI_Grequest_start(report_nothing, free_nothing, cancel_nothing, NULL, &generalized));
    run_threads(THREADS, block_or_release);
}

static MPI_Comm parents[THREADS];

static void make_communicators(int thread)
{
    for (int round = 0; round < (int)scaled(10, 2); round++) {
        MPI_Comm made;
        int sum = 0;
        OK(MPI_Comm_dup(parents[thread], &made));
        OK(MPI_Allreduce(&thread, &sum, 1, MPI_INT, MPI_SUM, made));
        CHECK_EQ(sum, thread * ranks);
        if (is_sender)
            send_now(made, peer, TAG, LARGE + thread);
        else
            receive_now(made, peer, TAG, LARGE + thread);
        OK(MPI_Comm_free(&made));
    }
}

TEST_CASE(threads_make_and_free_communicators, PAIRS)
{
    for (int thread = 0; thread < THREADS; thread++)
        OK(MPI_Comm_dup(comm, &parents[thread]));
    run_threads(THREADS, make_communicators);
    for (int thread = 0; thread < THREADS; thread++)
        OK(MPI_Comm_free(&parents[thread]));
}

int main(int argc, char **argv)
{
    return run_mpi_cases(argc, argv, MPI_THREAD_MULTIPLE);
}
