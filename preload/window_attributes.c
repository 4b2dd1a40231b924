#include "preload/window_attributes.h"

#include <sched.h>

/* Open MPI's function is not told the window, which is found by its stand-in's base. */
static nw_handle_map_t by_base;

static nw_handle_t key_of(const nw_served_window_t *window)
{
    return (nw_handle_t)(uintptr_t)window->stand_in_base;
}

static bool needs_filing(const nw_served_window_t *window)
{
    return NW_BY_ABI(false, true, false) && nw_window_is_allocated(window);
}

/* Open MPI hands out the very place where it keeps the size. */
void nw_window_attributes_open(nw_served_window_t *window)
{
    if (!needs_filing(window))
        return;
    MPI_Aint *size = NULL;
    nw_pmpi.Win_get_attr(window->handle, MPI_WIN_SIZE, &size, &(int){0});
    *size = window->parts[window->comm->rank].size;
    /* As with a handle, another thread may be about to close a window that had this base. */
    const void *filed = NULL;
    while ((filed = nw_handle_add(&by_base, key_of(window), window)) && filed != window)
        sched_yield();
    if (!filed)
        nw_end_job("memory has run out");
}

void nw_window_attributes_close(const nw_served_window_t *window)
{
    if (needs_filing(window))
        nw_handle_remove(&by_base, key_of(window));
}

/* MPICH's Fortran asks by the next key, and gets the size itself. */
int nw_correct_window_attribute(int error, nw_served_window_t *window, int key, void *value)
{
    enum {
        FORTRAN = NW_BY_ABI(1, 0, 0)
    };
    if (error != MPI_SUCCESS || !nw_window_is_allocated(window))
        return error;
    const int rank = window->comm->rank;
    if (key == MPI_WIN_BASE || key == MPI_WIN_BASE + FORTRAN)
        *(void **)value = window->base;
    else if (key == MPI_WIN_SIZE)
        *(MPI_Aint **)value = &window->parts[rank].size;
    else if (key == MPI_WIN_SIZE + FORTRAN)
        *(MPI_Aint *)value = window->parts[rank].size;
    return MPI_SUCCESS;
}

int nw_correct_attribute_value(int error, int key, MPI_Aint *value, const int *is_found)
{
    const nw_served_window_t *const window =
        error == MPI_SUCCESS && key == MPI_WIN_BASE && *is_found
            ? nw_handle_find(&by_base, (nw_handle_t)*value)
            : NULL;
    if (window)
        *value = (MPI_Aint)window->base;
    return error;
}

/* Open MPI 5 shows only the hints that it has read, and a window of one rank does not read this. */
int nw_correct_window_hints(int error, const nw_served_window_t *window, const MPI_Info *info)
{
    return error == MPI_SUCCESS && window->has_gaps
               ? nw_pmpi.Info_set(*info, "alloc_shared_noncontig", "true")
               : error;
}
