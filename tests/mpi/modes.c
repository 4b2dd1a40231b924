/* Every send mode, blocking, nonblocking and persistent; probes; truncation. */
#include "tests/support/mpi_fixture.h"

#include <sys/resource.h>

typedef int send_fn(const void *, int, MPI_Datatype, int, int, MPI_Comm);
typedef int isend_fn(const void *, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request *);

static const struct {
    const char *name;
    send_fn *send;
    isend_fn *isend;
    isend_fn *init;
} modes[] = {
    {"standard", MPI_Send, MPI_Isend, MPI_Send_init},
    {"synchronous", MPI_Ssend, MPI_Issend, MPI_Ssend_init},
    {"buffered", MPI_Bsend, MPI_Ibsend, MPI_Bsend_init},
    {"ready", MPI_Rsend, MPI_Irsend, MPI_Rsend_init},
};

enum {
    SYNCHRONOUS = 1,
    BUFFERED = 2,
};

typedef enum form {
    BLOCKING,
    NONBLOCKING,
    PERSISTENT,
    FORM_COUNT,
} form_t;

static MPI_Request start_send(size_t mode, form_t form, const void *data, int size, int tag)
{
    MPI_Request request = MPI_REQUEST_NULL;
    note_case("%s, form %d, %d bytes", modes[mode].name, form, size);
    if (form == BLOCKING)
        OK(modes[mode].send(data, size, MPI_BYTE, peer, tag, comm));
    else
        OK((form == PERSISTENT ? modes[mode].init : modes[mode].isend)(data, size, MPI_BYTE, peer,
                                                                       tag, comm, &request));
    if (form == PERSISTENT)
        OK(MPI_Start(&request));
    return request;
}

static void finish_send(MPI_Request *request, void *data, int size)
{
    MPI_Status status;
    OK(MPI_Wait(request, &status));
    CHECK(!was_cancelled(&status));
    if (*request != MPI_REQUEST_NULL)
        OK(MPI_Request_free(request));
    explicit_bzero(data, (size_t)size);
    free(data);
}

static void attach_buffer(int size)
{
    OK(MPI_Buffer_attach(new_blank((size_t)size), size));
}

/* Waits for the buffered messages, which then must not need the buffer. */
static void detach_buffer(void)
{
    void *buffer = NULL;
    int size = 0;
    OK(MPI_Buffer_detach(&buffer, &size));
    explicit_bzero(buffer, (size_t)size);
    free(buffer);
}

static void exchange(size_t mode, form_t form, int size)
{
    MPI_Request receive;
    MPI_Status status;
    void *buffer = new_blank(LARGE);
    void *data = new_message(me, size);
    OK(MPI_Irecv(buffer, LARGE, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &receive));
    meet();
    MPI_Request send = start_send(mode, form, data, size, me);
    finish_send(&send, data, size);
    OK(MPI_Wait(&receive, &status));
    check_status(&status, peer, peer, size);
    check_message(buffer, LARGE, peer, size);
}

static void exchange_in_every_way(void)
{
    attach_buffer(4 * LARGE);
    for (size_t mode = 0; mode < NW_COUNT_OF(modes); mode++)
        for (form_t form = 0; form < FORM_COUNT; form++)
            for (int kind = 0; kind < KIND_COUNT; kind++)
                if (is_sampled())
                    exchange(mode, form, kinds[kind]);
    detach_buffer();
}

TEST_CASE(every_mode_delivers, PAIRS)
{
    exchange_in_every_way();
}

TEST_CASE(every_mode_delivers_to_oneself, ALONE)
{
    exchange_in_every_way();
}

TEST_CASE(synchronous_sends_wait_for_their_receives, PAIRS)
{
    for (int i = 0; i < 2 * KIND_COUNT; i++) {
        const int size = kinds[i / 2];
        void *data = new_message(TAG, size);
        MPI_Request send =
            start_send(SYNCHRONOUS, i % 2 ? PERSISTENT : NONBLOCKING, data, size, TAG);
        OK(MPI_Probe(peer, TAG, comm, MPI_STATUS_IGNORE));
        meet();
        CHECK(is_pending(&send));
        meet();
        receive_now(comm, peer, TAG, size);
        finish_send(&send, data, size);
    }
    if (is_sender) {
        start_send(SYNCHRONOUS, BLOCKING, NULL, 0, TAG);
        send_now(comm, peer, OTHER_TAG, 0);
    } else {
        stay_away();
        CHECK(!is_waiting(comm, peer, OTHER_TAG));
        receive_now(comm, peer, TAG, 0);
        receive_now(comm, peer, OTHER_TAG, 0);
    }
}

