#include "preload/epoch.h"

#include <stdlib.h>

typedef nw_result_t group_call_fn(nw_win_t *win, const int *ranks, int count);

static nw_epoch_t epoch_of(const nw_served_window_t *window)
{
    return atomic_load_explicit(&window->epoch, memory_order_relaxed);
}

static void set_epoch(nw_served_window_t *window, nw_epoch_t epoch)
{
    if (window->checks_epochs)
        atomic_store_explicit(&window->epoch, epoch, memory_order_relaxed);
}

static int refuse(const nw_served_window_t *window)
{
    return nw_window_raise(window, MPI_ERR_RMA_SYNC);
}

int nw_serve_fence(nw_served_window_t *window, int assertion)
{
    if (window->checks_epochs &&
        (epoch_of(window) == NW_EPOCH_STARTED || window->locks > 0 || window->is_posted))
        return refuse(window);
    const bool is_last = assertion & MPI_MODE_NOSUCCEED;
    atomic_store_explicit(&window->is_active, !is_last, memory_order_relaxed);
    set_epoch(window, is_last ? NW_EPOCH_NONE : NW_EPOCH_AFTER_FENCE);
    return nw_window_conclude(window, nw_win_fence(window->inner, is_last));
}

/* `ranks` has room for twice the group. */
static bool translate(const nw_served_window_t *window, MPI_Group group, int count, int *ranks)
{
    int *const in_group = ranks + count;
    for (int i = 0; i < count; i++)
        in_group[i] = i;
    bool are_members =
        count == 0 ||
        nw_pmpi.Group_translate_ranks(group, count, in_group, window->group, ranks) == MPI_SUCCESS;
    for (int i = 0; i < count; i++)
        are_members = are_members && ranks[i] != MPI_UNDEFINED;
    return are_members;
}

static int call_with_group(group_call_fn *call, const nw_served_window_t *window, MPI_Group group,
                           int count)
{
    int *const ranks = malloc((2 * (size_t)count + 1) * sizeof *ranks);
    if (!ranks)
        return nw_window_raise(window, MPI_ERR_NO_MEM);
    const bool are_members = translate(window, group, count, ranks);
    const nw_result_t result = are_members ? call(window->inner, ranks, count) : NW_OK;
    free(ranks);
    return are_members ? nw_window_conclude(window, result)
                       : nw_window_raise(window, MPI_ERR_GROUP);
}

/* Open MPI takes MPI_GROUP_NULL for an empty one. */
static bool count_members(MPI_Group group, int *count)
{
    return group == MPI_GROUP_NULL ? NW_BY_ABI(false, true, false)
                                   : nw_pmpi.Group_size(group, count) == MPI_SUCCESS;
}

int nw_serve_post(nw_served_window_t *window, MPI_Group group)
{
    int count = 0;
    if (!count_members(group, &count))
        return nw_window_raise(window, MPI_ERR_GROUP);
    if (epoch_of(window) == NW_EPOCH_IN_FENCE)
        return refuse(window);
    if (epoch_of(window) == NW_EPOCH_AFTER_FENCE)
        set_epoch(window, NW_EPOCH_OPEN);
    const int error = call_with_group(nw_win_post, window, group, count);
    window->is_posted |= error == MPI_SUCCESS;
    return error;
}

/* In Open MPI a start on nobody opens no epoch, and until a start names somebody there need be none
 * to complete. */
int nw_serve_window_start(nw_served_window_t *window, MPI_Group group, int assertion)
{
    int count = 0;
    if (!count_members(group, &count))
        return nw_window_raise(window, MPI_ERR_GROUP);
    if (epoch_of(window) >= NW_EPOCH_IN_FENCE || (window->checks_epochs && window->locks > 0))
        return refuse(window);
    window->has_started_targets = count > 0;
    window->is_active = count > 0;
    if (count == 0 && !window->checks_epochs)
        return MPI_SUCCESS;
    const int error = call_with_group(
        assertion & MPI_MODE_NOCHECK ? nw_win_start_unchecked : nw_win_start, window, group, count);
    if (error == MPI_SUCCESS)
        set_epoch(window, NW_EPOCH_STARTED);
    return error;
}

int nw_serve_complete(nw_served_window_t *window)
{
    const nw_result_t result = nw_win_complete(window->inner);
    if (result != NW_ERR_STATE)
        set_epoch(window, NW_EPOCH_NONE);
    else if (!window->checks_epochs && !window->has_started_targets)
        return MPI_SUCCESS;
    return nw_window_conclude(window, result);
}

int nw_serve_window_wait(nw_served_window_t *window)
{
    window->is_posted = false;
    return nw_window_conclude(window, nw_win_wait(window->inner));
}

int nw_serve_window_test(nw_served_window_t *window, int *is_done)
{
    if (!is_done)
        return nw_window_raise(window, MPI_ERR_ARG);
    bool done = false;
    const nw_result_t result = nw_win_test(window->inner, &done);
    *is_done = done;
    window->is_posted &= !done;
    return nw_window_conclude(window, result);
}

static nw_lock_mode_t mode_of(int type, int assertion)
{
    if (assertion & MPI_MODE_NOCHECK)
        return NW_LOCK_UNCHECKED;
    return type == MPI_LOCK_EXCLUSIVE ? NW_LOCK_EXCLUSIVE : NW_LOCK_SHARED;
}

/* After a lock, with a `change` of 1, or an unlock. Threads may lock different ranks at once. */
NW_INLINE int count_lock(nw_served_window_t *window, nw_result_t result, int change)
{
    atomic_store_explicit(&window->is_active, false, memory_order_relaxed);
    if (window->checks_epochs && result != NW_ERR_STATE && (result == NW_OK || change < 0)) {
        nw_add(&window->locks, change);
        set_epoch(window, NW_EPOCH_NONE);
    }
    return nw_window_conclude(window, result);
}

int nw_serve_lock(nw_served_window_t *window, int type, int rank, int assertion)
{
    if (type != MPI_LOCK_SHARED && type != MPI_LOCK_EXCLUSIVE)
        return nw_pmpi.Win_lock(type, 0, assertion, window->handle);
    if (!nw_window_has_rank(window, rank))
        return nw_window_conclude_no_member(window, rank);
    if (epoch_of(window) >= NW_EPOCH_IN_FENCE)
        return refuse(window);
    return count_lock(window, nw_win_lock(window->inner, rank, mode_of(type, assertion)), 1);
}

int nw_serve_unlock(nw_served_window_t *window, int rank)
{
    return nw_window_has_rank(window, rank)
               ? count_lock(window, nw_win_unlock(window->inner, rank), -1)
               : nw_window_conclude_no_member(window, rank);
}

int nw_serve_lock_all(nw_served_window_t *window, int assertion)
{
    if (epoch_of(window) >= NW_EPOCH_IN_FENCE)
        return refuse(window);
    return count_lock(window, nw_win_lock_all(window->inner, mode_of(MPI_LOCK_SHARED, assertion)),
                      1);
}

int nw_serve_unlock_all(nw_served_window_t *window)
{
    return count_lock(window, nw_win_unlock_all(window->inner), -1);
}
