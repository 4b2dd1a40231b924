#include "preload/window.h"

#include "base/pages.h"
#include "mpi/result.h"
#include "mpi/trial.h"

#include <sched.h>
#include <string.h>

nw_window_shortcut_t nw_window_shortcuts[1 << NW_WINDOW_SHORTCUT_BITS];
static nw_handle_map_t windows;
static atomic_int without_shortcut; /* how many only the map has */

bool nw_window_file(nw_served_window_t *window)
{
    nw_window_shortcut_t *const shortcut = nw_window_shortcut(window->handle);
    if (atomic_compare_exchange_strong(&shortcut->window, &(nw_served_window_t *){NULL}, window)) {
        shortcut->handle = window->handle;
        return true;
    }
    nw_add(&without_shortcut, 1);
    return nw_handle_add(&windows, window->handle, window) != NULL;
}

void nw_window_unfile(const nw_served_window_t *window)
{
    nw_window_shortcut_t *const shortcut = nw_window_shortcut(window->handle);
    if (shortcut->handle != window->handle) {
        nw_handle_remove(&windows, window->handle);
        nw_add(&without_shortcut, -1);
        return;
    }
    shortcut->handle = 0;
    shortcut->window = NULL;
}

void nw_window_await_handle(MPI_Win handle)
{
    while (nw_served_window(handle))
        sched_yield();
}

NW_OUT_OF_LINE nw_served_window_t *nw_window_look_up(MPI_Win handle)
{
    return without_shortcut > 0 ? nw_handle_find(&windows, handle) : NULL;
}

void *nw_window_base(const nw_served_window_t *window, int rank)
{
    const bool has_none = window->parts[rank].size == 0 && NW_BY_ABI(true, window->has_gaps, true);
    return has_none ? NULL : nw_win_base(window->inner, rank);
}

/* MPICH gives MPI_COMM_WORLD the errors of a window whose handler was never set. */
int nw_window_raise(const nw_served_window_t *window, int error)
{
    if (NW_BY_ABI(true, false, true) && !window->has_handler)
        return nw_raise(MPI_COMM_NULL, error);
    nw_pmpi.Win_call_errhandler(window->handle, error);
    return error;
}

NW_OUT_OF_LINE int nw_window_conclude_failure(const nw_served_window_t *window, nw_result_t result)
{
    return nw_window_raise(window,
                           result == NW_ERR_STATE ? MPI_ERR_RMA_SYNC : nw_mpi_error_of(result));
}

NW_OUT_OF_LINE int nw_window_conclude_no_member(const nw_served_window_t *window, int rank)
{
    return rank == MPI_PROC_NULL ? MPI_SUCCESS : nw_window_raise(window, MPI_ERR_RANK);
}

/* Only Open MPI keeps a list of what is attached. It takes whole pages. */
int nw_serve_attach(const nw_served_window_t *window, void *base, MPI_Aint size)
{
    if (window->flavor != MPI_WIN_FLAVOR_DYNAMIC || size < 0)
        return nw_pmpi.Win_attach(window->handle, base, size);
    if (NW_BY_ABI(true, false, true))
        return MPI_SUCCESS;
    const size_t whole =
        size > 0 ? nw_whole_pages((uintptr_t)base + (size_t)size) - (uintptr_t)base : 0;
    return nw_win_attach(window->inner, base, whole) == NW_OK
               ? MPI_SUCCESS
               : nw_window_raise(window, MPI_ERR_RMA_ATTACH);
}

int nw_serve_detach(const nw_served_window_t *window, const void *base)
{
    if (window->flavor != MPI_WIN_FLAVOR_DYNAMIC)
        return nw_pmpi.Win_detach(window->handle, base);
    return NW_BY_ABI(true, false, true) || nw_win_detach(window->inner, base) == NW_OK
               ? MPI_SUCCESS
               : nw_window_raise(window, MPI_ERR_BASE);
}

/* MPI has no call that only copies a group. */
int nw_serve_window_group(const nw_served_window_t *window, MPI_Group *group)
{
    return group ? nw_pmpi.Group_union(window->group, window->group, group)
                 : nw_window_raise(window, MPI_ERR_ARG);
}

static int first_with_memory(const nw_served_window_t *window)
{
    for (int rank = 0; rank < window->size; rank++)
        if (window->parts[rank].size > 0)
            return rank;
    return 0;
}

/* Hosts differ in whether any but a shared window may be asked, so the stand-in is asked first. A
 * part that this process cannot load and store is empty. */
int nw_serve_shared_query(const nw_served_window_t *window, int rank, MPI_Aint *size, void *unit,
                          size_t unit_size, void *base)
{
    const bool is_wide = unit_size > sizeof(int);
    const int error = is_wide ? nw_pmpi.Win_shared_query_c(window->handle, 0, size, unit, base)
                              : nw_pmpi.Win_shared_query(window->handle, 0, size, unit, base);
    if (error != MPI_SUCCESS || (rank == window->comm->rank && !nw_window_is_allocated(window)))
        return error;
    if (rank == MPI_PROC_NULL)
        rank = first_with_memory(window);
    if (!nw_window_has_rank(window, rank))
        return nw_window_raise(window, MPI_ERR_RANK);
    const bool is_mapped = nw_window_is_allocated(window) && nw_win_base(window->inner, rank);
    const nw_window_part_t part = is_mapped ? window->parts[rank] : (nw_window_part_t){0};
    *size = part.size;
    memcpy(unit, is_wide ? (const void *)&part.unit : &(int){(int)part.unit}, unit_size);
    *(void **)base = is_mapped ? nw_window_base(window, rank) : NULL;
    return MPI_SUCCESS;
}

bool nw_front_end_serves(nw_subject_t subject, void *handle)
{
    const nw_handle_t own = (nw_handle_t)(uintptr_t)handle;
    return subject == NW_SUBJECT_WINDOW ? nw_served_window(own) != NULL
                                        : nw_served_comm(own) != NULL;
}
