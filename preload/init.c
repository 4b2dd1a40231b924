#include "preload/init.h"

#include "base/clock.h"
#include "preload/adopt.h"
#include "preload/backend.h"
#include "preload/causes.h"
#include "preload/context.h"
#include "preload/entries.h"
#include "preload/idle_array.h"
#include "preload/launcher.h"
#include "preload/mistakes.h"

#include <sched.h>
#include <stdio.h>

/* MPI_Init has just brought all ranks together, so they are at most this far apart, unless a
 * session had started the host already. */
static const uint64_t roll_call_limit = 10 * NW_SECOND;
static const uint64_t roll_call_limit_per_rank = 10 * NW_MILLISECOND;
static atomic_bool has_had_session;
static bool is_host_ours; /* and not the plug-ins' */
static bool has_joined;
static nw_stand_aside_fn *stand_aside;

int nw_note_session(int error)
{
    has_had_session = true;
    return error;
}

/* A host that spins would use up a whole time slice in each step, on a crowded node. */
static int await(int error, int count, MPI_Request *requests, uint64_t deadline)
{
    for (int is_done = false; error == MPI_SUCCESS; sched_yield()) {
        error = nw_pmpi.Testall(count, requests, &is_done, MPI_STATUSES_IGNORE);
        if (is_done)
            return error;
        if (nw_clock_now() > deadline)
            return MPI_ERR_PENDING;
    }
    return error;
}

/* A rank without nearwire would never join a collective of ours, so each first hears from the rank
 * before it. */
static void call_roll(int rank, int size)
{
    const int before = (rank + size - 1) % size;
    MPI_Request requests[2];
    nw_pmpi.Irecv(NULL, 0, MPI_BYTE, before, nw_host.highest_tag, MPI_COMM_WORLD, &requests[0]);
    nw_pmpi.Isend(NULL, 0, MPI_BYTE, (rank + 1) % size, nw_host.highest_tag, MPI_COMM_WORLD,
                  &requests[1]);
    const uint64_t deadline = has_had_session ? UINT64_MAX
                                              : nw_clock_now() + roll_call_limit +
                                                    (uint64_t)size * roll_call_limit_per_rank;
    if (await(MPI_SUCCESS, 1, &requests[0], deadline) != MPI_SUCCESS) {
        char cause[256];
        snprintf(
            cause, sizeof cause,
            "rank %d runs without the preload, but rank %d runs with it. Start all ranks in one "
            "way, with nearwire installed at the same path on every node.",
            before, rank);
        nw_end_job(cause);
    }
    await(MPI_SUCCESS, 1, &requests[1], UINT64_MAX);
}

static int bcast(void *node, int root, void *bytes, size_t size)
{
    MPI_Request request;
    return await(nw_pmpi.Ibcast(bytes, (int)size, MPI_BYTE, root, *(MPI_Comm *)node, &request), 1,
                 &request, UINT64_MAX);
}

static int combine(MPI_Comm node, MPI_Op op, int *value)
{
    MPI_Request request;
    return await(nw_pmpi.Iallreduce(MPI_IN_PLACE, value, 1, MPI_INT, op, node, &request), 1,
                 &request, UINT64_MAX);
}

static int minimum(void *node, int *value)
{
    return combine(*(MPI_Comm *)node, MPI_MIN, value);
}

/* Returns false on all ranks of the node if they leave everything to the host. */
static bool join(MPI_Comm node)
{
    nw_bootstrap_t bootstrap = {.bcast = bcast, .minimum = minimum, .context = &node};
    nw_pmpi.Comm_rank(node, &bootstrap.rank);
    nw_pmpi.Comm_size(node, &bootstrap.size);
    int causes = bootstrap.size > 1 ? (int)nw_find_causes() : NW_CAUSE_ALONE;
    combine(node, MPI_BOR, &causes);
    if (!causes && nw_init_hosted(&bootstrap) != NW_OK) {
        if (bootstrap.rank == 0)
            nw_mpi_print_error();
        causes = NW_CAUSE_FAILURE;
    }
    nw_host_leave((unsigned)causes);
    has_joined = !causes;
    return !causes;
}

/* MPI_Finalize deletes the attributes of MPI_COMM_SELF, the oldest last, and MPICH then those of
 * MPI_COMM_WORLD. So until this callback, the program's own can still communicate. A receive or a
 * probe would fail if its source had left, so all ranks meet here. */
static int on_finalize(MPI_Comm comm, int key, void *value, void *unused)
{
    (void)comm, (void)key, (void)value, (void)unused;
    if (!nw_served_comms.is_open)
        return MPI_SUCCESS;
    nw_view_note_finalize();
    nw_barrier(nw_control);
    nw_adoption_close();
    nw_progress_close();
    nw_types_close();
    nw_pmpi.Comm_free(&nw_host.self);
    return MPI_SUCCESS;
}

