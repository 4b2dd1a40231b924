#include "preload/view.h"

#include "preload/context.h"
#include "preload/entries.h"

#include <stdio.h>
#include <stdlib.h>
#include <unwind.h>

static nw_host_view_t view;
static int *world_ranks;
static atomic_bool has_begun_finalize;

static bool has_threads(void)
{
    return nw_host.has_threads;
}

static bool is_finalizing(void)
{
    return has_begun_finalize;
}

static const char *name_comm(const void *owner)
{
    const nw_served_comm_t *const comm = owner;
    if (comm->name[0])
        return comm->name;
    if (comm->context == NW_CONTEXT_OF_WORLD)
        return "MPI_COMM_WORLD";
    return comm->context == NW_CONTEXT_OF_SELF ? "MPI_COMM_SELF" : NULL;
}

/* A stub jumps to its entry, and so leaves no frame. */
static const char *name_call(void *address)
{
    const uintptr_t function = (uintptr_t)_Unwind_FindEnclosingFunction(address);
    for (size_t i = 0; i < NW_CALL_COUNT; i++)
        if ((uintptr_t)nw_entries[i] == function)
            return nw_entry_names[i];
    return NULL;
}

static void find_world_ranks(MPI_Comm node, int size)
{
    MPI_Group from;
    MPI_Group to;
    nw_pmpi.Comm_group(node, &from);
    nw_pmpi.Comm_group(MPI_COMM_WORLD, &to);
    for (int rank = 0; rank < size; rank++)
        nw_pmpi.Group_translate_ranks(from, 1, &rank, to, &world_ranks[rank]);
    nw_pmpi.Group_free(&from);
    nw_pmpi.Group_free(&to);
}

nw_result_t nw_view_open(MPI_Comm node)
{
    const int size = nw_size(nw_world());
    world_ranks = malloc((size_t)size * sizeof *world_ranks);
    if (!world_ranks)
        return NW_ERR_NO_MEMORY;
    find_world_ranks(node, size);
    view = (nw_host_view_t){
        .world_ranks = world_ranks,
        .has_threads = has_threads,
        .is_finalizing = is_finalizing,
        .name_comm = name_comm,
        .name_call = name_call,
        .awaits_requests = nw_awaits_own_requests,
    };
    nw_pmpi.Comm_size(MPI_COMM_WORLD, &view.world_size);
    nw_host_set_view(&view);
    return NW_OK;
}

void nw_view_close(void)
{
    nw_host_set_view(NULL);
    free(world_ranks);
}

void nw_view_note_finalize(void)
{
    has_begun_finalize = true;
}

int nw_note_comm_name(int error, MPI_Comm comm, const char *name)
{
    nw_served_comm_t *const served = error == MPI_SUCCESS ? nw_served_comm(comm) : NULL;
    if (served)
        snprintf(served->name, sizeof served->name, "%s", name);
    return error;
}
