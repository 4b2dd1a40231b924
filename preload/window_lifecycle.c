#include "preload/window_lifecycle.h"

#include "base/pages.h"
#include "mpi/result.h"
#include "mpi/rma.h"
#include "preload/adopt.h"
#include "preload/causes.h"
#include "preload/mistakes.h"
#include "preload/progress.h"
#include "preload/window_aliases.h"
#include "preload/window_attributes.h"

#include <stdlib.h>
#include <string.h>

enum {
    LONGEST_HINT = 31,
    LOWEST_ADDRESS = 4096, /* not 0, from which a rank's accesses to itself are slower */
};

/* By whether it is allocated. Open MPI may have no component for a window of one rank. */
static atomic_bool has_stand_in_failed[2];

/* Gives "" if it is not there. */
static const char *read_hint(MPI_Info info, const char *name, char value[LONGEST_HINT + 1])
{
    value[0] = '\0';
    if (info != MPI_INFO_NULL)
        nw_pmpi.Info_get(info, name, LONGEST_HINT, value, &(int){0});
    return value;
}

static bool has_hint(MPI_Info info, const char *name, const char *expected)
{
    return strcmp(read_hint(info, name, (char[LONGEST_HINT + 1]){0}), expected) == 0;
}

static bool are_valid(const nw_served_window_t *window, const nw_window_arguments_t *arguments)
{
    return arguments->size >= 0 && arguments->unit > 0 && arguments->unit <= INT_MAX &&
           arguments->handle && (arguments->base || !nw_window_is_allocated(window));
}

/* For reasons that other ranks may lack. */
static bool needs_host(const nw_served_window_t *window, const nw_window_arguments_t *arguments)
{
    char value[LONGEST_HINT + 1];
    const size_t alignment =
        strtoul(read_hint(arguments->info, "mpi_minimum_memory_alignment", value), NULL, 10);
    return has_stand_in_failed[nw_window_is_allocated(window)] || alignment > nw_page_size() ||
           !are_valid(window, arguments) || has_hint(arguments->info, "nearwire", "false") ||
           nw_may_notify_through_windows();
}

static int call_host(nw_served_window_t *window, const nw_window_arguments_t *arguments)
{
    const int unit = (int)arguments->unit;
    if (window->flavor == MPI_WIN_FLAVOR_DYNAMIC)
        return nw_pmpi.Win_create_dynamic(arguments->info, nw_host.self, &window->handle);
    if (window->flavor == MPI_WIN_FLAVOR_CREATE)
        return nw_pmpi.Win_create(arguments->base, arguments->size, unit, arguments->info,
                                  nw_host.self, &window->handle);
    /* Only Open MPI's needs an address of its own. */
    return (window->flavor == MPI_WIN_FLAVOR_SHARED
                ? nw_pmpi.Win_allocate_shared
                : nw_pmpi.Win_allocate)(NW_BY_ABI(0, 1, 0), unit, arguments->info, nw_host.self,
                                        &window->stand_in_base, &window->handle);
}

static bool make_stand_in(nw_served_window_t *window, const nw_window_arguments_t *arguments)
{
    nw_guard(&nw_host.self_mutex);
    nw_enter_host(MPI_COMM_NULL);
    const int error = nw_leave_host(call_host(window, arguments));
    nw_unguard(&nw_host.self_mutex);
    if (error != MPI_SUCCESS && NW_BY_ABI(false, true, false))
        has_stand_in_failed[nw_window_is_allocated(window)] = true;
    return error == MPI_SUCCESS;
}

/* Only Open MPI checks that an access lies within a window, and osc/ucx only in a dynamic one.
 * Programs miss theirs at either end, so otherwise nearwire's window is all of the program's
 * memory. */
static bool exposes_all_memory(const nw_served_window_t *window)
{
    enum {
        LONGEST_NAME = 128
    };
    if (NW_BY_ABI(true, false, true))
        return !nw_window_is_allocated(window);
    char name[LONGEST_NAME + 1] = "";
    if (window->flavor == MPI_WIN_FLAVOR_CREATE)
        nw_pmpi.Win_get_name(window->handle, name, &(int){0});
    return strstr(name, "ucx window") != NULL;
}

static nw_window_part_t describe_own_part(const nw_served_window_t *window,
                                          const nw_window_arguments_t *arguments)
{
    return (nw_window_part_t){
        .size = arguments->size,
        .unit = arguments->unit,
        .start = window->exposes_all_memory ? (uintptr_t)arguments->base - LOWEST_ADDRESS : 0,
        .has_no_base = !arguments->base,
        .allows_gaps = has_hint(arguments->info, "alloc_shared_noncontig", "true"),
        .needs_host = !window->has_stand_in,
    };
}

static nw_win_options_t options_for(const nw_served_window_t *window,
                                    const nw_window_arguments_t *arguments)
{
    const size_t size = (size_t)arguments->size;
    if (window->exposes_all_memory)
        return (nw_win_options_t){NW_WIN_OWN, PTRDIFF_MAX / 2, nw_mpi_at(LOWEST_ADDRESS, 0),
                                  nw_mpi_combine};
    if (!nw_window_is_allocated(window))
        return (nw_win_options_t){window->flavor == MPI_WIN_FLAVOR_DYNAMIC ? NW_WIN_DYNAMIC
                                                                           : NW_WIN_OWN,
                                  size, arguments->base, nw_mpi_combine};
    if (window->flavor == MPI_WIN_FLAVOR_SHARED && !window->has_gaps)
        return (nw_win_options_t){NW_WIN_CONTIGUOUS, size, NULL, nw_mpi_combine};
    return (nw_win_options_t){window->flavor == MPI_WIN_FLAVOR_SHARED ? NW_WIN_SHARED
                                                                      : NW_WIN_ALLOCATED,
                              nw_whole_pages(size), NULL, nw_mpi_combine};
}

