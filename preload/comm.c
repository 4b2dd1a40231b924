#include "preload/comm.h"

#include "mpi/result.h"
#include "preload/context.h"
#include "preload/mistakes.h"
#include "preload/progress.h"

#include <stdio.h>
#include <stdlib.h>

nw_served_comms_t nw_served_comms;

/* The versions of MPICH that have a hook report this. Beside requests, a message may still be meant
 * for one of them. */
static bool is_left_with_message(const nw_served_comm_t *comm)
{
    bool is_found = false;
    if (nw_served_comms.is_open && !nw_host.has_threads && comm->holders == 1 &&
        nw_progress_state.has_hook && nw_is_host_strict())
        nw_iprobe(comm->inner, NW_ANY_SOURCE, NW_ANY_TAG, &is_found, NULL);
    return is_found;
}

typedef struct ending {
    nw_served_comm_t *comm;
    const struct ending *outer;
} ending_t;

static _Thread_local const ending_t *endings;

NW_OUT_OF_LINE nw_served_comm_t *nw_find_ending_comm(MPI_Comm handle)
{
    const ending_t *ending = endings;
    while (ending && ending->comm->handle != handle)
        ending = ending->outer;
    return ending ? ending->comm : NULL;
}

/* The handle leaves the map first, since the host may at once give it to another thread. An
 * attribute could tell of the end too, but adds a twentieth to the cost of a communicator. */
static int have_host_free(int (*call)(MPI_Comm *handle), MPI_Comm *handle, nw_served_comm_t *comm)
{
    const ending_t ending = {comm, endings};
    endings = &ending;
    nw_add(&nw_served_comms.ending, 1);
    nw_handle_remove(&nw_served_comms.map, comm->handle);
    const int error = call(handle);
    nw_add(&nw_served_comms.ending, -1);
    endings = ending.outer;
    if (error != MPI_SUCCESS)
        nw_handle_add(&nw_served_comms.map, comm->handle, comm);
    return error;
}

static bool has_handler(MPI_Comm handle, MPI_Errhandler expected)
{
    MPI_Errhandler handler;
    if (nw_pmpi.Comm_get_errhandler(handle, &handler) != MPI_SUCCESS)
        return false;
    const bool is_expected = handler == expected;
    nw_pmpi.Errhandler_free(&handler);
    return is_expected;
}

/* A callback may yet receive a message that is left. */
int nw_free_comm(int (*call)(MPI_Comm *handle), MPI_Comm *handle)
{
    nw_served_comm_t *const comm = handle ? nw_served_comm(*handle) : NULL;
    if (!comm || comm->context < NW_FIRST_LEASED_CONTEXT)
        return call(handle);
    const bool has_message = is_left_with_message(comm);
    const bool returns_errors = has_message && has_handler(*handle, MPI_ERRORS_RETURN);
    const int error = have_host_free(call, handle, comm);
    if (error != MPI_SUCCESS)
        return error;
    const bool is_mistake = has_message && is_left_with_message(comm);
    comm->handle = MPI_COMM_NULL;
    nw_comm_release(comm);
    if (!is_mistake)
        return MPI_SUCCESS;
    fputs("nearwire: a communicator was freed with a message that was not received\n", stderr);
    return returns_errors ? MPI_ERR_OTHER : nw_raise(MPI_COMM_NULL, MPI_ERR_OTHER);
}

void nw_comms_open(void)
{
    nw_served_comms.is_open = true;
}

void nw_comms_close(void)
{
    nw_served_comms.is_open = false;
    nw_served_comms.world = NULL;
}

nw_served_comm_t *nw_comm_draft(int rank, int size)
{
    nw_served_comm_t *draft = malloc(sizeof *draft + (size_t)size * sizeof *draft->members);
    if (draft)
        *draft = (nw_served_comm_t){.rank = rank, .size = size, .holders = 1};
    return draft;
}

nw_result_t nw_comm_serve(nw_served_comm_t *draft, MPI_Comm handle, uint32_t context)
{
    draft->handle = handle;
    draft->context = context;
    nw_result_t result =
        context ? nw_comm_create(context, draft->members, draft->size, draft->rank, &draft->inner)
                : NW_ERR_NO_MEMORY;
    nw_comm_set_owner(draft->inner, draft);
    if (result == NW_OK && !nw_handle_add(&nw_served_comms.map, handle, draft))
        result = NW_ERR_NO_MEMORY;
    if (result != NW_OK)
        nw_comm_end(draft);
    else if (handle == MPI_COMM_WORLD)
        nw_served_comms.world = draft;
    return result;
}

int nw_note_revocation(int error, nw_served_comm_t *comm)
{
    if (error != MPI_SUCCESS)
        return error;
    nw_handle_remove(&nw_served_comms.map, comm->handle);
    if (comm == nw_served_comms.world)
        nw_served_comms.world = NULL;
    else
        nw_comm_release(comm);
    return MPI_SUCCESS;
}

NW_OUT_OF_LINE void nw_comm_end(nw_served_comm_t *comm)
{
    nw_comm_free(comm->inner);
    if (!comm->batch)
        nw_context_give_back(comm->context);
    nw_context_batch_release(comm->batch);
    nw_context_batch_release(comm->next_batch);
    free(comm->topology);
    free(comm);
}

/* MPICH gives MPI_COMM_WORLD the errors of a communicator whose handler was never set, such as one
 * from MPI_Comm_create. Yet it reports MPI_ERRORS_ARE_FATAL for it, and calls that if asked to. */
static bool lacks_handler(MPI_Comm handle)
{
    const nw_served_comm_t *const comm = nw_served_comm(handle);
    return NW_BY_ABI(true, false, true) && comm && !comm->is_set_fatal &&
           has_handler(handle, MPI_ERRORS_ARE_FATAL);
}

int nw_raise(MPI_Comm handle, int error)
{
    const bool is_worlds = handle == MPI_COMM_NULL || lacks_handler(handle);
    nw_pmpi.Comm_call_errhandler(is_worlds ? MPI_COMM_WORLD : handle, error);
    return error;
}

NW_OUT_OF_LINE int nw_conclude_failure(const nw_served_comm_t *comm, nw_result_t result)
{
    return result == NW_ERR_ARGUMENT ? NW_PASS : nw_raise(comm->handle, nw_mpi_error_of(result));
}