TEST_CASE(buffered_sends_do_not, PAIRS)
{
    attach_buffer(FORM_COUNT * (LARGE + MPI_BSEND_OVERHEAD));
    for (int form = 0; form < FORM_COUNT; form++) {
        void *data = new_message(form, LARGE);
        MPI_Request send = start_send(BUFFERED, (form_t)form, data, LARGE, form);
        finish_send(&send, data, LARGE);
    }
    meet();
    if (is_sender)
        stay_away();
    for (int form = FORM_COUNT; form-- > 0;)
        receive_now(comm, peer, form, LARGE);
    detach_buffer();
}

/* Under a low limit on unexpected messages, even small standard sends would wait here. */
TEST_CASE(not_even_for_a_full_receiver, PAIRS)
{
    enum {
        FLOOD = 100,
        SIZE = 4000,
    };
    MPI_Request flood[FLOOD + 1];
    void *data = new_message(TAG, SIZE);
    attach_buffer(LARGE);
    for (int i = 0; i < FLOOD; i++)
        flood[i] = start_send(0, NONBLOCKING, data, SIZE, TAG);
    meet();
    flood[FLOOD] = start_send(0, NONBLOCKING, NULL, 0, OTHER_TAG);
    receive_now(comm, peer, OTHER_TAG, 0);
    for (int size = 0; size < 2; size++) {
        void *small = new_message(OTHER_TAG, size);
        MPI_Request send = start_send(BUFFERED, BLOCKING, small, size, OTHER_TAG);
        finish_send(&send, small, size);
        receive_now(comm, peer, OTHER_TAG, size);
    }
    for (int i = 0; i < FLOOD; i++)
        receive_now(comm, peer, TAG, SIZE);
    OK(MPI_Waitall(FLOOD + 1, flood, MPI_STATUSES_IGNORE));
    detach_buffer();
    free(data);
}

/* The model implementation of the standard finds room for this, and so must any other. */
TEST_CASE(the_attached_buffer_is_used_again, PAIRS)
{
    void *data = new_message(TAG, 2 * LARGE);
    attach_buffer(LARGE + MPI_BSEND_OVERHEAD);
    FAILS(MPI_Bsend(data, 2 * LARGE, MPI_BYTE, peer, TAG, comm), MPI_ERR_BUFFER);
    free(data);
    data = new_message(TAG, LARGE);
    for (size_t round = 0; round < scaled(50, 3); round++) {
        OK(MPI_Bsend(data, LARGE, MPI_BYTE, peer, TAG, comm));
        receive_now(comm, peer, TAG, LARGE);
        meet();
    }
    detach_buffer();
    free(data);
}

static long count_page_faults(void)
{
    struct rusage usage;
    CHECK_EQ(getrusage(RUSAGE_THREAD, &usage), 0);
    return usage.ru_minflt;
}

/* Fresh memory for each copy would take twice as long as the message. */
TEST_CASE(buffered_sends_touch_no_new_pages_in_the_long_run, PAIRS)
{
    enum {
        SIZE = 1100 << 10, /* more than a receiver soon buffers under Intel MPI */
        AT_ONCE = 6,
        FIRST_ROUNDS = 3,
        COUNTED_ROUNDS = 12,
    };
    char *data = new_message(TAG, SIZE);
    char *buffer = new_blank(SIZE);
    attach_buffer(2 * AT_ONCE * (SIZE + MPI_BSEND_OVERHEAD));
    long faults = 0;
    for (int round = -FIRST_ROUNDS; round < COUNTED_ROUNDS; round++) {
        faults = round == 0 ? count_page_faults() : faults;
        for (int i = 0; i < AT_ONCE; i++)
            OK(MPI_Bsend(data, SIZE - i, MPI_BYTE, peer, TAG, comm));
        for (int i = 0; i < AT_ONCE; i++)
            OK(MPI_Recv(buffer, SIZE, MPI_BYTE, peer, TAG, comm, MPI_STATUS_IGNORE));
        meet();
    }
    CHECK(count_page_faults() - faults < COUNTED_ROUNDS / 3 * AT_ONCE * (SIZE >> 12));
    CHECK(memcmp(buffer, data, SIZE) == 0);
    detach_buffer();
    free(buffer);
    free(data);
}

