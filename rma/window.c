/* Makes, finds and frees windows. */
#include "rma/window.h"

#include "base/error.h"
#include "rma/active.h"
#include "rma/channel.h"
#include "rma/departure.h"
#include "rma/extents.h"
#include "rma/memory.h"
#include "rma/origin.h"
#include "rma/rma.h"
#include "rma/serve.h"
#include "rma/signals.h"
#include "rma/team.h"
#include "rma/ticket_lock.h"

#include <nearwire/coll.h>

#include <stdlib.h>

/* What each member tells the others before the memory is mapped. */
typedef struct card {
    uint64_t size;
    uint64_t address;
    uint32_t window;
    uint16_t kind;
    uint16_t has_custom;
} card_t;

static nw_list_t windows = NW_LIST_INIT(windows);
static uint32_t last_name;

static nw_win_t *window_at(nw_list_t *link)
{
    return NW_CONTAINER_OF(link, nw_win_t, link);
}

/* Commands come in runs for one window, so the last one found goes first. */
nw_win_t *nw_win_find(uint32_t name)
{
    NW_LIST_FOR_EACH(link, &windows) {
        nw_win_t *win = window_at(link);
        if (win->members[win->rank].window != name)
            continue;
        nw_list_unlink(link);
        nw_list_append(windows.next, link);
        return win;
    }
    return NULL;
}

void nw_rma_on_peer_end(nw_peer_t *peer)
{
    nw_channel_abandon(peer);
    NW_LIST_FOR_EACH(link, &windows)
        nw_win_note_departures(window_at(link));
}

static void destroy(nw_win_t *win)
{
    nw_engine_lock();
    nw_list_remove(&win->link);
    nw_task_retire(&win->granting);
    nw_serve_close(win);
    nw_channels_forget(win);
    nw_extents_release(win);
    nw_engine_unlock();
    if (win->heap)
        win->free_heap(win->heap);
    nw_win_unmap(win);
    free(win->regions);
    free(win);
}

void nw_rma_close(void)
{
    NW_LIST_FOR_EACH(link, &windows)
        destroy(window_at(link));
    nw_channels_close();
}

static nw_result_t check(const nw_comm_t *comm, const nw_win_options_t *options,
                         nw_win_t *const *win)
{
    for (int rank = 0; rank < comm->size; rank++)
        if (!comm->peers[rank]->endpoint)
            return nw_comm_refuse(comm, rank);
    if (!options || !win)
        return NW_FAIL(NW_ERR_ARGUMENT, "a window needs options and a handle");
    if ((unsigned)options->kind > NW_WIN_DYNAMIC)
        return NW_FAIL(NW_ERR_ARGUMENT, "%d is not a kind of window", (int)options->kind);
    if (options->size > PTRDIFF_MAX)
        return NW_FAIL(NW_ERR_ARGUMENT, "the window is larger than the address space");
    return NW_OK;
}

static nw_win_t *new_window(const nw_comm_t *comm, const nw_win_options_t *options)
{
    nw_win_t *win = calloc(1, sizeof *win + (size_t)comm->size * sizeof(nw_member_t));
    if (!win)
        return NULL;
    win->rank = comm->rank;
    win->size = comm->size;
    win->kind = options->kind;
    win->custom = options->custom;
    nw_list_init(&win->link);
    nw_ticket_lock_open(win);
    nw_serve_open(win);
    for (int rank = 0; rank < win->size; rank++) {
        win->members[rank].rank = rank;
        win->members[rank].peer = comm->peers[rank];
        nw_list_init(&win->members[rank].lock_link);
    }
    nw_member_t *self = &win->members[win->rank];
    self->size = win->kind == NW_WIN_DYNAMIC ? 0 : options->size;
    self->data = win->kind == NW_WIN_OWN ? options->base : NULL;
    nw_engine_lock();
    self->window = ++last_name;
    nw_engine_unlock();
    return win;
}

static nw_result_t exchange_cards(nw_win_t *win, nw_comm_t *comm, card_t *all)
{
    const nw_member_t *self = &win->members[win->rank];
    const card_t own = {self->size, (uintptr_t)self->data, self->window, (uint16_t)win->kind,
                        win->custom != NULL};
    const nw_result_t result = nw_allgather(comm, &own, all, sizeof own);
    for (int rank = 0; rank < win->size && result == NW_OK; rank++) {
        if (all[rank].kind != own.kind || all[rank].has_custom != own.has_custom)
            return NW_FAIL(NW_ERR_ARGUMENT,
                           "rank %d asks for another kind of window, or differs in its custom "
                           "function",
                           rank);
        win->members[rank].size = all[rank].size;
        win->members[rank].address = all[rank].address;
        win->members[rank].window = all[rank].window;
    }
    return result;
}

