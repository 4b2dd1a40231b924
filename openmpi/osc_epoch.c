/* MPI's synchronisation of windows. The assertions that are ignored would save nothing. */
#include "openmpi/osc.h"

#include "ompi/group/group.h"

#include <stdlib.h>

typedef nw_result_t group_call_fn(nw_win_t *win, const int *ranks, int count);

static int fence(int assertions, ompi_win_t *window)
{
    return nw_osc_result(nw_win_fence(nw_osc_win(window), assertions & MPI_MODE_NOSUCCEED));
}

static int call_with_group(group_call_fn *call, ompi_group_t *group, ompi_win_t *window)
{
    const int count = ompi_group_size(group);
    int *ranks = calloc(2 * (size_t)count + 1, sizeof *ranks);
    if (!ranks)
        return MPI_ERR_NO_MEM;
    int *in_window = ranks + count;
    for (int i = 0; i < count; i++)
        ranks[i] = i;
    int result = ompi_group_translate_ranks(group, count, ranks, window->w_group, in_window);
    for (int i = 0; i < count; i++)
        if (in_window[i] == MPI_UNDEFINED)
            result = MPI_ERR_GROUP;
    if (result == MPI_SUCCESS)
        result = nw_osc_result(call(nw_osc_win(window), in_window, count));
    free(ranks);
    return result;
}

static int post(ompi_group_t *group, int assertions, ompi_win_t *window)
{
    (void)assertions;
    return call_with_group(nw_win_post, group, window);
}

/* As in osc/rdma, a start on nobody opens no epoch, and until a start names somebody there need be
 * none to complete. */
static int start(ompi_group_t *group, int assertions, ompi_win_t *window)
{
    nw_osc_module_t *module = nw_osc_module(window);
    module->has_started_targets = ompi_group_size(group) > 0;
    if (!module->has_started_targets)
        return MPI_SUCCESS;
    return call_with_group(assertions & MPI_MODE_NOCHECK ? nw_win_start_unchecked : nw_win_start,
                           group, window);
}

static int complete(ompi_win_t *window)
{
    const nw_result_t result = nw_win_complete(nw_osc_win(window));
    const bool is_excused = result == NW_ERR_STATE && !nw_osc_module(window)->has_started_targets;
    return is_excused ? MPI_SUCCESS : nw_osc_result(result);
}

static int wait_for_origins(ompi_win_t *window)
{
    return nw_osc_result(nw_win_wait(nw_osc_win(window)));
}

static int test(ompi_win_t *window, int *flag)
{
    bool done = false;
    const nw_result_t result = nw_win_test(nw_osc_win(window), &done);
    *flag = done;
    return nw_osc_result(result);
}

static nw_lock_mode_t mode_of(int type, int assertions)
{
    if (assertions & MPI_MODE_NOCHECK)
        return NW_LOCK_UNCHECKED;
    return type == MPI_LOCK_EXCLUSIVE ? NW_LOCK_EXCLUSIVE : NW_LOCK_SHARED;
}

static int lock(int type, int rank, int assertions, ompi_win_t *window)
{
    return nw_osc_result(nw_win_lock(nw_osc_win(window), rank, mode_of(type, assertions)));
}

static int unlock(int rank, ompi_win_t *window)
{
    return nw_osc_result(nw_win_unlock(nw_osc_win(window), rank));
}

static int lock_all(int assertions, ompi_win_t *window)
{
    return nw_osc_result(nw_win_lock_all(nw_osc_win(window), mode_of(MPI_LOCK_SHARED, assertions)));
}

static int unlock_all(ompi_win_t *window)
{
    return nw_osc_result(nw_win_unlock_all(nw_osc_win(window)));
}

static int synchronize(ompi_win_t *window)
{
    nw_win_sync(nw_osc_win(window));
    return MPI_SUCCESS;
}

/* Open MPI passes any rank on unchecked, and -1 would mean all. */
static int flush_one(nw_result_t (*call)(nw_win_t *win, int rank), int rank, ompi_win_t *window)
{
    if (OPAL_UNLIKELY(ompi_win_peer_invalid(window, rank)))
        return rank == MPI_PROC_NULL ? MPI_SUCCESS : MPI_ERR_RANK;
    return nw_osc_result(call(nw_osc_win(window), rank));
}

static int flush(int rank, ompi_win_t *window)
{
    return flush_one(nw_win_flush, rank, window);
}

static int flush_local(int rank, ompi_win_t *window)
{
    return flush_one(nw_win_flush_local, rank, window);
}

static int flush_all(ompi_win_t *window)
{
    return nw_osc_result(nw_win_flush(nw_osc_win(window), NW_ALL_TARGETS));
}

static int flush_local_all(ompi_win_t *window)
{
    return nw_osc_result(nw_win_flush_local(nw_osc_win(window), NW_ALL_TARGETS));
}

void nw_osc_add_epochs(ompi_osc_base_module_t *module)
{
    module->osc_fence = fence;
    module->osc_post = post;
    module->osc_start = start;
    module->osc_complete = complete;
    module->osc_wait = wait_for_origins;
    module->osc_test = test;
    module->osc_lock = lock;
    module->osc_unlock = unlock;
    module->osc_lock_all = lock_all;
    module->osc_unlock_all = unlock_all;
    module->osc_sync = synchronize;
    module->osc_flush = flush;
    module->osc_flush_local = flush_local;
    module->osc_flush_all = flush_all;
    module->osc_flush_local_all = flush_local_all;
}