TEST_CASE(modes_do_not_overtake_each_other, PAIRS)
{
    enum {
        COUNT = 3 * KIND_COUNT
    };
    MPI_Request sends[COUNT];
    void *data[COUNT];
    attach_buffer(COUNT * LARGE);
    for (int i = 0; i < COUNT; i++) {
        data[i] = new_message(TAG, kinds[i * 5 % KIND_COUNT]);
        sends[i] = start_send((size_t)(i + i / KIND_COUNT) % 3, i % 2 ? PERSISTENT : NONBLOCKING,
                              data[i], kinds[i * 5 % KIND_COUNT], TAG);
    }
    for (int i = 0; i < COUNT; i++)
        receive_now(comm, peer, TAG, kinds[i * 5 % KIND_COUNT]);
    for (int i = 0; i < COUNT; i++)
        finish_send(&sends[i], data[i], kinds[i * 5 % KIND_COUNT]);
    detach_buffer();
}

TEST_CASE(sendrecv_shifts_round_a_ring, EVERYONE)
{
    const int next = (me + 1) % ranks;
    const int previous = (me + ranks - 1) % ranks;
    for (int kind = 0; kind < KIND_COUNT; kind++) {
        const int size = kinds[kind];
        MPI_Status status;
        void *data = new_message(me, size);
        void *buffer = new_blank(LARGE);
        OK(MPI_Sendrecv(data, size, MPI_BYTE, next, me, buffer, LARGE, MPI_BYTE, MPI_ANY_SOURCE,
                        MPI_ANY_TAG, comm, &status));
        check_status(&status, previous, previous, size);
        check_message(buffer, LARGE, previous, size);
        meet();
        OK(MPI_Sendrecv_replace(data, size, MPI_BYTE, previous, TAG, next, TAG, comm, &status));
        check_status(&status, next, TAG, size);
        check_message(data, size, next, size);
        meet();
    }
}

TEST_CASE(the_largest_tag_and_the_null_process, PAIRS)
{
    const int *largest = NULL;
    int is_set = false;
    OK(MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, &largest, &is_set));
    CHECK(is_set && *largest >= 32767);
    if (is_sender)
        send_now(comm, peer, *largest, 8);
    else
        receive_now(comm, peer, *largest, 8);

    MPI_Request requests[2];
    MPI_Status statuses[2];
    char byte = 0;
    OK(MPI_Isend(&byte, 1, MPI_BYTE, MPI_PROC_NULL, TAG, comm, &requests[0]));
    OK(MPI_Irecv(&byte, 1, MPI_BYTE, MPI_PROC_NULL, TAG, comm, &requests[1]));
    OK(MPI_Waitall(2, requests, statuses));
    check_status(&statuses[1], MPI_PROC_NULL, MPI_ANY_TAG, 0);
    FAILS(MPI_Send(&byte, 1, MPI_BYTE, ranks, TAG, comm), MPI_ERR_RANK);
}

TEST_CASE(every_call_is_done_with_the_null_process_at_once, PAIRS)
{
    MPI_Request requests[3];
    MPI_Status status;
    char byte = 7;
    for (size_t mode = 0; mode < sizeof modes / sizeof *modes; mode++) {
        OK(modes[mode].send(&byte, 1, MPI_BYTE, MPI_PROC_NULL, TAG, comm));
        OK(modes[mode].isend(&byte, 1, MPI_BYTE, MPI_PROC_NULL, TAG, comm, &requests[0]));
        CHECK(!is_pending(&requests[0]));
    }
    OK(MPI_Sendrecv(&me, 1, MPI_INT, MPI_PROC_NULL, TAG, &byte, 1, MPI_BYTE, MPI_PROC_NULL, TAG,
                    comm, &status));
    check_status(&status, MPI_PROC_NULL, MPI_ANY_TAG, 0);
    OK(MPI_Sendrecv_replace(&byte, 1, MPI_BYTE, MPI_PROC_NULL, TAG, MPI_PROC_NULL, TAG, comm,
                            &status));
    check_status(&status, MPI_PROC_NULL, MPI_ANY_TAG, 0);

    for (int i = 0; i < 3; i++)
        OK(MPI_Irecv(&byte, 1, MPI_BYTE, MPI_PROC_NULL, TAG, comm, &requests[i]));
    OK(MPI_Request_free(&requests[0]));
    for (int i = 1; i < 3; i++) {
        OK(MPI_Wait(&requests[i], &status));
        CHECK(requests[i] == MPI_REQUEST_NULL);
        check_status(&status, MPI_PROC_NULL, MPI_ANY_TAG, 0);
    }
    CHECK_EQ(byte, 7);
}

static MPI_Message take_by_probe(int kind)
{
    MPI_Message message = MPI_MESSAGE_NULL;
    MPI_Status status;
    OK(MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &status));
    check_status(&status, peer, TAG, kinds[kind]);
    int found = kind % 2;
    if (found)
        OK(MPI_Mprobe(peer, MPI_ANY_TAG, comm, &message, &status));
    else
        OK(MPI_Improbe(MPI_ANY_SOURCE, TAG, comm, &found, &message, &status));
    CHECK(found);
    check_status(&status, peer, TAG, kinds[kind]);
    return message;
}