/* The last agreement keeps commands away until every member is ready for them. */
static nw_result_t assemble(nw_win_t *win, nw_local_team_t *local, card_t *all)
{
    nw_result_t result = exchange_cards(win, local->comm, all);
    if (result == NW_OK)
        result = nw_win_map(win, local);
    if (result == NW_OK) {
        nw_engine_lock();
        nw_list_append(&windows, &win->link);
        nw_win_note_departures(win);
        nw_engine_unlock();
    }
    return nw_agree(local->comm, result);
}

static nw_result_t create(nw_comm_t *comm, const nw_win_options_t *options, bool is_heap,
                          nw_win_t **created)
{
    if (created)
        *created = NULL;
    if (!nw_comm_has_rank(comm, nw_rank(comm)))
        return nw_comm_refuse(comm, nw_rank(comm));
    nw_local_team_t local;
    nw_result_t own = nw_local_team_open(&local, comm);
    if (own == NW_OK)
        own = check(comm, options, created);
    nw_win_t *win = own == NW_OK ? new_window(comm, options) : NULL;
    card_t *all = malloc((size_t)comm->size * sizeof *all);
    if (own == NW_OK && !(win && all))
        own = NW_FAIL(NW_ERR_NO_MEMORY, "no memory for a window of %d ranks", comm->size);

    nw_result_t result = nw_agree(comm, own);
    if (result == NW_OK && own == NW_OK) {
        win->is_heap = is_heap;
        result = assemble(win, &local, all);
    }
    free(all);
    nw_local_team_close(&local);
    if (result == NW_OK && created)
        *created = win;
    else if (win)
        destroy(win);
    return result;
}

nw_result_t nw_win_create(nw_comm_t *comm, const nw_win_options_t *options, nw_win_t **win)
{
    return create(comm, options, false, win);
}

nw_result_t nw_win_create_for_heap(nw_comm_t *comm, size_t size, nw_win_t **created)
{
    return create(comm, &(nw_win_options_t){.kind = NW_WIN_ALLOCATED, .size = size}, true, created);
}

nw_result_t nw_win_relax(nw_win_t *win, unsigned rules)
{
    if (!win)
        return nw_win_refuse_null();
    if (rules & ~(unsigned)(NW_RULE_EPOCHS | NW_RULE_LOCKS | NW_RULE_RANGES))
        return NW_FAIL(NW_ERR_ARGUMENT, "%#x is not a set of rules", rules);
    win->relaxed |= rules;
    nw_win_set_epoch(win, nw_win_epoch(win));
    return NW_OK;
}

/* Other members may be waiting for them. */
static void end_epochs(nw_win_t *win)
{
    if (win->is_started)
        nw_win_complete(win);
    if (win->is_all_locked)
        nw_win_unlock_all(win);
    for (int rank = 0; win->locks > 0; rank++)
        while (win->members[rank].locks > 0)
            nw_win_unlock(win, rank);
}

/* A failed meeting does not show that the living members are done with the window. Those that reach
 * its memory by themselves are waited for, and the others' commands find a husk. */
static void leave_husk(nw_win_t *win)
{
    for (nw_member_t *member = win->members; member < &win->members[win->size]; member++)
        if (nw_neighbour_of(member->peer))
            nw_signal_await(
                (nw_awaited_signal_t){&win->control->pairs[member->rank].leaves, 1, member, NULL},
                "window free");
    nw_engine_lock();
    win->is_husk = true;
    win->control->lock.is_broken = true;
    nw_channels_forget(win);
    nw_extents_release(win);
    nw_engine_unlock();
}

nw_result_t nw_win_free(nw_win_t *win)
{
    if (!win)
        return NW_OK;
    end_epochs(win);
    for (nw_member_t *member = win->members; member < &win->members[win->size]; member++)
        if (nw_neighbour_of(member->peer))
            nw_signal_raise(win, member, &win->control->pairs[win->rank].leaves, 1);
    const nw_result_t result = nw_win_meet(win, "window free");
    if (win->failed_fence != 0)
        leave_husk(win);
    else
        destroy(win);
    return result;
}

void *nw_win_base(const nw_win_t *win, int rank)
{
    return nw_win_has_rank(win, rank) ? win->members[rank].data : NULL;
}

size_t nw_win_size(const nw_win_t *win, int rank)
{
    return nw_win_has_rank(win, rank) ? win->members[rank].size : 0;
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