static void watch_for_finalize(void)
{
    int key = 0;
    nw_pmpi.Comm_create_keyval(nw_copy_no_attribute, on_finalize, &key, NULL);
    nw_pmpi.Comm_set_attr(NW_BY_ABI(MPI_COMM_WORLD, MPI_COMM_SELF, MPI_COMM_SELF), key, NULL);
    nw_pmpi.Comm_free_keyval(&key);
}

/* Only now, since a later callback may still end a request. */
int nw_serve_finalize(int error)
{
    if (has_joined) {
        has_joined = false;
        nw_set_idle_hook(NULL, NULL);
        nw_finalize();
        nw_view_close();
        nw_array_close();
    }
    if (is_host_ours)
        nw_host_close();
    return error;
}

static void serve(MPI_Comm node, MPI_Comm everyone)
{
    nw_pmpi.Comm_dup(MPI_COMM_SELF, &nw_host.self);
    nw_pmpi.Comm_set_errhandler(nw_host.self, MPI_ERRORS_RETURN);
    if (nw_requests_open() != NW_OK || nw_types_open() != NW_OK ||
        nw_adoption_open(node) != NW_OK || nw_view_open(node) != NW_OK)
        nw_end_job("memory has run out");
    nw_progress_open(everyone);
    watch_for_finalize();
    if (everyone != node)
        nw_note_host_traffic();
}

/* A split has no nonblocking form, and MPICH's waits never yield. */
static MPI_Comm make_node_comm(int rank, int size)
{
    int is_whole_job = nw_has_hydra_one_node(size);
    combine(MPI_COMM_WORLD, MPI_LAND, &is_whole_job);
    MPI_Comm node;
    MPI_Request request;
    if (is_whole_job)
        await(nw_pmpi.Comm_idup(MPI_COMM_WORLD, &node, &request), 1, &request, UINT64_MAX);
    else
        nw_pmpi.Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, rank, MPI_INFO_NULL, &node);
    return node;
}

static void start(int rank, int size)
{
    call_roll(rank, size);
    MPI_Comm node = make_node_comm(rank, size);
    int node_size = 0;
    nw_pmpi.Comm_size(node, &node_size);
    MPI_Comm everyone = node;
    if (node_size < size)
        nw_pmpi.Comm_dup(MPI_COMM_WORLD, &everyone);
    const bool spans_nodes = everyone != node;
    if (join(node))
        serve(node, everyone);
    else
        nw_pmpi.Comm_free(&everyone);
    if (spans_nodes)
        nw_pmpi.Comm_free(&node);
}

static void init(void)
{
    int rank = 0;
    int size = 0;
    nw_pmpi.Comm_rank(MPI_COMM_WORLD, &rank);
    nw_pmpi.Comm_size(MPI_COMM_WORLD, &size);
    if (size == 1)
        nw_warn_of_foreign_launcher();
    /* There can be only one host, so this fails if the plug-ins are here. */
    const nw_host_t host = {.rank = rank,
                            .yields = nw_find_host_yielding(),
                            .largest_buffered = nw_find_largest_buffered(),
                            .program_state = nw_find_program_state,
                            .is_preloaded = true};
    is_host_ours = nw_host_open(&host) == NW_OK;
    if (!is_host_ours)
        return;
    int level = 0;
    nw_pmpi.Query_thread(&level);
    nw_host.has_threads = level == MPI_THREAD_MULTIPLE;
    const int *highest_tag = NULL;
    nw_pmpi.Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, &highest_tag, &(int){0});
    nw_host.highest_tag = *highest_tag;
    if (size > 1)
        start(rank, size);
    else
        nw_host_leave(NW_CAUSE_ALONE);
}

int nw_serve_init(int error)
{
    if (error != MPI_SUCCESS)
        return error;
    init();
    if (!has_joined)
        stand_aside(nw_host.library);
    return MPI_SUCCESS;
}

NW_API nw_backend_open_fn nw_backend_open;

/* A later standard may have calls that send or receive, which would pass nearwire by. */
nw_entry_fn *const *nw_backend_open(void *library, nw_stand_aside_fn *loaders)
{
    enum {
        OLDEST = 31,
        NEWEST = 50,
    };
    nw_host.library = library;
    stand_aside = loaders;
    nw_pmpi_find(library);
    int version = 0;
    int subversion = 0;
    nw_pmpi.Get_version(&version, &subversion);
    const int number = 10 * version + subversion;
    return number >= OLDEST && number <= NEWEST ? nw_entries : NULL;
}