TEST_CASE(matched_probes_hide_their_messages, PAIRS)
{
    MPI_Request sends[KIND_COUNT];
    MPI_Message messages[KIND_COUNT + 1];
    void *data[KIND_COUNT];
    for (int kind = 0; kind < KIND_COUNT; kind++) {
        data[kind] = new_message(TAG, kinds[kind]);
        sends[kind] = start_send(0, NONBLOCKING, data[kind], kinds[kind], TAG);
        messages[kind] = take_by_probe(kind);
    }
    int found = true;
    OK(MPI_Improbe(peer, TAG, comm, &found, &messages[KIND_COUNT], MPI_STATUS_IGNORE));
    CHECK(!found && !is_waiting(comm, peer, TAG));
    for (int kind = KIND_COUNT; kind-- > 0;) {
        MPI_Request receive;
        MPI_Status status;
        void *buffer = new_blank(LARGE);
        if (kind % 3) {
            OK(MPI_Mrecv(buffer, LARGE, MPI_BYTE, &messages[kind], &status));
        } else {
            OK(MPI_Imrecv(buffer, LARGE, MPI_BYTE, &messages[kind], &receive));
            OK(MPI_Wait(&receive, &status));
        }
        CHECK(messages[kind] == MPI_MESSAGE_NULL);
        check_status(&status, peer, TAG, kinds[kind]);
        check_message(buffer, LARGE, TAG, kinds[kind]);
    }
    for (int kind = 0; kind < KIND_COUNT; kind++)
        finish_send(&sends[kind], data[kind], kinds[kind]);
}

enum {
    WAYS_TO_RECEIVE = 5
};

static int receive_in_way(int way, void *buffer, int capacity, MPI_Status *status)
{
    MPI_Request request;
    MPI_Message message;
    if (way == 0)
        return MPI_Recv(buffer, capacity, MPI_BYTE, peer, TAG, comm, status);
    if (way == 1) {
        OK(MPI_Mprobe(peer, TAG, comm, &message, MPI_STATUS_IGNORE));
        return MPI_Mrecv(buffer, capacity, MPI_BYTE, &message, status);
    }
    OK(MPI_Irecv(buffer, capacity, MPI_BYTE, peer, TAG, comm, &request));
    if (way == 2)
        return MPI_Wait(&request, status);
    if (way == 3) {
        FAILS(MPI_Waitall(1, &request, status), MPI_ERR_IN_STATUS);
        return status->MPI_ERROR;
    }
    int result = MPI_SUCCESS;
    for (int done = false; !done && result == MPI_SUCCESS;)
        result = MPI_Test(&request, &done, status);
    return result;
}

TEST_CASE(a_short_receive_is_an_error_and_writes_no_further, PAIRS)
{
    for (int i = WAYS_TO_RECEIVE; i < WAYS_TO_RECEIVE * KIND_COUNT; i++) {
        const int size = kinds[i / WAYS_TO_RECEIVE];
        const int capacity = i % 2 ? size - 1 : size / 3;
        note_case("way %d, %d bytes into %d", i % WAYS_TO_RECEIVE, size, capacity);
        if (is_sender) {
            send_now(comm, peer, TAG, size);
            continue;
        }
        MPI_Status status;
        char *buffer = new_blank((size_t)size);
        FAILS(receive_in_way(i % WAYS_TO_RECEIVE, buffer, capacity, &status), MPI_ERR_TRUNCATE);
        CHECK(status.MPI_SOURCE == peer && status.MPI_TAG == TAG);
        CHECK(is_blank(buffer + capacity, (size_t)(size - capacity)));
        check_message(buffer, capacity, TAG, size);
    }
}

/* The sender goes straight on to MPI_Finalize. */
TEST_CASE(finalize_delivers_what_is_buffered, PARTING_PAIRS)
{
    static char attached[KIND_COUNT * LARGE];
    if (is_sender)
        OK(MPI_Buffer_attach(attached, sizeof attached));
    else
        stay_away();
    for (int kind = 0; kind < KIND_COUNT; kind++) {
        if (is_sender) {
            void *data = new_message(TAG, kinds[kind]);
            MPI_Request send = start_send(BUFFERED, BLOCKING, data, kinds[kind], TAG);
            finish_send(&send, data, kinds[kind]);
        } else {
            receive_now(comm, peer, TAG, kinds[kind]);
        }
    }
}

int main(int argc, char **argv)
{
    return run_mpi_cases(argc, argv, MPI_THREAD_SINGLE);
}
