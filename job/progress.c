#include "job/progress.h"

#include "base/clock.h"
#include "job/networks.h"

enum {
    MOST_POLLS_IN_A_DRAIN = 512,
    /* A few steps are nothing beside a network's latency, and much beside a neighbour's. */
    STEPS_BETWEEN_NETWORK_POLLS = 4,
    /* By then a neighbour that was about to answer has done so. */
    SPINS_UNTIL_IDLE = 128,
    /* The first is counted across waits, so that a run of short ones cannot starve the host. */
    STEPS_BETWEEN_HOOKS = 2048,
    SPINS_BETWEEN_HOOKS = 256,
    /* A short wait is not worth slowing down, even for a host that has work. */
    SPINS_BEFORE_BUSY_HOOK = 32,
    /* In a long one, peers are more likely to be waiting for that host than this rank for them. */
    BUSY_HOOKS_WHEN_IDLE = 6,
    MOST_HOOKLESS_POLLS = 31,
};

static const uint64_t longest_tight_run = 2 * NW_MICROSECOND;
static const uint64_t shortest_sleep_with_hook = NW_MILLISECOND;
static const uint64_t longest_sleep_with_hook = 10 * NW_MILLISECOND;
static const uint64_t longest_watching_sleep = 100 * NW_MILLISECOND;

/* The hook drives a runtime that calls nw_progress in turn, and the wait decides when to yield. */
static _Thread_local bool is_in_hook;

void nw_task_schedule(nw_task_t *task)
{
    if (!nw_list_is_empty(&task->link))
        return;
    nw_list_append(&nw_engine.tasks, &task->link);
    nw_engine_wake();
}

/* Goes through `next_task`, which nw_task_retire keeps valid whichever task the body ends. */
#define FOR_EACH_TASK(task)                                               \
    for (nw_task_t * (task) = step_to_task(nw_engine.tasks.next); (task); \
         (task) = step_to_task(nw_engine.next_task))

static nw_task_t *step_to_task(nw_list_t *link)
{
    nw_engine.next_task = link->next;
    return link == &nw_engine.tasks ? NULL : NW_CONTAINER_OF(link, nw_task_t, link);
}

NW_OUT_OF_LINE static bool run_tasks(void)
{
    bool has_moved = false;
    FOR_EACH_TASK(task)
        has_moved |= task->run(task);
    return has_moved;
}

NW_INLINE bool are_networks_due(void)
{
    return nw_engine.networks.count > 0 &&
           (nw_progress_count_steps() % STEPS_BETWEEN_NETWORK_POLLS == 0 ||
            nw_networks_look_is_due());
}

NW_INLINE bool poll_once(bool with_networks, uint32_t spins)
{
    bool has_moved = nw_engine.sm->ops->poll(nw_engine.sm);
    if (with_networks)
        has_moved |= nw_networks_poll(spins >= SPINS_UNTIL_IDLE);
    if (NW_UNLIKELY(!nw_list_is_empty(&nw_engine.tasks)))
        has_moved |= run_tasks();
    return has_moved;
}

NW_INLINE bool drain(bool gives_way)
{
    const uint32_t steps = nw_progress_count_steps();
    unsigned polls = 0;
    nw_networks_must_look();
    while (polls < MOST_POLLS_IN_A_DRAIN && poll_once(nw_engine.networks.count > 0, 0)) {
        polls++;
        if (gives_way && (nw_progress_count_steps() != steps || nw_lock_is_wanted(&nw_engine.lock)))
            break;
    }
    if (polls > 0)
        nw_engine_wake();
    return polls > 0;
}

bool nw_progress_drain(void)
{
    return drain(false);
}

/* A call may end others, so each search starts afresh. */
static bool run_self_contained(void)
{
    NW_LIST_FOR_EACH(link, &nw_engine.deferred) {
        nw_deferred_t *deferred = NW_CONTAINER_OF(link, nw_deferred_t, link);
        if (deferred->is_self_contained) {
            nw_list_remove(link);
            deferred->run(deferred);
            nw_engine_wake();
            return true;
        }
    }
    return false;
}

