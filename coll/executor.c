#include "coll/executor.h"

#include "base/error.h"
#include "base/float_mode.h"
#include "coll/algorithms/algorithms.h"
#include "coll/revoke.h"
#include "coll/steps.h"
#include "p2p/post.h"

#include <stdio.h>

const char *nw_kind_name(nw_coll_kind_t kind)
{
    static const char *const names[] = {
        [NW_COLL_BARRIER] = "barrier",
        [NW_COLL_BCAST] = "bcast",
        [NW_COLL_GATHER] = "gather",
        [NW_COLL_SCATTER] = "scatter",
        [NW_COLL_ALLGATHER] = "allgather",
        [NW_COLL_ALLTOALL] = "alltoall",
        [NW_COLL_REDUCE] = "reduce",
        [NW_COLL_ALLREDUCE] = "allreduce",
        [NW_COLL_REDUCE_SCATTER] = "reduce_scatter",
        [NW_COLL_SCAN] = "scan",
        [NW_COLL_EXSCAN] = "exscan",
        [NW_COLL_NEIGHBOR_ALLGATHER] = "neighbor_allgather",
        [NW_COLL_NEIGHBOR_ALLTOALL] = "neighbor_alltoall",
    };
    return names[kind];
}

/* A round starts once half of the area is free, or once this operation holds none of it. Its
 * readers need nothing more from this rank to finish the earlier rounds, so the wait is safe. */
static nw_request_t *await_room(nw_operation_t *operation)
{
    if (!operation->shares.first)
        return NULL;
    nw_request_t *oldest = nw_settle(operation, &operation->shares);
    return nw_p2p()->area.free_units < NW_AREA_UNITS / 2 ? oldest : NULL;
}

NW_INLINE void plan_round(nw_operation_t *operation)
{
    nw_schedule_t *schedule = &operation->schedule;
    nw_schedule_round(schedule, operation->algorithm);
    operation->next_step = 0;
    if (NW_UNLIKELY(schedule->lacks_memory))
        nw_fail_for_memory(operation->wait.group);
    else if (nw_operation_reserve(operation, &operation->scratch, schedule->scratch.size))
        schedule->scratch.base = operation->scratch.bytes;
}

/* After a failure, buffers are in use until what could not be cancelled has ended. */
NW_COLD static nw_request_t *wind_down(nw_operation_t *operation)
{
    nw_queue_t *const queues[] = {&operation->receives, &operation->sends};
    for (size_t i = 0; i < NW_COUNT_OF(queues); i++)
        for (nw_request_t *request = queues[i]->first; request; request = request->next_step)
            if (!request->is_cancelled)
                nw_post_cancel(request);
    return nw_settle_all(operation);
}

/* Returns the request that it needs next, or NULL if it is over. */
NW_INLINE nw_request_t *advance(nw_operation_t *operation)
{
    const nw_group_t *const group = operation->wait.group;
    nw_request_t *awaited = NULL;
    while (!nw_group_has_failed(group)) {
        awaited = nw_take_steps(operation);
        if (awaited || operation->schedule.stage.is_last || nw_group_has_failed(group))
            break;
        awaited = await_room(operation);
        if (awaited)
            break;
        plan_round(operation);
    }
    if (awaited && NW_UNLIKELY(operation->wait.group->comm->has_dead_member))
        nw_group_fail(operation->wait.group, NW_ERR_PEER_GONE);
    return nw_group_has_failed(operation->wait.group) ? wind_down(operation) : awaited;
}

static void begin_wait(nw_operation_t *operation, nw_request_t *request)
{
    operation->wait.request = request;
    operation->wait.peer = request->peer;
    nw_group_begin_wait(&operation->wait);
}

/* Returns NULL after failing the group. */
NW_INLINE nw_operation_t *begin(nw_group_t *group, const nw_collective_t *call, int tag)
{
    const bool keeps_order = nw_is_reduction(call) && call->reduction.keeps_order;
    const nw_hierarchy_t *hierarchy = keeps_order ? nw_group_by_rank(group) : group->by_location;
    nw_operation_t *operation = hierarchy ? nw_operation_take() : NULL;
    if (NW_UNLIKELY(!operation)) {
        nw_fail_for_memory(group);
        return NULL;
    }
    nw_count_by(&group->running, 1);
    operation->wait.group = group;
    operation->wait.signature = NULL;
    operation->algorithm = nw_algorithm_for(hierarchy, call);
    operation->tag = tag;
    operation->is_taking_in = false;
    operation->overflow.result = NW_OK;
    operation->next_step = operation->schedule.step_count = 0;
    operation->schedule.hierarchy = hierarchy;
    operation->schedule.call = call;
    operation->schedule.stage = (nw_stage_t){0};
    if (NW_UNLIKELY(nw_p2p()->backlogged_peers > 0) && nw_synchronizes(call->kind))
        nw_mark_backlogs(operation);
    return operation;
}

/* Their bytes are in the shared area, so they go on by themselves. */
static void abandon_shares(nw_operation_t *operation)
{
    while (nw_settle(operation, &operation->shares)) {
        nw_request_t *share = operation->shares.first;
        operation->shares.first = share->next_step;
        share->is_abandoned = true;
    }
}

NW_COLD static nw_result_t report_failure(nw_group_t *group)
{
    const bool is_standing_in = nw_engine.progress_thread.is_standing_in;
    nw_engine.progress_thread.is_standing_in = false;
    nw_engine_unlock();
    const nw_result_t result = nw_group_report(group);
    nw_engine_lock();
    nw_engine.progress_thread.is_standing_in = is_standing_in;
    return result;
}

