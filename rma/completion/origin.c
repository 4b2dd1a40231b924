#include "rma/completion/origin.h"

#include "base/error.h"
#include "rma/region/liveness.h"

#include <stdlib.h>

enum {
    MOST_AWAITED_BYTES = 2 << 20,
    /* Flow control: past this an origin requests an acknowledgement, and so waits for a slow
     * target. */
    MOST_UNACKED_BYTES = MOST_AWAITED_BYTES / 4,
};

/* A command that awaits its reply. */
typedef struct pending {
    nw_list_t link;
    nw_region_t *region; /* NULL once that has been freed */
    nw_member_t *target;
    uint32_t region_id; /* the target's */
    void *answer;
    size_t cost;
    nw_notify_fn *notify;
    void *context;
    nw_status_t status;
    nw_deferred_t notification;
} pending_t;

static pending_t *pending_at(nw_list_t *link)
{
    return NW_CONTAINER_OF(link, pending_t, link);
}

static void note_whether_busy(nw_region_t *region, nw_member_t *target)
{
    const bool is_busy = target->completion.has_unacked || target->completion.error != NW_OK ||
                         target->completion.answered != target->completion.issued;
    if (is_busy == target->completion.is_busy)
        return;
    target->completion.is_busy = is_busy;
    region->busy_members += is_busy ? 1 : -1;
}

static nw_result_t expect_reply(nw_region_t *region, nw_member_t *target, size_t size, void *answer)
{
    pending_t *pending = malloc(sizeof *pending);
    if (!pending)
        return NW_FAIL(NW_ERR_NO_MEMORY, "no memory for another one-sided access");
    *pending = (pending_t){.region = region,
                           .target = target,
                           .region_id = target->region_id,
                           .answer = answer,
                           .cost = sizeof *pending + size + target->completion.unacked_bytes};
    nw_list_append(&target->peer->channel->pending, &pending->link);
    target->completion.awaited_bytes += pending->cost;
    target->completion.unacked_bytes = 0;
    target->completion.issued++;
    return NW_OK;
}

static void note_offsets(nw_completion_t *completion, const nw_command_t *command,
                         const void *payload)
{
    if (!completion->is_busy) {
        completion->lowest = SIZE_MAX;
        completion->highest = 0;
    }
    if (command->kind > NW_COMMAND_FETCH)
        return;
    const size_t size = command->block > 0 ? command->block : command->size;
    const size_t stride =
        command->block > 0 ? (size_t)((const nw_command_stride_t *)payload)->stride : 0;
    const size_t last = command->offset + (command->size / nw_max_size(size, 1) - 1) * stride;
    completion->lowest = nw_min_size(completion->lowest, nw_min_size(command->offset, last));
    completion->highest =
        nw_max_size(completion->highest, nw_max_size(command->offset, last) + size);
}

bool nw_origin_may_touch(const nw_member_t *target, size_t offset, size_t size)
{
    nw_engine_lock();
    const bool may_touch = target->completion.is_busy && offset < target->completion.highest &&
                           offset + size > target->completion.lowest;
    nw_engine_unlock();
    return may_touch;
}

nw_result_t nw_origin_write(nw_region_t *region, nw_member_t *target, nw_command_t *command,
                            const void *payload, void *answer)
{
    if (target->peer->state != NW_PEER_ALIVE)
        return nw_member_explain_end(target);
    nw_channel_t *channel = nw_channel_to(target->peer);
    if (!channel || !nw_channel_reserve(channel, nw_command_payload_size(command)))
        return NW_ERR_NO_MEMORY;
    if (nw_command_is_answered(command)) {
        const nw_result_t result = expect_reply(region, target, command->size, answer);
        if (result != NW_OK)
            return result;
    } else if (command->kind != NW_COMMAND_SIGNAL && command->kind != NW_COMMAND_LOCK &&
               command->kind != NW_COMMAND_WAKE) {
        target->completion.has_unacked = true;
    }
    if (command->kind == NW_COMMAND_UPDATE)
        target->completion.unacked_bytes += sizeof *command + command->size;
    note_offsets(&target->completion, command, payload);
    note_whether_busy(region, target);
    command->region_id = target->region_id;
    command->origin = region->rank;
    nw_channel_write(channel, command, payload);
    return NW_OK;
}

static nw_result_t request_ack(nw_region_t *region, nw_member_t *target)
{
    const nw_result_t result =
        nw_origin_write(region, target, &(nw_command_t){.kind = NW_COMMAND_FLUSH}, NULL, NULL);
    if (result != NW_ERR_NO_MEMORY)
        target->completion.has_unacked = false;
    return result;
}

static bool is_congested(const nw_member_t *target)
{
    return target->completion.awaited_bytes > MOST_AWAITED_BYTES ||
           nw_channel_is_congested(target->peer->channel);
}

static bool has_room(void *target)
{
    nw_engine_lock();
    const bool must_wait = is_congested(target);
    nw_engine_unlock();
    return !must_wait;
}

nw_result_t nw_origin_send(nw_region_t *region, nw_member_t *target, nw_command_t *command,
                           const void *payload, void *answer)
{
    nw_engine_lock();
    nw_result_t result = NW_OK;
    if (target->completion.unacked_bytes > MOST_UNACKED_BYTES)
        result = request_ack(region, target);
    if (result == NW_OK)
        result = nw_origin_write(region, target, command, payload, answer);
    if (result == NW_OK && region->wakes_target)
        nw_channel_push(target->peer->channel);
    const bool must_wait = result == NW_OK && is_congested(target);
    nw_engine_unlock();
    if (must_wait)
        nw_progress_watch("one-sided access", target->peer->number, has_room, target);
    return result;
}

