#include "rma/ticket_lock.h"

#include "base/clock.h"
#include "base/error.h"
#include "rma/origin.h"
#include "rma/signals.h"

#define ONE_READER UINT64_C(1)
#define WRITER_HOLDS (UINT64_C(1) << 31)
#define ONE_SERVED (UINT64_C(1) << 32)

enum {
    /* A grant is this times the number of the request, plus the request's last stage. */
    GRANT_STEP = 8,
    /* In nanoseconds. Where locks are held more briefly, no reader overtakes a writer. */
    FIRST_PAUSE = 1 << 17,
};

typedef struct turn {
    nw_win_t *win;
    const nw_member_t *target;
    const nw_member_t *origin;
    nw_lock_request_t *request;
} turn_t;

static uint32_t readers_in(uint64_t state)
{
    return (uint32_t)(state % WRITER_HOLDS);
}

static uint32_t served_in(uint64_t state)
{
    return (uint32_t)(state / ONE_SERVED);
}

/* The owner is woken too, for the members that it waits on behalf of. */
static void wake_claimants(const nw_win_t *win, const nw_control_t *control)
{
    for (const nw_member_t *member = win->members; member < &win->members[win->size]; member++)
        if (member->control == control || control->pairs[member->rank].claims)
            nw_member_nudge(member);
}

static void set_claim(nw_control_t *control, const nw_member_t *member, bool claims)
{
    atomic_store_explicit(&control->pairs[member->rank].claims, claims, memory_order_relaxed);
}

void nw_ticket_lock_release(nw_win_t *win, nw_control_t *control, const nw_member_t *holder,
                            nw_lock_mode_t mode)
{
    const bool is_writer = mode == NW_LOCK_EXCLUSIVE;
    const uint64_t change = is_writer ? ONE_SERVED - WRITER_HOLDS : -ONE_READER;
    const uint64_t state = atomic_fetch_add(&control->lock.state, change) + change;
    set_claim(control, holder, false);
    if (readers_in(state) > 0 ? is_writer : control->lock.tickets != served_in(state))
        wake_claimants(win, control);
}

static void begin(const turn_t *turn, nw_lock_mode_t mode, uint64_t patience)
{
    nw_control_t *control = turn->target->control;
    nw_lock_request_t *request = turn->request;
    const bool is_writer = mode == NW_LOCK_EXCLUSIVE;
    set_claim(control, turn->origin, true);
    request->stage = is_writer ? NW_LOCK_TICKETED : NW_LOCK_OUTSIDE;
    request->ticket =
        is_writer ? atomic_fetch_add(&control->lock.tickets, 1) : served_in(control->lock.state);
    request->patience = patience;
    request->deadline = 0;
}

static bool may_overtake(nw_lock_request_t *request, uint32_t writer)
{
    const uint64_t now = nw_clock_now();
    if (request->writer_seen_at == 0 || request->writer_seen != writer) {
        request->writer_seen = writer;
        request->writer_seen_at = now;
    }
    const uint64_t age = now - request->writer_seen_at;
    if (age < FIRST_PAUSE)
        return false;
    const uint64_t doubling = UINT64_C(1) << (63 - __builtin_clzll(age));
    return age >= doubling + doubling / 4;
}

/* A reader lets only one writer go first. */
static bool may_enter(const nw_control_t *control, nw_lock_request_t *request)
{
    const uint64_t state = control->lock.state;
    const uint32_t writer = served_in(state);
    return control->lock.tickets == writer || (state & WRITER_HOLDS) || writer != request->ticket ||
           (!control->lock.is_broken && may_overtake(request, writer));
}

static bool try_to_take(nw_control_t *control, nw_lock_request_t *request)
{
    if (request->stage == NW_LOCK_TICKETED) {
        uint64_t vacant = request->ticket * ONE_SERVED;
        return control->lock.state == vacant &&
               atomic_compare_exchange_strong(&control->lock.state, &vacant, vacant | WRITER_HOLDS);
    }
    if (request->stage == NW_LOCK_OUTSIDE && may_enter(control, request)) {
        atomic_fetch_add(&control->lock.state, ONE_READER);
        request->stage = NW_LOCK_COUNTED;
    }
    return request->stage == NW_LOCK_COUNTED && !(control->lock.state & WRITER_HOLDS);
}

static bool has_run_out(nw_lock_request_t *request)
{
    if (request->patience == NW_ENDLESS_PATIENCE)
        return false;
    const uint64_t now = nw_clock_now();
    if (request->deadline == 0)
        request->deadline = now + request->patience;
    return now >= request->deadline;
}