bool nw_progress_stand_in(bool is_long_away)
{
    if (nw_lock_is_owner_inside(&nw_engine.lock))
        return false;
    nw_lock_enter_keeping_bias(&nw_engine.lock);
    nw_engine.progress_thread.is_standing_in = true;
    bool has_moved = drain(true);
    while (run_self_contained())
        has_moved = true;
    nw_engine.progress_thread.is_standing_in = false;
    /* As before a sleep, this parks the rings, which makes room for busier pairs. */
    if (is_long_away && !has_moved)
        nw_engine.sm->ops->prepare_sleep(nw_engine.sm);
    nw_engine_unlock();
    return has_moved;
}

nw_activity_t nw_progress_activity(void)
{
    if (nw_is_any_waiter_listed())
        return NW_ACTIVITY_BLOCKED;
    return nw_engine.progress_thread.is_standing_in ? NW_ACTIVITY_COMPUTING : NW_ACTIVITY_POLLING;
}

/* The count of steps is only a hint, so it needs no atomic increment. */
NW_INLINE void count_step(void)
{
    atomic_store_explicit(&nw_engine.steps, nw_progress_count_steps() + 1, memory_order_relaxed);
}

NW_INLINE bool try_to_begin_step(void)
{
    count_step();
    return nw_lock_try_enter(&nw_engine.lock);
}

NW_INLINE bool run_deferred(void)
{
    if (nw_list_is_empty(&nw_engine.deferred))
        return false;
    do {
        nw_deferred_t *deferred = NW_CONTAINER_OF(nw_engine.deferred.next, nw_deferred_t, link);
        nw_list_remove(&deferred->link);
        deferred->run(deferred);
    } while (!nw_list_is_empty(&nw_engine.deferred));
    return true;
}

NW_INLINE bool finish_step(bool has_moved)
{
    has_moved |= run_deferred();
    if (has_moved) {
        nw_progress_end_hookless_run();
        nw_engine_wake();
    }
    nw_engine_unlock();
    return has_moved;
}

/* Returns how long the hook lets a wait sleep. */
NW_INLINE uint64_t run_idle_hook(void)
{
    if (NW_UNLIKELY(atomic_load_explicit(&nw_engine.wants_call, memory_order_relaxed)))
        nw_poller_answer();
    nw_condition_fn *hook = atomic_load(&nw_engine.idle_hook);
    if (!hook)
        return NW_FOREVER;
    if (is_in_hook)
        return longest_sleep_with_hook;
    is_in_hook = true;
    const bool is_busy = hook(atomic_load(&nw_engine.idle_context));
    is_in_hook = false;
    if (is_busy != atomic_load_explicit(&nw_engine.is_hook_busy, memory_order_relaxed))
        atomic_store_explicit(&nw_engine.is_hook_busy, is_busy, memory_order_relaxed);
    return is_busy ? 0 : longest_sleep_with_hook;
}

NW_OUT_OF_LINE static uint64_t call_idle_hook(void)
{
    return run_idle_hook();
}

NW_OUT_OF_LINE static void call_hook_in_step(uint32_t spins)
{
    const unsigned most = spins >= SPINS_UNTIL_IDLE ? BUSY_HOOKS_WHEN_IDLE : 1;
    for (unsigned calls = 1; run_idle_hook() == 0 && calls < most; calls++)
        continue;
}

NW_INLINE bool is_hook_due(uint32_t spins)
{
    return (spins + 1) % SPINS_BETWEEN_HOOKS == 0 ||
           atomic_load_explicit(&nw_engine.is_hook_busy, memory_order_relaxed);
}

bool nw_progress_step(uint32_t spins)
{
    const bool has_moved = try_to_begin_step() && finish_step(poll_once(are_networks_due(), spins));
    if (NW_UNLIKELY(nw_progress_count_steps() % STEPS_BETWEEN_HOOKS == 0 ||
                    (spins >= SPINS_BEFORE_BUSY_HOOK && is_hook_due(spins))))
        call_hook_in_step(spins);
    return has_moved;
}

/* With the lock, which it lets go of. */
NW_INLINE bool step_in_passing(bool drains)
{
    nw_engine.is_in_passing = true;
    const bool has_moved =
        drains ? nw_progress_drain() : poll_once(nw_engine.networks.count > 0, 0);
    nw_engine.is_in_passing = false;
    return finish_step(has_moved);
}

