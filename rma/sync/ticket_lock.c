#include "rma/sync/ticket_lock.h"

#include "base/clock.h"
#include "base/error.h"
#include "rma/completion/origin.h"
#include "rma/sync/signal.h"

#define ONE_READER UINT64_C(1)
#define WRITER_HOLDS (UINT64_C(1) << 31)
#define ONE_SERVED (UINT64_C(1) << 32)

enum {
    /* A grant is this times the number of the request, plus the request's last state. */
    GRANT_STEP = 8,
    /* In nanoseconds. Where locks are held more briefly, no reader overtakes a writer. */
    FIRST_PAUSE = 1 << 17,
};

typedef struct waiter {
    nw_region_t *region;
    const nw_member_t *target;
    const nw_member_t *origin;
    nw_lock_request_t *request;
} waiter_t;

static uint32_t readers_in(uint64_t state)
{
    return (uint32_t)(state % WRITER_HOLDS);
}

static uint32_t served_in(uint64_t state)
{
    return (uint32_t)(state / ONE_SERVED);
}

/* The owner is woken too, for the members that it waits on behalf of. */
static void wake_claimants(const nw_region_t *region, const nw_control_t *control)
{
    for (const nw_member_t *member = region->members; member < &region->members[region->size];
         member++)
        if (member->part.control == control || control->pairs[member->rank].claims)
            nw_member_wake(member);
}

static void set_claim(nw_control_t *control, const nw_member_t *member, bool claims)
{
    atomic_store_explicit(&control->pairs[member->rank].claims, claims, memory_order_relaxed);
}

void nw_ticket_lock_release(nw_region_t *region, nw_control_t *control, const nw_member_t *holder,
                            nw_lock_mode_t mode)
{
    const bool is_writer = mode == NW_LOCK_EXCLUSIVE;
    const uint64_t change = is_writer ? ONE_SERVED - WRITER_HOLDS : -ONE_READER;
    const uint64_t state = atomic_fetch_add(&control->lock.state, change) + change;
    set_claim(control, holder, false);
    if (readers_in(state) > 0 ? is_writer : control->lock.tickets != served_in(state))
        wake_claimants(region, control);
}

NW_INLINE void begin(const waiter_t *waiter, nw_lock_mode_t mode, uint64_t timeout)
{
    nw_control_t *control = waiter->target->part.control;
    nw_lock_request_t *request = waiter->request;
    const bool is_writer = mode == NW_LOCK_EXCLUSIVE;
    set_claim(control, waiter->origin, true);
    request->state = is_writer ? NW_LOCK_TICKETED : NW_LOCK_OUTSIDE;
    request->ticket =
        is_writer ? atomic_fetch_add(&control->lock.tickets, 1) : served_in(control->lock.state);
    request->timeout = timeout;
    request->deadline = 0;
}

NW_OUT_OF_LINE static bool may_overtake(nw_lock_request_t *request, uint32_t writer)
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

NW_INLINE bool try_to_take(nw_control_t *control, nw_lock_request_t *request)
{
    if (request->state == NW_LOCK_TICKETED) {
        uint64_t vacant = request->ticket * ONE_SERVED;
        return control->lock.state == vacant &&
               atomic_compare_exchange_strong(&control->lock.state, &vacant, vacant | WRITER_HOLDS);
    }
    if (request->state == NW_LOCK_OUTSIDE && may_enter(control, request)) {
        atomic_fetch_add(&control->lock.state, ONE_READER);
        request->state = NW_LOCK_COUNTED;
    }
    return request->state == NW_LOCK_COUNTED && !(control->lock.state & WRITER_HOLDS);
}

static bool has_timed_out(nw_lock_request_t *request)
{
    if (request->timeout == NW_NO_TIMEOUT)
        return false;
    const uint64_t now = nw_clock_now();
    if (request->deadline == 0)
        request->deadline = now + request->timeout;
    return now >= request->deadline;
}

/* A writer gives up only on a broken lock, and cannot return its ticket. */
static void give_up(const waiter_t *waiter, nw_lock_state_t outcome)
{
    if (waiter->request->state == NW_LOCK_COUNTED)
        nw_ticket_lock_release(waiter->region, waiter->target->part.control, waiter->origin,
                               NW_LOCK_SHARED);
    else if (waiter->request->state == NW_LOCK_OUTSIDE)
        set_claim(waiter->target->part.control, waiter->origin, false);
    waiter->request->state = outcome;
}

/* Takes the request as far as it can go, and says whether it is decided. */
static bool advance(void *context)
{
    const waiter_t *waiter = context;
    nw_control_t *control = waiter->target->part.control;
    if (waiter->request->state >= NW_LOCK_GRANTED)
        return true;
    if (try_to_take(control, waiter->request))
        waiter->request->state = NW_LOCK_GRANTED;
    else if (control->lock.is_broken || nw_member_has_ended(waiter->target))
        give_up(waiter, NW_LOCK_REFUSED);
    else if (has_timed_out(waiter->request))
        give_up(waiter, NW_LOCK_TIMED_OUT);
    return waiter->request->state >= NW_LOCK_GRANTED;
}

