#include "job/waiters.h"

#include "base/clock.h"
#include "job/engine.h"

#include <stdio.h>

_Thread_local nw_label_t *nw_innermost_label;

NW_OUT_OF_LINE void nw_waiter_list(nw_waiter_t *waiter, uint64_t since)
{
    *waiter = (nw_waiter_t){.is_listed = true, .label = nw_innermost_label, .since = since};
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

void nw_waiters_describe(nw_snapshot_t *snapshot)
{
    snapshot->awaited_peer = -1;
    if (nw_list_is_empty(&nw_engine.waiters))
        return;
    const nw_waiter_t *oldest = NW_CONTAINER_OF(nw_engine.waiters.next, nw_waiter_t, link);
    snapshot->waited = nw_clock_now() - oldest->since;
    if (!oldest->label)
        return;
    snprintf(snapshot->call, sizeof snapshot->call, "%s", oldest->label->call);
    snapshot->awaited_peer = atomic_load_explicit(&oldest->label->peer, memory_order_relaxed);
}
