#include "coll/coll.h"

#include "base/error.h"
#include "coll/operation.h"
#include "coll/slots.h"
#include "p2p/pending.h"

#include <stdlib.h>

nw_result_t nw_coll_open(void)
{
    nw_engine.coll = calloc(1, sizeof *nw_engine.coll);
    if (!nw_engine.coll)
        return NW_FAIL(NW_ERR_NO_MEMORY, "no memory to join the job");
    nw_list_init(&nw_coll()->waits);
    return NW_OK;
}

void nw_coll_close(void)
{
    if (nw_engine.coll)
        nw_operations_close();
    free(nw_engine.coll);
    nw_engine.coll = NULL;
}

/* Cancels what is waiting on the communicator, or with NULL on any, and says whether all is over.
 * A call that another thread is advancing is not waiting, so it takes another turn. */
static bool cancel_calls(void *context)
{
    const nw_comm_t *comm = context;
    nw_engine_lock();
    NW_LIST_FOR_EACH(link, &nw_coll()->waits) {
        nw_group_t *group = NW_CONTAINER_OF(link, nw_group_wait_t, link)->group;
        if (comm && group->comm != comm)
            continue;
        nw_set_error("the communicator was freed before its collective had completed");
        nw_group_fail(group, NW_ERR_CANCELLED);
    }
    const size_t left = comm ? comm->group->running : nw_coll()->wait_count;
    nw_engine_unlock();
    return left == 0;
}

void nw_coll_cancel(const nw_comm_t *comm)
{
    if (!comm || comm->group)
        nw_progress_wait(cancel_calls, nw_without_const(comm));
}

void nw_coll_release(nw_comm_t *comm)
{
    if (!comm->group)
        return;
    nw_slots_close(comm->group);
    nw_group_destroy(comm->group);
}

/* A blocking call outside the slots waits for a step, which is a request like any other. */
static bool is_awaited_by(const nw_group_wait_t *wait, const nw_waiter_t *waiter)
{
    if (!wait->request)
        return waiter->label != NULL;
    const nw_operation_t *operation =
        wait->request->is_watched ? wait->request->notify_context : NULL;
    return operation && operation->handle == waiter->request;
}

void nw_coll_describe_wait(nw_snapshot_t *snapshot)
{
    const nw_waiter_t *waiter = nw_idle_waiter();
    NW_LIST_FOR_EACH(link, &nw_coll()->waits) {
        const nw_group_wait_t *wait = NW_CONTAINER_OF(link, nw_group_wait_t, link);
        if (waiter && is_awaited_by(wait, waiter))
            nw_pending_await_member(snapshot, wait->group->comm, wait->peer);
    }
}