/* No release announces that a time has come, so such a wait must not sleep. */
static bool watches_the_clock(const nw_lock_request_t *request)
{
    return request->state == NW_LOCK_OUTSIDE || request->timeout != NW_NO_TIMEOUT;
}

static nw_result_t result_of(nw_region_t *region, nw_lock_state_t outcome)
{
    if (outcome == NW_LOCK_REFUSED)
        return nw_region_explain_end(region);
    return outcome == NW_LOCK_GRANTED ? NW_OK : NW_ERR_CANCELLED;
}

NW_OUT_OF_LINE static nw_result_t acquire_by_command(nw_region_t *region, nw_member_t *target,
                                                     nw_lock_mode_t mode, uint64_t timeout)
{
    nw_command_t command = {.kind = NW_COMMAND_LOCK, .timeout = timeout, .mode = mode};
    const nw_result_t result = nw_origin_send(region, target, &command, NULL, NULL);
    if (result != NW_OK)
        return result;
    const nw_signal_t *grant = &region->control->pairs[target->rank].grants;
    target->lock.grants += GRANT_STEP;
    const bool is_answered = nw_signal_await(
        (nw_awaited_signal_t){grant, target->lock.grants, target, NULL}, "window lock");
    return result_of(region,
                     is_answered ? (nw_lock_state_t)(*grant % GRANT_STEP) : NW_LOCK_REFUSED);
}

static waiter_t own_waiter(nw_region_t *region, nw_member_t *target)
{
    return (waiter_t){region, target, &region->members[region->rank], &target->lock.own_request};
}

NW_OUT_OF_LINE static nw_result_t await_turn(nw_region_t *region, nw_member_t *target)
{
    waiter_t waiter = own_waiter(region, target);
    while (!advance(&waiter)) {
        if (watches_the_clock(waiter.request))
            nw_progress();
        else
            nw_progress_watch("window lock", -1, advance, &waiter);
    }
    return result_of(region, waiter.request->state);
}

nw_result_t nw_ticket_lock_acquire(nw_region_t *region, nw_member_t *target, nw_lock_mode_t mode,
                                   uint64_t timeout)
{
    if (nw_member_has_ended(target))
        return nw_member_explain_end(target);
    if (!target->part.control)
        return acquire_by_command(region, target, mode, timeout);
    const waiter_t waiter = own_waiter(region, target);
    begin(&waiter, mode, timeout);
    if (!try_to_take(target->part.control, waiter.request))
        return await_turn(region, target);
    waiter.request->state = NW_LOCK_GRANTED;
    return NW_OK;
}

static waiter_t waiter_of(nw_region_t *region, nw_member_t *origin)
{
    return (waiter_t){region, &region->members[region->rank], origin, &origin->lock.request};
}

static bool grant_waiters(nw_region_t *region)
{
    bool has_moved = false;
    NW_LIST_FOR_EACH(link, &region->lock_queue) {
        nw_member_t *origin = NW_CONTAINER_OF(link, nw_member_t, lock.link);
        waiter_t waiter = waiter_of(region, origin);
        if (!advance(&waiter) ||
            nw_signal_write(region, origin, &region->control->pairs[region->rank].grants,
                            origin->lock.granted + origin->lock.request.state) == NW_ERR_NO_MEMORY)
            continue;
        nw_list_remove(link);
        has_moved = true;
    }
    return has_moved;
}

static bool run_granting(nw_task_t *task)
{
    nw_region_t *region = NW_CONTAINER_OF(task, nw_region_t, granting);
    const bool has_moved = grant_waiters(region);
    if (nw_list_is_empty(&region->lock_queue))
        nw_task_retire(task);
    return has_moved;
}

/* A release is a full fence, so its wake-up cannot miss this sleep. */
static bool prepare_sleep(nw_task_t *task)
{
    nw_region_t *region = NW_CONTAINER_OF(task, nw_region_t, granting);
    NW_LIST_FOR_EACH(link, &region->lock_queue)
        if (watches_the_clock(&NW_CONTAINER_OF(link, nw_member_t, lock.link)->lock.request))
            return false;
    return !run_granting(task);
}

void nw_ticket_lock_open(nw_region_t *region)
{
    nw_list_init(&region->lock_queue);
    region->granting =
        (nw_task_t){NW_LIST_INIT(region->granting.link), run_granting, prepare_sleep};
}

void nw_ticket_lock_serve_request(nw_region_t *region, nw_member_t *origin, nw_lock_mode_t mode,
                                  uint64_t timeout)
{
    const waiter_t waiter = waiter_of(region, origin);
    begin(&waiter, mode, timeout);
    origin->lock.granted += GRANT_STEP;
    nw_list_append(&region->lock_queue, &origin->lock.link);
    grant_waiters(region);
    if (!nw_list_is_empty(&region->lock_queue))
        nw_task_schedule(&region->granting);
}

void nw_ticket_lock_on_member_end(nw_region_t *region, nw_member_t *member)
{
    nw_list_remove(&member->lock.link);
    if (!region->control->pairs[member->rank].claims)
        return;
    region->control->lock.is_broken = true;
    wake_claimants(region, region->control);
    grant_waiters(region);
}
