#include "tests/differential/window.h"

#include "tests/differential/requests.h"

#include <stdlib.h>

const char *const flavor_names[FLAVOR_COUNT] = {
    "MPI_Win_allocate",       "MPI_Win_create",          "MPI_Win_create on MPI_Alloc_mem",
    "MPI_Win_create_dynamic", "MPI_Win_allocate_shared",
};

/* Open MPI 4.1 refuses some windows of one rank, and mixes up those that disjoint groups make at
 * the same time. So every window has rank 0 and another. */
void choose_window(step_t *step, int flavor)
{
    step->window.flavor = flavor;
    if (!(step->members & 1) || step->members == 1)
        step->comm = ROOT;
}

void open_window(open_window_t *window, const step_t *step, size_t size, uint64_t dice)
{
    const int flavor = step->window.flavor;
    const MPI_Aint bytes = (MPI_Aint)size;
    MPI_Comm comm = comm_of(step);
    *window = (open_window_t){.size = size};
    await_idup();
    if (flavor == CREATE_ON_ALLOC_MEM)
        OK(MPI_Alloc_mem(bytes, MPI_INFO_NULL, &window->memory));
    else if (flavor == CREATE || flavor == DYNAMIC)
        window->memory = new_blank(size);

    if (flavor == ALLOCATE) {
        OK(MPI_Win_allocate(bytes, 1, MPI_INFO_NULL, comm, &window->memory, &window->win));
    } else if (flavor == SHARED) {
        OK(MPI_Win_allocate_shared(bytes, 1, MPI_INFO_NULL, comm, &window->memory, &window->win));
    } else if (flavor == DYNAMIC) {
        MPI_Aint start;
        OK(MPI_Win_create_dynamic(MPI_INFO_NULL, comm, &window->win));
        OK(MPI_Win_attach(window->win, window->memory, bytes));
        OK(MPI_Get_address(window->memory, &start));
        OK(MPI_Allgather(&start, 1, MPI_AINT, window->starts, 1, MPI_AINT, comm));
    } else {
        OK(MPI_Win_create(window->memory, bytes, 1, MPI_INFO_NULL, comm, &window->win));
    }
    OK(MPI_Win_set_errhandler(window->win, MPI_ERRORS_RETURN));
    const int rank = rank_in(comm, me);
    OK(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, rank, 0, window->win));
    fill_pattern(window->memory, size, dice);
    OK(MPI_Win_unlock(rank, window->win));
    OK(MPI_Barrier(comm));
}

void close_window(open_window_t *window, const step_t *step)
{
    const int flavor = step->window.flavor;
    if (flavor == DYNAMIC) {
        OK(MPI_Barrier(comm_of(step)));
        OK(MPI_Win_detach(window->win, window->memory));
    }
    OK(MPI_Win_free(&window->win));
    if (flavor == CREATE_ON_ALLOC_MEM)
        OK(MPI_Free_mem(window->memory));
    else if (flavor == CREATE || flavor == DYNAMIC)
        free(window->memory);
}