/* After a poll that has moved something. That often settles the condition, and to look for more
 * would cost a cache miss. */
NW_OUT_OF_LINE static void go_on(nw_condition_fn *condition, void *context)
{
    nw_backoff_poll_succeeded();
    if (is_in_hook ||
        (condition && nw_progress_count_steps() % STEPS_BETWEEN_HOOKS != 0 && condition(context)))
        return;
    if (try_to_begin_step())
        step_in_passing(true);
    call_idle_hook();
}

NW_INLINE bool poll_and_go_on(nw_condition_fn *condition, void *context)
{
    nw_networks_must_look();
    if (!try_to_begin_step() || !step_in_passing(false))
        return false;
    go_on(condition, context);
    return true;
}

/* The hook and the backoff are most of the cost of an empty poll, so a tight loop leaves them out
 * of ever longer runs. News ends a run, as does the progress thread's slow round, in case the loop
 * has given way to other work. Returns the length of the last run. Threads may spoil the counts. */
static unsigned plan_hookless_run(void)
{
    if (!atomic_load_explicit(&nw_engine.is_hook_lazy, memory_order_relaxed) ||
        atomic_load_explicit(&nw_engine.is_hook_busy, memory_order_relaxed) ||
        nw_backoff_is_crowded())
        return 0;
    const uint64_t now = nw_clock_now();
    const bool is_tight =
        now - atomic_load_explicit(&nw_engine.hook_time, memory_order_relaxed) < longest_tight_run;
    const unsigned last = atomic_load_explicit(&nw_engine.hookless_run, memory_order_relaxed);
    const unsigned next = is_tight ? (2 * last + 1) & MOST_HOOKLESS_POLLS : 0;
    atomic_store_explicit(&nw_engine.hook_time, now, memory_order_relaxed);
    atomic_store_explicit(&nw_engine.hookless_run, next, memory_order_relaxed);
    atomic_store_explicit(&nw_engine.hookless_polls, next, memory_order_relaxed);
    return last;
}

NW_OUT_OF_LINE static bool poll_with_hook(nw_condition_fn *condition, void *context)
{
    /* The loop that has called the hook will go on. A drain here would make unexpected messages of
     * all that a sender has sent ahead. */
    if (is_in_hook)
        return nw_progress_step(0);
    if (poll_and_go_on(condition, context))
        return true;
    run_idle_hook();
    const bool has_sent = atomic_load_explicit(&nw_engine.has_sent, memory_order_relaxed);
    atomic_store_explicit(&nw_engine.has_sent, false, memory_order_relaxed);
    if (!nw_backoff_poll_failed(1 + plan_hookless_run(), has_sent))
        return false;
    const bool has_news = nw_progress_step(0);
    nw_backoff_note_yield(has_news);
    return has_news;
}

NW_INLINE bool may_leave_out_hook(void)
{
    const unsigned left = atomic_load_explicit(&nw_engine.hookless_polls, memory_order_relaxed);
    if (left > 0)
        atomic_store_explicit(&nw_engine.hookless_polls, left - 1, memory_order_relaxed);
    return left > 0;
}

inline bool nw_progress_skip_poll(void)
{
    if (nw_engine.networks.count > 0 || !nw_list_is_empty(&nw_engine.tasks) ||
        !nw_list_is_empty(&nw_engine.deferred) || !nw_sm_is_quiet(nw_engine.sm) ||
        !may_leave_out_hook())
        return false;
    count_step();
    return true;
}

/* Says whether anything has moved. */
NW_INLINE bool progress(nw_condition_fn *condition, void *context)
{
    return nw_engine.sm && (may_leave_out_hook() ? poll_and_go_on(condition, context)
                                                 : poll_with_hook(condition, context));
}

bool nw_progress(void)
{
    return progress(NULL, NULL);
}

inline bool nw_progress_towards(nw_condition_fn *condition, void *context)
{
    return progress(condition, context);
}

void nw_progress_in_background(void)
{
    if (nw_engine.sm)
        nw_alarm_raise(&nw_engine.alarm);
}