/* It is the oldest of all, unless the peer has deferred commands for another region. */
static pending_t *answered(const nw_channel_t *channel)
{
    nw_list_t *link = channel->pending.next;
    while (pending_at(link)->region_id != channel->command.region_id)
        link = link->next;
    return pending_at(link);
}

void *nw_origin_sink(const nw_channel_t *channel)
{
    return answered(channel)->answer;
}

static nw_result_t explain(nw_region_t *region, const nw_member_t *target, nw_result_t error)
{
    if (error == NW_ERR_RANGE)
        return NW_FAIL(error, "an access fell outside the memory that rank %d has attached",
                       target->rank);
    if (error == NW_ERR_STATE)
        return NW_FAIL(error, "rank %d has already freed the window", target->rank);
    return error == NW_ERR_PEER_GONE ? nw_region_explain_end(region) : error;
}

static void run_notification(nw_deferred_t *notification)
{
    pending_t *pending = NW_CONTAINER_OF(notification, pending_t, notification);
    nw_engine_unlock();
    if (pending->status.result != NW_OK)
        nw_set_error("an access to rank %d failed: %s", pending->status.source,
                     nw_result_name(pending->status.result));
    pending->notify(pending->context, &pending->status);
    free(pending);
    nw_engine_lock();
}

static void complete_pending(pending_t *pending, nw_result_t result)
{
    nw_member_t *target = pending->target;
    nw_list_unlink(&pending->link);
    if (pending->region) {
        target->completion.awaited_bytes -= pending->cost;
        if (target->completion.error == NW_OK)
            target->completion.error = result;
        pending->status = (nw_status_t){.result = target->completion.error, .source = target->rank};
        target->completion.answered++;
        note_whether_busy(pending->region, target);
    }
    if (pending->region && pending->notify)
        nw_progress_defer(&pending->notification);
    else
        free(pending);
}

void nw_origin_take_reply(const nw_channel_t *channel)
{
    complete_pending(answered(channel), (nw_result_t)channel->command.result);
}

void nw_origin_abandon(nw_channel_t *channel)
{
    NW_LIST_FOR_EACH(link, &channel->pending)
        complete_pending(pending_at(link), NW_ERR_PEER_GONE);
}

void nw_origin_forget(nw_channel_t *channel, const nw_region_t *region)
{
    NW_LIST_FOR_EACH(link, &channel->pending) {
        pending_t *pending = pending_at(link);
        if (pending->region == region) {
            pending->region = NULL;
            pending->answer = NULL;
        }
    }
}

static nw_result_t begin_wait(nw_region_t *region, nw_member_t *target, bool results_only)
{
    nw_engine_lock();
    const nw_result_t result =
        target->completion.has_unacked && !results_only ? request_ack(region, target) : NW_OK;
    nw_channel_push(target->peer->channel);
    nw_engine_unlock();
    return result;
}

uint64_t nw_origin_hurry(nw_region_t *region, nw_member_t *target)
{
    begin_wait(region, target, false);
    nw_engine_lock();
    const uint64_t issued = target->completion.issued;
    nw_engine_unlock();
    return issued;
}

static bool has_left(void *context)
{
    const nw_member_t *const target = context;
    nw_engine_lock();
    const bool is_empty = nw_bytes_size(&target->peer->channel->backlog) == 0;
    nw_engine_unlock();
    return is_empty;
}

/* A burst must have left too, or a message that follows would overtake it. */
static nw_result_t end_wait(nw_region_t *region, nw_member_t *target)
{
    nw_engine_lock();
    const uint64_t issued = target->completion.issued;
    nw_engine_unlock();
    nw_signal_await((nw_awaited_signal_t){&target->completion.answered, issued, target, NULL},
                    "flush");
    if (region->has_bursts && !has_left(target))
        nw_progress_watch("flush", target->peer->number, has_left, target);
    nw_engine_lock();
    const nw_result_t error = target->completion.error;
    target->completion.error = NW_OK;
    note_whether_busy(region, target);
    nw_engine_unlock();
    return explain(region, target, error);
}

/* Requests all acknowledgements before it waits for any. */
nw_result_t nw_origin_await(nw_region_t *region, int first, int end, bool results_only)
{
    nw_result_t failure = NW_OK;
    for (int pass = 0; pass < 2; pass++) {
        for (nw_member_t *target = &region->members[first]; target < &region->members[end];
             target++) {
            if (!target->completion.is_busy)
                continue;
            const nw_result_t result =
                pass == 0 ? begin_wait(region, target, results_only) : end_wait(region, target);
            if (result != NW_OK)
                failure = result;
        }
    }
    return failure;
}

nw_result_t nw_origin_notify(nw_region_t *region, int rank, nw_notify_fn *notify, void *context)
{
    nw_result_t result = NW_OK;
    nw_member_t *target = &region->members[rank];
    nw_engine_lock();
    const nw_status_t status = {.result = target->completion.error, .source = rank};
    const bool is_due = target->completion.answered == target->completion.issued;
    if (!is_due)
        result = request_ack(region, target);
    if (!is_due && result == NW_OK) {
        pending_t *pending = pending_at(target->peer->channel->pending.previous);
        pending->notify = notify;
        pending->context = context;
        pending->notification = (nw_deferred_t){.run = run_notification};
        nw_channel_push(target->peer->channel);
    }
    nw_engine_unlock();
    if (is_due) {
        explain(region, target, status.result);
        notify(context, &status);
    }
    return result;
}