/* A pipeline has counted its segments in `offset`. */
NW_COLD static nw_result_t check_bcast_is_whole(const nw_schedule_t *schedule)
{
    const nw_collective_t *call = schedule->call;
    const size_t size = nw_max_size(schedule->stage.offset, schedule->stage.received);
    if (schedule->hierarchy->rank == call->root || size == call->out.layout.size)
        return NW_OK;
    return NW_FAIL(NW_ERR_TRUNCATED, "the root sent %zu bytes where %zu were due", size,
                   call->out.layout.size);
}

NW_INLINE nw_result_t end(nw_operation_t *operation)
{
    nw_group_t *group = operation->wait.group;
    nw_result_t result = operation->overflow.result;
    if (operation->shares.first)
        abandon_shares(operation);
    if (nw_group_has_failed(group))
        result = report_failure(group);
    else if (NW_UNLIKELY(result != NW_OK))
        nw_set_error("rank %d sent %zu bytes, for which this rank has no room",
                     operation->overflow.source, operation->overflow.size);
    else if (NW_UNLIKELY(operation->schedule.call->flags & NW_COLL_EXACT))
        result = check_bcast_is_whole(&operation->schedule);
    nw_operation_give_back(operation);
    nw_count_by(&group->running, -1);
    return result;
}

NW_INLINE nw_result_t run_to_end(nw_operation_t *operation)
{
    for (nw_request_t *awaited = NULL; (awaited = advance(operation));) {
        begin_wait(operation, awaited);
        nw_label_t label;
        nw_label_push(&label, nw_kind_name(operation->schedule.call->kind), awaited->peer->number);
        nw_engine_unlock();
        nw_progress_wait(nw_request_is_complete, awaited);
        nw_engine_lock();
        nw_label_pop(&label);
        nw_group_end_wait(&operation->wait);
    }
    return end(operation);
}

nw_result_t nw_execute(nw_group_t *group, const nw_collective_t *call, int tag,
                       const nw_signature_t *signature)
{
    nw_engine_lock();
    nw_operation_t *operation = begin(group, call, tag);
    if (operation && signature) {
        operation->wait.signature = signature;
        group->signatures[signature->number % 2] = *signature;
    }
    if (operation && !operation->sends.first) /* markers come before any step */
        plan_round(operation);
    const nw_result_t result = operation ? run_to_end(operation) : report_failure(group);
    nw_engine_unlock();
    return result;
}

NW_OUT_OF_LINE nw_result_t nw_flush(nw_group_t *group)
{
    static const nw_collective_t barrier = {.kind = NW_COLL_BARRIER};
    nw_engine_lock();
    nw_operation_t *operation = begin(group, &barrier, 0);
    if (operation)
        operation->schedule.stage.is_last = true; /* which leaves only the markers */
    const nw_result_t result = operation ? run_to_end(operation) : report_failure(group);
    nw_engine_unlock();
    return result;
}

static void resume(nw_deferred_t *notification);

/* Returns false if it is over. */
static bool advance_in_background(nw_operation_t *operation)
{
    nw_request_t *awaited = advance(operation);
    if (!awaited)
        return false;
    begin_wait(operation, awaited);
    awaited->is_watched = true;
    /* Others may need this rank to pass data on, while its program is outside MPI. */
    awaited->notification = (nw_deferred_t){
        .run = resume,
        .is_self_contained =
            !(nw_is_reduction(&operation->call) && operation->call.reduction.function),
    };
    awaited->notify_context = operation;
    return true;
}

static void resume(nw_deferred_t *notification)
{
    nw_request_t *awaited = NW_CONTAINER_OF(notification, nw_request_t, notification);
    nw_operation_t *operation = awaited->notify_context;
    awaited->is_watched = false;
    if (nw_engine.progress_thread.is_standing_in)
        nw_set_float_mode(operation->float_mode);
    nw_group_end_wait(&operation->wait);
    if (advance_in_background(operation))
        return;
    nw_request_t *handle = operation->handle;
    const nw_result_t result = end(operation);
    if (result != NW_OK)
        snprintf(handle->cause, sizeof handle->cause, "%s", nw_last_error());
    nw_request_fail(handle, result);
}

static nw_result_t start(nw_operation_t *operation, nw_request_t *handle, nw_request_t **request)
{
    nw_request_init(handle, NW_REQUEST_MOVING, &(nw_layout_t){0});
    handle->role = NW_ROLE_COLLECTIVE;
    handle->status = (nw_status_t){.source = NW_ANY_SOURCE, .tag = NW_ANY_TAG};
    operation->handle = handle;
    operation->float_mode = nw_float_mode();
    operation->call = *operation->schedule.call;
    operation->schedule.call = &operation->call;
    if (!advance_in_background(operation))
        return end(operation);
    *request = handle;
    return NW_OK;
}

nw_result_t nw_execute_nonblocking(nw_group_t *group, const nw_collective_t *call, int tag,
                                   nw_request_t **request)
{
    nw_engine_lock();
    nw_request_t *handle = nw_request_take();
    if (!handle)
        nw_fail_for_memory(group);
    nw_operation_t *operation = handle ? begin(group, call, tag) : NULL;
    const nw_result_t result =
        operation ? start(operation, handle, request) : report_failure(group);
    if (handle && !*request)
        nw_request_give_back(handle);
    nw_engine_unlock();
    return result;
}
