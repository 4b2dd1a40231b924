/* Nearwire's requests and the host's in one array, in every call that waits or tests. */
#include "tests/preload/beside_host/files.h"
#include "tests/preload/beside_host/host_window.h"

typedef enum slot {
    RECEIVE,
    BRIDGE_RECEIVE,
    NOTHING,
    SEND,
    BRIDGE_SEND,
    GENERALIZED,
    PERSISTENT,
    FILE_WRITE,
    REDUCTION,
    WINDOW_GET,
    DUPLICATION,
    SLOT_COUNT,
} slot_t;

static MPI_Request requests[SLOT_COUNT];
static MPI_Status statuses[SLOT_COUNT];
static int completions[SLOT_COUNT];

static MPI_Comm bridge;
static MPI_Win win;
static MPI_File file;

/* What the requests read and write. */
typedef struct operands {
    void *sent, *received, *bridged;
    MPI_Comm copy;
    int sum, fetched;
} operands_t;

static int describe_generalized(void *state, MPI_Status *status)
{
    (void)state;
    status->MPI_SOURCE = 0;
    status->MPI_TAG = OTHER_TAG;
    OK(MPI_Status_set_cancelled(status, false));
    return MPI_Status_set_elements(status, MPI_BYTE, 3);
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

static void start_all(operands_t *on)
{
    *on = (operands_t){new_message(me, LARGE), new_blank(LARGE), new_blank(LARGE), .sum = 1};
    memset(completions, 0, sizeof completions);
    memset(statuses, 0, sizeof statuses);
    requests[NOTHING] = MPI_REQUEST_NULL;
    OK(MPI_Irecv(on->received, LARGE, MPI_BYTE, peer, TAG, comm, &requests[RECEIVE]));
    OK(MPI_Irecv(on->bridged, LARGE, MPI_BYTE, 0, TAG, bridge, &requests[BRIDGE_RECEIVE]));
    OK(MPI_Isend(on->sent, LARGE, MPI_BYTE, peer, TAG, comm, &requests[SEND]));
    OK(MPI_Isend(on->sent, LARGE, MPI_BYTE, 0, TAG, bridge, &requests[BRIDGE_SEND]));
    OK(MPI_Grequest_start(describe_generalized, free_nothing, cancel_nothing, NULL,
                          &requests[GENERALIZED]));
    OK(MPI_Grequest_complete(requests[GENERALIZED]));
    OK(MPI_Recv_init(NULL, 0, MPI_BYTE, peer, OTHER_TAG, comm, &requests[PERSISTENT]));
    OK(MPI_Start(&requests[PERSISTENT]));
    OK(MPI_File_iwrite_at(file, me, on->sent, 1, MPI_BYTE, &requests[FILE_WRITE]));
    OK(MPI_Iallreduce(MPI_IN_PLACE, &on->sum, 1, MPI_INT, MPI_SUM, comm, &requests[REDUCTION]));
    OK(MPI_Rget(&on->fetched, 1, MPI_INT, peer, 0, 1, MPI_INT, win, &requests[WINDOW_GET]));
    OK(MPI_Comm_idup(comm, &on->copy, &requests[DUPLICATION]));
    send_now(comm, peer, OTHER_TAG, 0);
}

static void check_all(operands_t *on)
{
    OK(MPI_Request_free(&requests[PERSISTENT]));
    for (slot_t slot = 0; slot < SLOT_COUNT; slot++)
        CHECK(requests[slot] == MPI_REQUEST_NULL && completions[slot] == (slot != NOTHING));
    check_status(&statuses[RECEIVE], peer, TAG, LARGE);
    check_status(&statuses[BRIDGE_RECEIVE], 0, TAG, LARGE);
    check_status(&statuses[GENERALIZED], 0, OTHER_TAG, 3);
    check_status(&statuses[PERSISTENT], peer, OTHER_TAG, 0);
    check_message(on->received, LARGE, peer, LARGE);
    check_message(on->bridged, LARGE, peer, LARGE);
    CHECK_EQ(on->sum, 2);
    CHECK_EQ(on->fetched, 100 + peer);
    OK(MPI_Allreduce(MPI_IN_PLACE, &on->sum, 1, MPI_INT, MPI_SUM, on->copy));
    CHECK_EQ(on->sum, 4);
    OK(MPI_Comm_free(&on->copy));
    free(on->sent);
}

static void complete_three_times(void (*complete)(void))
{
    MPI_Comm alone;
    OK(MPI_Comm_split(comm, me, 0, &alone));
    OK(MPI_Intercomm_create(alone, 0, comm, peer, TAG, &bridge));
    win = new_host_window(100 + me);
    OK(MPI_Win_lock_all(0, win));
    file = open_scratch_file();
    for (int late_rank = -1; late_rank < 2; late_rank++) {
        operands_t operands;
        if (me == late_rank)
            stay_away();
        start_all(&operands);
        complete();
        check_all(&operands);
    }
    OK(MPI_File_close(&file));
    OK(MPI_Win_unlock_all(win));
    OK(MPI_Win_free(&win));
    OK(MPI_Comm_free(&bridge));
    OK(MPI_Comm_free(&alone));
}

/* Defines a case whose body completes the requests. */
#define COMPLETED_BY(name)                        \
    static void complete_by_##name(void);         \
    TEST_CASE(mixed_in_##name, PAIRS)             \
    {                                             \
        complete_three_times(complete_by_##name); \
    }                                             \
    static void complete_by_##name(void)

static void count_all(void)
{
    for (slot_t slot = 0; slot < SLOT_COUNT; slot++)
        completions[slot] += slot != NOTHING;
}

static void count_some(int count, const int *slots, const MPI_Status *found)
{
    for (int i = 0; i < count && slots[i] != MPI_UNDEFINED; i++) {
        completions[slots[i]]++;
        statuses[slots[i]] = found[i];
    }
}

COMPLETED_BY(wait)
{
    for (slot_t slot = 0; slot < SLOT_COUNT; slot++)
        OK(MPI_Wait(&requests[slot], &statuses[slot]));
    count_all();
}

COMPLETED_BY(test)
{
    for (slot_t slot = SLOT_COUNT; slot-- > 0;)
        for (int done = false; !done;)
            OK(MPI_Test(&requests[slot], &done, &statuses[slot]));
    count_all();
}

COMPLETED_BY(waitall)
{
    OK(MPI_Waitall(SLOT_COUNT, requests, statuses));
    count_all();
}

/* MPICH's own calls that look at all requests fail a file's, if they meet it again once it ends. */
static void finish_file_write(void)
{
    OK(MPI_Wait(&requests[FILE_WRITE], MPI_STATUS_IGNORE));
}

COMPLETED_BY(testall)
{
    finish_file_write();
    for (int done = false; !done;) {
        CHECK(requests[RECEIVE] != MPI_REQUEST_NULL && requests[BRIDGE_SEND] != MPI_REQUEST_NULL);
        OK(MPI_Testall(SLOT_COUNT, requests, &done, statuses));
    }
    count_all();
}

COMPLETED_BY(waitany)
{
    for (int slot = 0; slot != MPI_UNDEFINED;) {
        MPI_Status status = {0};
        OK(MPI_Waitany(SLOT_COUNT, requests, &slot, &status));
        count_some(1, &slot, &status);
    }
}

COMPLETED_BY(testany)
{
    for (int slot = 0, done = false; !done || slot != MPI_UNDEFINED;) {
        MPI_Status status = {0};
        OK(MPI_Testany(SLOT_COUNT, requests, &slot, &done, &status));
        count_some(done, &slot, &status);
    }
}

static void complete_by_some(__typeof__(MPI_Waitsome) *call)
{
    for (int count = 0; count != MPI_UNDEFINED;) {
        int slots[SLOT_COUNT];
        MPI_Status found[SLOT_COUNT] = {0};
        OK(call(SLOT_COUNT, requests, &count, slots, found));
        count_some(count, slots, found);
    }
}

COMPLETED_BY(waitsome)
{
    complete_by_some(MPI_Waitsome);
}

COMPLETED_BY(testsome)
{
    complete_by_some(MPI_Testsome);
}

static void release_all(void)
{
    CHECK(requests[RECEIVE] != MPI_REQUEST_NULL && requests[BRIDGE_RECEIVE] != MPI_REQUEST_NULL);
    OK(MPI_Waitall(SLOT_COUNT, requests, MPI_STATUSES_IGNORE));
    count_all();
}

COMPLETED_BY(get_status)
{
#if defined(MPICH_NUMVERSION) && MPICH_NUMVERSION < 40100000 /* whose call drives no file */
    finish_file_write();
#endif
    for (slot_t slot = 0; slot < SLOT_COUNT; slot++)
        for (int done = false; !done;)
            OK(MPI_Request_get_status(requests[slot], &done, &statuses[slot]));
    release_all();
}

#if MPI_VERSION * 10 + MPI_SUBVERSION >= 41
COMPLETED_BY(get_status_all)
{
    finish_file_write();
    for (int done = false; !done;)
        OK(MPI_Request_get_status_all(SLOT_COUNT, requests, &done, statuses));
    release_all();
}

COMPLETED_BY(get_status_some)
{
    for (int count = 0; count != MPI_UNDEFINED;) {
        int slots[SLOT_COUNT];
        MPI_Status found[SLOT_COUNT] = {0};
        OK(MPI_Request_get_status_some(SLOT_COUNT, requests, &count, slots, found));
        count_some(count, slots, found);
        for (int i = 0; i < count; i++)
            OK(MPI_Wait(&requests[slots[i]], MPI_STATUS_IGNORE));
    }
}

COMPLETED_BY(get_status_any)
{
    for (int slot = 0, done = false; !done || slot != MPI_UNDEFINED;) {
        MPI_Status status = {0};
        OK(MPI_Request_get_status_any(SLOT_COUNT, requests, &slot, &done, &status));
        count_some(done, &slot, &status);
        if (done && slot != MPI_UNDEFINED)
            OK(MPI_Wait(&requests[slot], MPI_STATUS_IGNORE));
    }
}
#endif

#ifdef MPICH_NUMVERSION
/* Hosts go on polling one that is complete. */
static int send_when_polled(void *state, MPI_Status *status)
{
    (void)status;
    MPI_Request *const unpolled = state;
    const MPI_Request request = *unpolled;
    if (request == MPI_REQUEST_NULL)
        return MPI_SUCCESS;
    *unpolled = MPI_REQUEST_NULL;
    send_now(comm, peer, TAG, 0);
    return MPI_Grequest_complete(request);
}

static int wait_for_nothing(int count, void **states, double timeout, MPI_Status *status)
{
    (void)count, (void)states, (void)timeout, (void)status;
    return MPI_SUCCESS;
}

/* The suite also runs it alone, so that the host has had no other work. */
TEST_CASE(testall_polls_a_generalized_request_behind_a_pending_one, PAIRS)
{
    MPI_Request pair[2];
    MPI_Request unpolled;
    OK(MPI_Irecv(NULL, 0, MPI_BYTE, peer, TAG, comm, &pair[0]));
    OK(MPIX_Grequest_start(describe_generalized, free_nothing, cancel_nothing, send_when_polled,
                           wait_for_nothing, &unpolled, &unpolled));
    pair[1] = unpolled;
    for (int done = false; !done;)
        OK(MPI_Testall(2, pair, &done, MPI_STATUSES_IGNORE));
}

TEST_CASE(testall_reports_the_hosts_failure_behind_a_pending_request, PAIRS)
{
    MPI_Request pair[2];
    MPI_Status ends[2];
    OK(MPI_Intercomm_create(MPI_COMM_SELF, 0, comm, peer, OTHER_TAG, &bridge));
    OK(MPI_Comm_set_errhandler(bridge, MPI_ERRORS_RETURN));
    OK(MPI_Irecv(NULL, 0, MPI_BYTE, peer, TAG, comm, &pair[0]));
    OK(MPI_Irecv(&(char){0}, 1, MPI_BYTE, 0, TAG, bridge, &pair[1]));
    send_now(bridge, 0, TAG, 2);
    int error = MPI_SUCCESS;
    int done = false;
    while (error == MPI_SUCCESS)
        error = MPI_Testall(2, pair, &done, ends);
    CHECK_EQ(class_of(error), MPI_ERR_IN_STATUS);
    CHECK(!done && pair[0] != MPI_REQUEST_NULL);
    CHECK_EQ(ends[0].MPI_ERROR, MPI_ERR_PENDING);
    CHECK_EQ(class_of(ends[1].MPI_ERROR), MPI_ERR_TRUNCATE);
    if (pair[1] != MPI_REQUEST_NULL) /* newer hosts leave it */
        CHECK_EQ(class_of(MPI_Wait(&pair[1], MPI_STATUS_IGNORE)), MPI_ERR_TRUNCATE);
    OK(MPI_Barrier(comm));
    send_now(comm, peer, TAG, 0);
    OK(MPI_Wait(&pair[0], MPI_STATUS_IGNORE));
    OK(MPI_Comm_free(&bridge));
}
#endif
