/* The progress loop, and waiting on it. */
#ifndef NW_JOB_PROGRESS_H
#define NW_JOB_PROGRESS_H

#include "base/backoff.h"
#include "job/engine.h"
#include "job/waiters.h"

/* A call to the program's code. `run` gets the lock, and lets go of it around that call. */
typedef struct nw_deferred {
    nw_list_t link;
    void (*run)(struct nw_deferred *deferred);
    bool is_self_contained; /* it calls no such code, so the progress thread may run it */
} nw_deferred_t;

/* These need the lock. */

void nw_task_schedule(nw_task_t *task);

static inline void nw_task_retire(nw_task_t *task)
{
    if (nw_engine.next_task == &task->link)
        nw_engine.next_task = task->link.next;
    nw_list_remove(&task->link);
}

static inline void nw_progress_defer(nw_deferred_t *deferred)
{
    nw_list_append(&nw_engine.deferred, &deferred->link);
}

/* Takes what has arrived, within a bound. Deferred calls are left for later. */
bool nw_progress_drain(void);

/* Stands for a poll in a tight loop, at a fraction of its cost. Returns false, and does nothing,
 * unless it is certain that there is no work. */
bool nw_progress_skip_poll(void);

/* While a frame is being delivered: what the program is doing. */
nw_activity_t nw_progress_activity(void);

/* Likewise: whether it has work of its own, as far as the engine can tell. */
static inline bool nw_progress_is_borrowing_time(void)
{
    return nw_engine.is_in_passing || nw_engine.progress_thread.is_standing_in;
}

/* Needs no lock. Changes while the program is making progress itself. */
NW_INLINE uint32_t nw_progress_count_steps(void)
{
    return atomic_load_explicit(&nw_engine.steps, memory_order_relaxed);
}

/* Needs no lock. The next poll that finds nothing calls the idle hook, however lazy that is. */
NW_INLINE void nw_progress_end_hookless_run(void)
{
    atomic_store_explicit(&nw_engine.hookless_polls, 0, memory_order_relaxed);
}

/* These take the lock. */

/* For the progress thread: drains until the program comes back. */
bool nw_progress_stand_in(bool is_long_away);

/* Polls once, unless another thread is inside, and now and then calls the idle hook. The last
 * `spins` steps have found nothing. */
bool nw_progress_step(uint32_t spins);

void nw_progress_rest(nw_backoff_t *backoff, nw_waiter_t *waiter, nw_condition_fn *condition,
                      void *context, bool watches_memory);

/* Inline, so that the condition is too. */
NW_INLINE void nw_progress_loop(nw_condition_fn *condition, void *context, bool watches_memory)
{
    nw_backoff_t backoff = {0};
    nw_waiter_t waiter;
    waiter.is_listed = false;
    for (uint32_t moves = 0; !condition(context);) {
        if (nw_progress_step(backoff.spins))
            nw_backoff_restart(&backoff, ++moves);
        else if (NW_UNLIKELY(!nw_backoff_spin(&backoff)))
            nw_progress_rest(&backoff, &waiter, condition, context, watches_memory);
    }
    if (NW_UNLIKELY(waiter.is_listed))
        nw_waiter_unlist(&waiter);
}

NW_INLINE void nw_progress_wait(nw_condition_fn *condition, void *context)
{
    nw_progress_loop(condition, context, false);
}

/* Also for a condition that neighbours change by storing to shared memory, if they then nudge.
 * `call` and `peer` are its label. */
NW_INLINE void nw_progress_watch(const char *call, int peer, nw_condition_fn *condition,
                                 void *context)
{
    nw_label_t label;
    nw_label_push(&label, call, peer);
    nw_progress_loop(condition, context, true);
    nw_label_pop(&label);
}

/* After a store that a neighbour may be watching for. Needs no lock.
 *
 * This is the doorbell's protocol without the fence: a store that crosses the arming of the bell
 * rings nothing, so the sleeper looks again after NW_STORE_GRACE, and now and then after that. */
NW_INLINE void nw_neighbour_wake(const nw_sm_neighbour_t *neighbour)
{
    if (NW_UNLIKELY(neighbour->needs_full_fence))
        atomic_thread_fence(memory_order_seq_cst);
    nw_fence_light();
    if (NW_UNLIKELY(nw_doorbell_is_armed(neighbour->doorbell)))
        nw_doorbell_ring(neighbour->doorbell);
}

#endif