/* A writer gives up only on a broken lock, and cannot return its ticket. */
static void give_up(const turn_t *turn, nw_lock_stage_t outcome)
{
    if (turn->request->stage == NW_LOCK_COUNTED)
        nw_ticket_lock_release(turn->win, turn->target->control, turn->origin, NW_LOCK_SHARED);
    else if (turn->request->stage == NW_LOCK_OUTSIDE)
        set_claim(turn->target->control, turn->origin, false);
    turn->request->stage = outcome;
}

/* Takes the request as far as it can go, and says whether it is decided. */
static bool advance(void *context)
{
    const turn_t *turn = context;
    nw_control_t *control = turn->target->control;
    if (turn->request->stage >= NW_LOCK_GRANTED)
        return true;
    if (try_to_take(control, turn->request))
        turn->request->stage = NW_LOCK_GRANTED;
    else if (control->lock.is_broken || nw_member_is_gone(turn->target))
        give_up(turn, NW_LOCK_REFUSED);
    else if (has_run_out(turn->request))
        give_up(turn, NW_LOCK_EXPIRED);
    return turn->request->stage >= NW_LOCK_GRANTED;
}

/* No release announces that a time has come, so such a wait must not sleep. */
static bool watches_the_clock(const nw_lock_request_t *request)
{
    return request->stage == NW_LOCK_OUTSIDE || request->patience != NW_ENDLESS_PATIENCE;
}

static nw_result_t result_of(nw_win_t *win, nw_lock_stage_t outcome)
{
    if (outcome == NW_LOCK_REFUSED)
        return nw_win_blame(win);
    return outcome == NW_LOCK_GRANTED ? NW_OK : NW_ERR_CANCELLED;
}

static nw_result_t acquire_by_command(nw_win_t *win, nw_member_t *target, nw_lock_mode_t mode,
                                      uint64_t patience)
{
    nw_command_t command = {.kind = NW_COMMAND_LOCK, .offset = patience, .value = mode};
    const nw_result_t result = nw_origin_send(win, target, &command, NULL, NULL);
    if (result != NW_OK)
        return result;
    const nw_signal_t *grant = &win->control->pairs[target->rank].grants;
    target->grants += GRANT_STEP;
    const bool is_answered =
        nw_signal_await((nw_awaited_signal_t){grant, target->grants, target, NULL}, "window lock");
    return result_of(win, is_answered ? (nw_lock_stage_t)(*grant % GRANT_STEP) : NW_LOCK_REFUSED);
}

nw_result_t nw_ticket_lock_acquire(nw_win_t *win, nw_member_t *target, nw_lock_mode_t mode,
                                   uint64_t patience)
{
    if (nw_member_is_gone(target))
        return nw_member_blame(target);
    if (!target->control)
        return acquire_by_command(win, target, mode, patience);
    turn_t turn = {win, target, &win->members[win->rank], &target->own_request};
    begin(&turn, mode, patience);
    while (!advance(&turn)) {
        if (watches_the_clock(turn.request))
            nw_progress();
        else
            nw_progress_watch("window lock", -1, advance, &turn);
    }
    return result_of(win, turn.request->stage);
}

static turn_t turn_of(nw_win_t *win, nw_member_t *origin)
{
    return (turn_t){win, &win->members[win->rank], origin, &origin->request};
}

static bool grant_turns(nw_win_t *win)
{
    bool has_moved = false;
    NW_LIST_FOR_EACH(link, &win->lock_queue) {
        nw_member_t *origin = NW_CONTAINER_OF(link, nw_member_t, lock_link);
        turn_t turn = turn_of(win, origin);
        if (!advance(&turn) ||
            nw_signal_write(win, origin, &win->control->pairs[win->rank].grants,
                            origin->granted + origin->request.stage) == NW_ERR_NO_MEMORY)
            continue;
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
        nw_task_retire(task);
    return has_moved;
}

/* A release is a full fence, so its nudge cannot miss this sleep. */
static bool prepare_sleep(nw_task_t *task)
{
    nw_win_t *win = NW_CONTAINER_OF(task, nw_win_t, granting);
    NW_LIST_FOR_EACH(link, &win->lock_queue)
        if (watches_the_clock(&NW_CONTAINER_OF(link, nw_member_t, lock_link)->request))
            return false;
    return !run_granting(task);
}

void nw_ticket_lock_open(nw_win_t *win)
{
    nw_list_init(&win->lock_queue);
    win->granting = (nw_task_t){NW_LIST_INIT(win->granting.link), run_granting, prepare_sleep};
}

void nw_ticket_lock_serve_request(nw_win_t *win, nw_member_t *origin, nw_lock_mode_t mode,
                                  uint64_t patience)
{
    const turn_t turn = turn_of(win, origin);
    begin(&turn, mode, patience);
    origin->granted += GRANT_STEP;
    nw_list_append(&win->lock_queue, &origin->lock_link);
    grant_turns(win);
    if (!nw_list_is_empty(&win->lock_queue))
        nw_task_schedule(&win->granting);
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
