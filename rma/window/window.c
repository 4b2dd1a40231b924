#include "rma/window/window.h"

#include "base/error.h"
#include "rma/lifecycle.h"
#include "rma/region/attached.h"
#include "rma/state.h"

#include <stdlib.h>

nw_result_t nw_win_new(int size, nw_win_t **win)
{
    *win = calloc(1, sizeof **win + (size_t)size * sizeof(nw_epochs_t));
    if (!*win)
        return NW_FAIL(NW_ERR_NO_MEMORY, "no memory for a window of %d ranks", size);
    (*win)->size = size;
    nw_list_init(&(*win)->link);
    return NW_OK;
}

void nw_win_open(nw_win_t *win, nw_region_t *region)
{
    win->region = region;
    nw_engine_lock();
    nw_list_append(&nw_engine.rma->windows, &win->link);
    nw_engine_unlock();
}

void nw_win_delete(nw_win_t *win)
{
    if (!win)
        return;
    nw_engine_lock();
    nw_list_remove(&win->link);
    nw_engine_unlock();
    free(win);
}

nw_result_t nw_win_create(nw_comm_t *comm, const nw_win_options_t *options, nw_win_t **win)
{
    if (win)
        *win = NULL;
    if (!nw_comm_has_rank(comm, nw_rank(comm)))
        return nw_comm_refuse(comm, nw_rank(comm));
    nw_region_t *region = NULL;
    if (!options || !win)
        return nw_region_create(
            comm, NULL, NW_FAIL(NW_ERR_ARGUMENT, "a window needs options and a handle"), &region);
    nw_win_t *made = NULL;
    nw_result_t result = nw_win_new(comm->size, &made);
    result = nw_region_create(comm, &(nw_region_options_t){.memory = *options}, result, &region);
    if (result == NW_OK && made)
        nw_win_open(*win = made, region);
    else
        nw_win_delete(made);
    return result;
}

/* Ends its epochs first, since other members may be waiting for that. */
nw_result_t nw_win_free(nw_win_t *win)
{
    if (!win)
        return NW_OK;
    if (win->is_started)
        nw_win_complete(win);
    if (win->is_all_locked)
        nw_win_unlock_all(win);
    for (int rank = 0; rank < win->size; rank++)
        while (win->epochs[rank].locks > 0)
            nw_win_unlock(win, rank);
    const nw_result_t result = nw_region_free(win->region);
    nw_win_delete(win);
    return result;
}

nw_result_t nw_win_relax(nw_win_t *win, unsigned rules)
{
    if (!win)
        return nw_win_refuse_null();
    if (rules & ~(unsigned)(NW_RULE_EPOCHS | NW_RULE_LOCKS | NW_RULE_RANGES | NW_RULE_INDEPENDENCE))
        return NW_FAIL(NW_ERR_ARGUMENT, "%#x is not a set of rules", rules);
    win->relaxed |= rules;
    win->region->has_loose_ranges = !nw_win_enforces(win, NW_RULE_RANGES);
    win->region->has_bursts = !nw_win_enforces(win, NW_RULE_INDEPENDENCE);
    nw_win_set_fenced(win, nw_win_is_fenced(win));
    return NW_OK;
}

void nw_win_note_alias(nw_win_t *win)
{
    if (win)
        win->region->control->is_aliased = true;
}

void *nw_win_base(const nw_win_t *win, int rank)
{
    return nw_win_has_rank(win, rank) ? win->region->members[rank].part.data : NULL;
}

size_t nw_win_size(const nw_win_t *win, int rank)
{
    return nw_win_has_rank(win, rank) ? win->region->members[rank].part.size : 0;
}

static nw_result_t check_dynamic(const nw_win_t *win)
{
    if (!win)
        return nw_win_refuse_null();
    if (win->region->kind != NW_WIN_DYNAMIC)
        return NW_FAIL(NW_ERR_ARGUMENT, "only a dynamic window has memory attached");
    return NW_OK;
}

nw_result_t nw_win_attach(nw_win_t *win, void *base, size_t size)
{
    const nw_result_t result = check_dynamic(win);
    return result == NW_OK ? nw_attached_add(win->region, base, size) : result;
}

nw_result_t nw_win_detach(nw_win_t *win, const void *base)
{
    const nw_result_t result = check_dynamic(win);
    return result == NW_OK ? nw_attached_remove(win->region, base) : result;
}

nw_result_t nw_win_refuse_null(void)
{
    return NW_FAIL(NW_ERR_ARGUMENT, "the window is NULL");
}

nw_result_t nw_win_refuse_rank(const nw_win_t *win, int rank)
{
    if (!win)
        return nw_win_refuse_null();
    return NW_FAIL(NW_ERR_ARGUMENT, "rank %d is out of range: the window has 0 to %d", rank,
                   win->size - 1);
}

nw_result_t nw_win_refuse_access(const nw_win_t *win, int rank)
{
    if (!nw_win_has_rank(win, rank))
        return nw_win_refuse_rank(win, rank);
    return NW_FAIL(NW_ERR_STATE,
                   "no epoch is open to rank %d: call a fence, a start or a lock first", rank);
}
