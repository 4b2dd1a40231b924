#include "rma/ticket_lock.h"

#include "base/error.h"
#include "rma/origin.h"
#include "rma/signals.h"

#define ONE_WRITER (UINT64_C(1) << 32)

/* A grant is twice the number of the request, plus this if the lock is broken. */
#define REFUSED 1

typedef struct turn {
    const nw_member_t *target;
    uint64_t ticket;
    nw_lock_mode_t mode;
} turn_t;

/* The readers' count wraps by itself, without carrying into the writers'. */
static uint64_t count_in(_Atomic(uint64_t) *counts, nw_lock_mode_t mode)
{
    if (mode == NW_LOCK_EXCLUSIVE)
        return atomic_fetch_add(counts, ONE_WRITER);
    uint64_t before = atomic_load_explicit(counts, memory_order_relaxed);
    while (!atomic_compare_exchange_weak(counts, &before,
                                         before - (uint32_t)before + (uint32_t)(before + 1)))
        continue;
    return before;
}

static uint64_t take_ticket(nw_control_t *control, int rank, nw_lock_mode_t mode)
{
    atomic_store_explicit(&control->pairs[rank].claims, 1, memory_order_relaxed);
    return count_in(&control->lock.requests, mode);
}

static bool has_come(const turn_t *turn)
{
    const uint64_t releases = turn->target->control->lock.releases;
    if (turn->mode == NW_LOCK_EXCLUSIVE)
        return releases == turn->ticket;
    return releases / ONE_WRITER == turn->ticket / ONE_WRITER;
}

static bool is_decided(void *context)
{
    const turn_t *turn = context;
    return has_come(turn) || turn->target->control->lock.is_broken ||
           nw_member_is_gone(turn->target);
}

/* The owner is woken too, for the members that it waits on behalf of. */
static void wake_claimants(const nw_win_t *win, const nw_control_t *control)
{
    for (const nw_member_t *member = win->members; member < &win->members[win->size]; member++)
        if (member->control == control || control->pairs[member->rank].claims)
            nw_member_nudge(member);
}

void nw_ticket_lock_release(nw_win_t *win, nw_control_t *control, const nw_member_t *holder,
                            nw_lock_mode_t mode)
{
    count_in(&control->lock.releases, mode);
    atomic_store_explicit(&control->pairs[holder->rank].claims, 0, memory_order_relaxed);
    if (control->lock.requests != control->lock.releases)
        wake_claimants(win, control);
}

static bool await_turn(const nw_win_t *win, const nw_member_t *target, nw_lock_mode_t mode)
{
    turn_t turn = {target, take_ticket(target->control, win->rank, mode), mode};
    nw_job_watch("window lock", -1, is_decided, &turn);
    return has_come(&turn);
}

nw_result_t nw_ticket_lock_acquire(nw_win_t *win, nw_member_t *target, nw_lock_mode_t mode)
{
    if (nw_member_is_gone(target))
        return nw_member_blame(target);
    if (target->control)
        return await_turn(win, target, mode) ? NW_OK : nw_win_blame(win);
    const nw_result_t result = nw_origin_send(
        win, target, &(nw_command_t){.kind = NW_COMMAND_LOCK, .value = mode}, NULL, NULL);
    if (result != NW_OK)
        return result;
    const nw_signal_t *grant = &win->control->pairs[target->rank].grants;
    target->grants += 2;
    const bool is_answered =
        nw_signal_await((nw_awaited_signal_t){grant, target->grants, target, NULL}, "window lock");
    return is_answered && !(*grant & REFUSED) ? NW_OK : nw_win_blame(win);
}

static bool grant_turns(nw_win_t *win)
{
    bool has_moved = false;
    NW_LIST_FOR_EACH(link, &win->lock_queue) {
        nw_member_t *origin = NW_CONTAINER_OF(link, nw_member_t, lock_link);
        turn_t turn = {&win->members[win->rank], origin->ticket, origin->wanted_mode};
        if (!is_decided(&turn) ||
            nw_signal_write(win, origin, &win->control->pairs[win->rank].grants,
                            origin->granted + (has_come(&turn) ? 0 : REFUSED)) == NW_ERR_NO_MEMORY)
            break;
        nw_list_remove(link);
        has_moved = true;
    }
    return has_moved;
}

static bool run_granting(nw_task_t *task)
{
    nw_win_t *win = NW_CONTAINER_OF(task, nw_win_t, granting);
    const bool has_moved = grant_turns(win);
    if (nw_list_is_empty(&win->lock_queue))
        nw_job_retire(task);
    return has_moved;
}

/* A release is a full fence, so its nudge cannot miss this sleep. */
static bool prepare_sleep(nw_task_t *task)
{
    return !run_granting(task);
}

void nw_ticket_lock_open(nw_win_t *win)
{
    nw_list_init(&win->lock_queue);
    win->granting = (nw_task_t){NW_LIST_INIT(win->granting.link), run_granting, prepare_sleep};
}

void nw_ticket_lock_serve_request(nw_win_t *win, nw_member_t *origin, nw_lock_mode_t mode)
{
    origin->ticket = take_ticket(win->control, origin->rank, mode);
    origin->wanted_mode = mode;
    origin->granted += 2;
    nw_list_append(&win->lock_queue, &origin->lock_link);
    grant_turns(win);
    if (!nw_list_is_empty(&win->lock_queue))
        nw_job_schedule(&win->granting);
}

void nw_ticket_lock_note_departure(nw_win_t *win, nw_member_t *member)
{
    nw_list_remove(&member->lock_link);
    if (!win->control->pairs[member->rank].claims)
        return;
    win->control->lock.is_broken = true;
    wake_claimants(win, win->control);
    grant_turns(win);
}