void nw_set_idle_hook(nw_condition_fn *hook, void *context)
{
    if (hook)
        atomic_store(&nw_engine.idle_context, context);
    atomic_store(&nw_engine.idle_hook, hook);
    nw_set_idle_hook_lazy(false);
}

void nw_set_idle_hook_lazy(bool is_lazy)
{
    atomic_store_explicit(&nw_engine.is_hook_lazy, is_lazy, memory_order_relaxed);
    if (is_lazy)
        return;
    nw_progress_end_hookless_run();
    atomic_store_explicit(&nw_engine.hook_time, 0, memory_order_relaxed);
}

static bool prepare_sleep(void)
{
    FOR_EACH_TASK(task)
        if (!task->prepare_sleep || !task->prepare_sleep(task))
            return false;
    return nw_engine.sm->ops->prepare_sleep(nw_engine.sm) &&
           nw_list_is_empty(&nw_engine.deferred) && nw_networks_prepare_sleep();
}

/* A neighbour's store may have been on its way while the bell was armed. See nw_neighbour_wake. */
static uint64_t limit_watching_sleep(nw_backoff_t *backoff, uint32_t ticket, uint64_t timeout)
{
    if (nw_sm_is_crowded(nw_engine.sm))
        return timeout;
    const bool is_newly_armed = backoff->ticket != ticket;
    backoff->ticket = ticket;
    return nw_min_size(timeout, is_newly_armed ? NW_STORE_GRACE : longest_watching_sleep);
}

/* Peers ring the doorbell for a frame or for room, and threads of this rank when they see a
 * sleeper. So whatever happens after the lock is released here cuts the sleep short. */
static bool sleep_unless(nw_backoff_t *backoff, nw_condition_fn *condition, void *context,
                         uint64_t timeout, bool watches_memory)
{
    nw_engine_lock();
    const uint32_t ticket = nw_doorbell_arm(nw_engine.doorbell);
    bool can_sleep = prepare_sleep();
    nw_engine.sleepers++;
    nw_engine_unlock();

    if (can_sleep && watches_memory)
        timeout = limit_watching_sleep(backoff, ticket, timeout);
    can_sleep = can_sleep && !condition(context);
    if (can_sleep) {
        nw_crowd_leave_cpu();
        nw_doorbell_sleep(nw_engine.doorbell, ticket, timeout);
    }

    nw_engine_lock();
    nw_engine.sleepers--;
    nw_engine_unlock();
    return can_sleep;
}

/* Nothing rings the bell for the host's work, so a short wait takes only short sleeps. */
static uint64_t limit_sleep_with_hook(const nw_backoff_t *backoff, uint64_t timeout)
{
    if (timeout == NW_FOREVER)
        return timeout;
    const uint64_t waited = nw_clock_now() - backoff->first_yield;
    return nw_min_size(timeout, nw_max_size(waited, shortest_sleep_with_hook));
}

/* `nearwire ps` counts a wait as stuck only if it has taken all that came before the question. */
NW_COLD static void answer_if_idle(nw_waiter_t *waiter)
{
    nw_engine_lock();
    if (!finish_step(nw_progress_drain()) && !waiter->condition(waiter->context))
        nw_waiter_answer(waiter);
}

void nw_progress_rest(nw_backoff_t *backoff, nw_waiter_t *waiter, nw_condition_fn *condition,
                      void *context, bool watches_memory)
{
    if (nw_backoff_yield_at_once(backoff)) {
        nw_networks_must_look();
        return;
    }
    /* The host's work comes before giving the CPU away. */
    const uint64_t timeout = call_idle_hook();
    if (!condition(context) && !nw_backoff_yield(backoff)) {
        if (!waiter->is_listed)
            nw_waiter_list(waiter, backoff->first_yield, condition, context);
        else if (NW_UNLIKELY(waiter->is_asked))
            answer_if_idle(waiter);
        if (timeout == 0 || !sleep_unless(backoff, condition, context,
                                          limit_sleep_with_hook(backoff, timeout), watches_memory))
            nw_backoff_stay_awake(backoff);
    }
    /* Polls are far apart by now, and a network may be what ended the sleep. */
    nw_networks_must_look();
}

void nw_wait_until(nw_condition_fn *condition, void *context)
{
    if (nw_engine.sm)
        nw_progress_wait(condition, context);
}
