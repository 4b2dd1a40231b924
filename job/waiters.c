#include "job/waiters.h"

#include "base/clock.h"
#include "job/engine.h"
#include "job/mpi_call.h"

#include <stdio.h>
#include <string.h>

/* A rank that computes never answers, but a waiter does as soon as it gets a CPU. */
static const uint64_t patience_without_waiter = 20 * NW_MILLISECOND;
static const uint64_t patience_with_waiter = 250 * NW_MILLISECOND;
static const uint64_t time_between_wakes = 2 * NW_MILLISECOND;

_Thread_local nw_label_t *nw_innermost_label;

NW_OUT_OF_LINE void nw_waiter_list(nw_waiter_t *waiter, uint64_t since, nw_condition_fn *condition,
                                   void *context)
{
    *waiter = (nw_waiter_t){
        .is_listed = true,
        .label = nw_innermost_label,
        .since = since,
        .condition = condition,
        .context = context,
    };
    nw_engine_lock();
    nw_list_append(&nw_engine.waiters, &waiter->link);
    nw_engine_unlock();
}

NW_OUT_OF_LINE void nw_waiter_unlist(nw_waiter_t *waiter)
{
    nw_engine_lock();
    nw_list_remove(&waiter->link);
    nw_engine_unlock();
}

bool nw_is_any_waiter_listed(void)
{
    return !nw_list_is_empty(&nw_engine.waiters);
}

static nw_waiter_t *oldest_waiter(void)
{
    return nw_is_any_waiter_listed() ? NW_CONTAINER_OF(nw_engine.waiters.next, nw_waiter_t, link)
                                     : NULL;
}

const nw_waiter_t *nw_idle_waiter(void)
{
    const nw_waiter_t *oldest = oldest_waiter();
    return oldest && oldest->has_answered && oldest->link.next == &nw_engine.waiters ? oldest
                                                                                     : NULL;
}

/* nearwire's own waits for a request have it as their context. */
void nw_waiter_answer(nw_waiter_t *waiter)
{
    const nw_host_view_t *view = nw_engine.inquiry.view;
    char mpi_call[NW_CALL_NAME_MAX];
    nw_find_mpi_call(mpi_call);
    nw_engine_lock();
    waiter->request = waiter->context;
    waiter->awaits_requests =
        view && view->awaits_requests &&
        view->awaits_requests(waiter->condition, waiter->context, &waiter->request);
    memcpy(waiter->mpi_call, mpi_call, sizeof mpi_call);
    waiter->has_answered = true;
    waiter->is_asked = false;
    nw_engine_unlock();
}

void nw_poller_answer(void)
{
    if (!atomic_exchange(&nw_engine.wants_call, false))
        return;
    char mpi_call[NW_CALL_NAME_MAX];
    nw_find_mpi_call(mpi_call);
    nw_engine_lock();
    memcpy(nw_engine.inquiry.mpi_call, mpi_call, sizeof mpi_call);
    nw_engine_unlock();
}

static void put_question(void)
{
    nw_engine.inquiry.mpi_call[0] = '\0';
    nw_engine.wants_call = nw_engine.inquiry.view != NULL;
    NW_LIST_FOR_EACH(link, &nw_engine.waiters)
        NW_CONTAINER_OF(link, nw_waiter_t, link)->has_answered = false;
    if (oldest_waiter())
        oldest_waiter()->is_asked = true;
}

static bool is_answer_due(uint64_t elapsed)
{
    const nw_waiter_t *oldest = oldest_waiter();
    if (oldest && oldest->is_asked)
        return elapsed < patience_with_waiter;
    return !oldest && nw_engine.inquiry.view && !nw_engine.inquiry.mpi_call[0] &&
           elapsed < patience_without_waiter;
}

void nw_waiters_ask(void)
{
    const struct timespec pause = nw_clock_timespec(time_between_wakes);
    const uint64_t start = nw_clock_now();
    nw_lock_enter_keeping_bias(&nw_engine.lock);
    put_question();
    while (is_answer_due(nw_clock_now() - start)) {
        nw_engine_wake();
        nw_engine_unlock();
        nanosleep(&pause, NULL);
        nw_lock_enter_keeping_bias(&nw_engine.lock);
    }
    nw_engine.wants_call = false;
    nw_engine_unlock();
}

void nw_waiters_describe(nw_snapshot_t *snapshot)
{
    const nw_waiter_t *oldest = oldest_waiter();
    memcpy(snapshot->mpi_call,
           oldest && oldest->has_answered ? oldest->mpi_call : nw_engine.inquiry.mpi_call,
           sizeof snapshot->mpi_call);
    snapshot->awaited_peer = -1;
    if (!oldest)
        return;
    snapshot->since = oldest->since;
    snapshot->waited = nw_clock_now() - oldest->since;
    if (nw_idle_waiter())
        snapshot->flags |= NW_PS_IS_IDLE | (oldest->awaits_requests ? NW_PS_IS_BLOCKED : 0);
    if (!oldest->label)
        return;
    snprintf(snapshot->call, sizeof snapshot->call, "%s", oldest->label->call);
    const int peer = atomic_load_explicit(&oldest->label->peer, memory_order_relaxed);
    if (peer >= 0) {
        snapshot->awaited_peer = nw_world_rank_of(peer);
        nw_snapshot_need(snapshot, peer);
    }
}