static nw_result_t free_inner(nw_served_window_t *window)
{
    nw_aliases_remove(window);
    const nw_result_t result = nw_win_free(window->inner);
    window->inner = NULL;
    return result;
}

/* Collective, and all ranks get the same answer. */
static bool make_inner(nw_served_window_t *window, const nw_window_arguments_t *arguments)
{
    const nw_window_part_t own = describe_own_part(window, arguments);
    if (nw_allgather(window->comm->inner, &own, window->parts, sizeof own) != NW_OK)
        return false;
    window->has_gaps = window->flavor == MPI_WIN_FLAVOR_SHARED;
    for (int rank = 0; rank < window->size; rank++) {
        if (window->parts[rank].needs_host)
            return false;
        window->has_gaps &= window->parts[rank].allows_gaps;
    }
    const nw_win_options_t options = options_for(window, arguments);
    if (nw_win_create(window->comm->inner, &options, &window->inner) != NW_OK)
        return false;
    const bool is_allocated = nw_window_is_allocated(window);
    window->base = is_allocated ? nw_window_base(window, window->comm->rank) : arguments->base;
    if (!is_allocated) {
        nw_aliases_add(window);
        nw_barrier(window->comm->inner);
    }
    return true;
}

/* Open MPI has the plug-ins' rules. MPICH's are looser in some ways and stricter in others, so
 * epoch.c checks those. Every host needs its target for an access to the program's memory, but only
 * one with a hook would have a target poll nearwire while it waits for another node. */
static void set_rules(nw_served_window_t *window)
{
    window->checks_epochs = nw_does_host_check_like_mpich();
    window->epoch = window->checks_epochs ? NW_EPOCH_NONE : NW_EPOCH_OPEN;
    const bool needs_no_epoch = NW_BY_ABI(true, false, true) || nw_window_is_allocated(window);
    window->has_bursts = nw_progress_state.has_hook || !nw_progress_state.has_host_traffic;
    nw_win_relax(window->inner, NW_RULE_RANGES | (window->has_bursts ? NW_RULE_INDEPENDENCE : 0) |
                                    (window->checks_epochs ? 0 : NW_RULE_LOCKS) |
                                    (needs_no_epoch ? NW_RULE_EPOCHS : 0));
}

static void serve(nw_served_window_t *window, const nw_window_arguments_t *arguments)
{
    set_rules(window);
    window->is_mapped = nw_window_is_allocated(window);
    for (int rank = 0; rank < window->size; rank++)
        window->is_mapped &= nw_win_base(window->inner, rank) != NULL;
    nw_progress_state.unmapped_windows += !window->is_mapped;
    nw_comm_hold(window->comm);
    nw_pmpi.Comm_group(arguments->comm, &window->group);
    nw_window_await_handle(window->handle);
    if (!nw_window_file(window))
        nw_end_job("memory has run out");
    nw_window_attributes_open(window);
    if (nw_window_is_allocated(window))
        *(void **)arguments->base = window->base;
    *arguments->handle = window->handle;
}

/* The host is as fast on one rank. */
bool nw_make_window(const nw_window_arguments_t *arguments)
{
    nw_served_comm_t *const comm = nw_served_comm(arguments->comm);
    if (!comm || comm->size == 1)
        return false;
    nw_served_window_t *const window =
        calloc(1, sizeof *window + (size_t)comm->size * sizeof *window->parts);
    if (!window) {
        nw_end_job("memory has run out");
        return false;
    }
    window->size = comm->size;
    window->flavor = arguments->flavor;
    window->comm = comm;
    nw_list_init(&window->link);
    window->has_stand_in = !needs_host(window, arguments) && make_stand_in(window, arguments);
    window->exposes_all_memory = window->has_stand_in && exposes_all_memory(window);
    if (make_inner(window, arguments)) {
        serve(window, arguments);
        return true;
    }
    if (window->has_stand_in)
        nw_pmpi.Win_free(&window->handle);
    free(window);
    return false;
}

int nw_note_host_window(int error, const MPI_Win *handle)
{
    if (error == MPI_SUCCESS)
        nw_window_await_handle(*handle);
    return nw_note_host_object(error, 1);
}

/* MPICH deletes the program's attributes while their callbacks can still use the window, and Open
 * MPI once no rank does. */
int nw_free_window(nw_served_window_t *window, MPI_Win *handle)
{
    if (window->checks_epochs &&
        (window->epoch >= NW_EPOCH_IN_FENCE || window->locks > 0 || window->is_posted))
        return nw_window_raise(window, MPI_ERR_RMA_SYNC);
    const nw_result_t first = NW_BY_ABI(false, true, false) ? free_inner(window) : NW_OK;
    const int error = nw_pmpi.Win_free(handle);
    if (error != MPI_SUCCESS)
        return error;
    nw_window_attributes_close(window);
    nw_window_unfile(window);
    const nw_result_t result = window->inner ? free_inner(window) : first;
    nw_pmpi.Group_free(&window->group);
    nw_progress_state.unmapped_windows -= !window->is_mapped;
    nw_comm_release(window->comm);
    free(window);
    return result == NW_OK ? MPI_SUCCESS : nw_raise(MPI_COMM_NULL, nw_mpi_error_of(result));
}
