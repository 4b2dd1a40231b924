#include "preload/progress.h"

#include "base/tally.h"

#include <dlfcn.h>

enum {
    /* A side with no work that we know of may still have some. */
    TURNS_BETWEEN_POLLS_OF_HOST = 16,
    TURNS_BETWEEN_POLLS_OF_NEARWIRE = 64,
};

nw_progress_state_t nw_progress_state;

static MPI_Comm silent_comm;
static _Atomic MPI_Request endless_receive;
static void (*opal_progress)(void); /* NULL unless the host is Open MPI */
static atomic_bool is_hooked;

/* Each loop runs the other, but not back again. */
static _Thread_local bool is_in_other_loop;
/* Keeps Open MPI from yielding within nearwire's loop. Only a hint, and cheaper to read. */
static atomic_bool is_polling_host;

static bool is_due(bool has_work, atomic_uint *turns, unsigned idle_turns)
{
    return (has_work || nw_tally(turns) % idle_turns == 0) && !is_in_other_loop;
}

/* MPI has no call that only makes progress. On MPI_COMM_SELF a probe would make none, and over UCX
 * only one of Open MPI's in a hundred serves windows. */
static void poll_host(void)
{
    if (!opal_progress) {
        nw_pmpi.Iprobe(MPI_ANY_SOURCE, 0, silent_comm, &(int){0}, MPI_STATUS_IGNORE);
        return;
    }
    atomic_store_explicit(&is_polling_host, true, memory_order_relaxed);
    opal_progress();
    atomic_store_explicit(&is_polling_host, false, memory_order_relaxed);
}

static bool drive_host(void *unused)
{
    static atomic_uint turns;
    (void)unused;
    const bool has_work = nw_host_has_work();
    if (is_due(has_work, &turns, TURNS_BETWEEN_POLLS_OF_HOST)) {
        is_in_other_loop = true;
        poll_host();
        is_in_other_loop = false;
        nw_set_idle_hook_lazy(!has_work);
    }
    return has_work;
}

/* Open MPI's hook. It claims news to keep Open MPI from yielding, where nearwire decides that. */
static int drive_nearwire(void)
{
    static atomic_uint turns;
    if (!is_hooked ||
        !is_due(nw_progress_state.requests > 0 || nw_progress_state.unmapped_windows > 0, &turns,
                TURNS_BETWEEN_POLLS_OF_NEARWIRE))
        return atomic_load_explicit(&is_polling_host, memory_order_relaxed);
    is_in_other_loop = true;
    nw_progress();
    is_in_other_loop = false;
    return true;
}

/* MPICH's hook, which says whether it is over. */
static int drive_nearwire_until_end(void *unused)
{
    (void)unused;
    drive_nearwire();
    return !is_hooked;
}

static bool call_opal(const char *name)
{
    void (*function)(int (*hook)(void)) = NULL;
    *(void **)&function = dlsym(nw_host.library, name);
    if (function)
        function(drive_nearwire);
    return function != NULL;
}

static bool start_async(void)
{
    enum {
        NO_STREAM = 0x3c000000
    };
    int (*start)(int (*hook)(void *), void *state, int stream) = NULL;
    *(void **)&start = dlsym(nw_host.library, "PMPIX_Async_start");
    return start && start(drive_nearwire_until_end, NULL, NO_STREAM) == MPI_SUCCESS;
}

const bool *nw_find_host_yielding(void)
{
    static const bool never = false;
    const bool *setting = dlsym(nw_host.library, "opal_progress_yield_when_idle");
    return setting ? setting : &never;
}

void nw_progress_open(MPI_Comm silent)
{
    silent_comm = silent;
    endless_receive = MPI_REQUEST_NULL;
    *(void **)&opal_progress = dlsym(nw_host.library, "opal_progress");
    is_hooked = true;
    nw_progress_state.has_hook = call_opal("opal_progress_register") || start_async();
    nw_set_idle_hook(drive_host, NULL);
}

static void withdraw(MPI_Request receive)
{
    nw_pmpi.Cancel(&receive);
    nw_pmpi.Wait(&receive, MPI_STATUS_IGNORE);
}

void nw_progress_close(void)
{
    nw_set_idle_hook(NULL, NULL);
    call_opal("opal_progress_unregister");
    if (endless_receive != MPI_REQUEST_NULL)
        withdraw(endless_receive);
    endless_receive = MPI_REQUEST_NULL;
    nw_pmpi.Comm_free(&silent_comm);
}

/* It is posted on demand, because the host's matching has to pass over it. */
MPI_Request nw_endless_request(void)
{
    if (endless_receive != MPI_REQUEST_NULL || silent_comm == MPI_COMM_NULL)
        return endless_receive;
    int rank = 0;
    MPI_Request none = MPI_REQUEST_NULL;
    MPI_Request posted = MPI_REQUEST_NULL;
    nw_pmpi.Comm_rank(silent_comm, &rank);
    nw_pmpi.Irecv(NULL, 0, MPI_BYTE, rank, 0, silent_comm, &posted);
    if (!atomic_compare_exchange_strong(&endless_receive, &none, posted))
        withdraw(posted);
    return endless_receive;
}

/* With a hook, a program in the host's calls polls nearwire. */
nw_program_state_t nw_find_program_state(void)
{
    if (nw_progress_state.has_hook)
        return NW_PROGRAM_COMPUTES;
    if (nw_progress_state.host_calls > 0)
        return NW_PROGRAM_IS_IN_MPI;
    return nw_host_has_work() ? NW_PROGRAM_MAY_BE_IN_MPI : NW_PROGRAM_COMPUTES;
}

void nw_before_host_blocks(void)
{
    if (nw_needs_own_loop() ||
        (!nw_progress_state.has_hook && nw_progress_state.unmapped_windows > 0))
        nw_progress_in_background();
}

void nw_before_host_ends(void)
{
    is_hooked = false;
}

void nw_note_host_traffic(void)
{
    if (!nw_progress_state.has_host_traffic) {
        nw_progress_state.has_host_traffic = true;
        nw_set_idle_hook_lazy(false);
    }
    nw_before_host_blocks();
}

int nw_note_host_object(int error, int change)
{
    if (error == MPI_SUCCESS)
        nw_progress_state.host_objects += change;
    nw_set_idle_hook_lazy(false);
    return error;
}

/* MPICH answers first and polls after. Its own barrier would have taken in an origin's
 * MPI_Win_complete by now, and ours may not have. */
int nw_test_window(MPI_Win window, int *is_done)
{
    const int error = nw_pmpi.Win_test(window, is_done);
    if (error != MPI_SUCCESS || *is_done)
        return error;
    nw_progress();
    return nw_pmpi.Win_test(window, is_done);
}

typedef struct host_wait {
    MPI_Request *request;
    MPI_Status *status;
    int is_done;
    int error;
} host_wait_t;

/* MPICH's MPI_Test fails a file's request that MPI_Request_get_status has seen end. */
static bool test_host(void *context)
{
    host_wait_t *wait = context;
    if (!wait->is_done && wait->error == MPI_SUCCESS)
        wait->error = nw_pmpi.Testany(1, wait->request, &(int){0}, &wait->is_done, wait->status);
    return wait->is_done || wait->error != MPI_SUCCESS;
}

// NOLINTNEXTLINE(readability-non-const-parameter): it misses the initializer
int nw_await_host(int error, MPI_Request *request, MPI_Status *status)
{
    host_wait_t wait = {.request = request, .status = status, .error = error};
    nw_progress_state.host_objects++;
    nw_wait_until(test_host, &wait);
    nw_progress_state.host_objects--;
    return wait.error;
}
