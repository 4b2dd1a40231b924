#include "rma/access/burst.h"

#include "base/clock.h"
#include "base/copy.h"
#include "rma/completion/origin.h"

enum {
    /* An origin does not wait for a target that computes until this much has piled up. */
    LARGEST_BURST = 64 << 20,
    /* How many times as long as a flush has waited for a target that bursts then stay away. */
    DOUBT_PER_WAIT = 8,
};

/* For a target that polls. A flush also gets a nanosecond for each byte. */
static const uint64_t patience = 20 * NW_MICROSECOND;

bool nw_is_about_to_poll(const nw_region_t *region, const nw_member_t *target)
{
    const uint64_t doubt_ends = atomic_load_explicit(&region->doubt_ends, memory_order_relaxed);
    return nw_has_bursts(region, target) &&
           atomic_load_explicit(&target->polled_before, memory_order_relaxed) ==
               nw_region_next_flush(region) &&
           (doubt_ends == 0 || nw_clock_now() > doubt_ends);
}

bool nw_joins_burst(const nw_region_t *region, const nw_member_t *target, size_t size)
{
    return nw_has_bursts(region, target) && size <= NW_LONGEST_IN_BURST &&
           (target->completion.is_busy ||
            atomic_load_explicit(&region->is_in_active_epoch, memory_order_relaxed) ||
            nw_is_about_to_poll(region, target));
}

/* How many of the first ranges one command takes: short blocks at a stride, or else one. The owner
 * of a dynamic region would have to check each. */
static size_t count_run(const nw_region_t *region, const nw_win_range_t *ranges, size_t count)
{
    const size_t block = ranges->size;
    const size_t stride = count > 1 ? ranges[1].offset - ranges->offset : 0;
    const size_t distance = nw_min_size(stride, -stride);
    if (block == 0 || distance < block || distance > UINT32_MAX || region->kind == NW_WIN_DYNAMIC)
        return 1;
    const size_t most = nw_min_size(count, NW_LONGEST_IN_BURST / block);
    size_t run = 1;
    while (run < most && ranges[run].size == block &&
           ranges[run].offset - ranges[run - 1].offset == stride)
        run++;
    return run;
}

/* Of a run, only the ends need checking. */
nw_burst_plan_t nw_burst_plan(const nw_region_t *region, const nw_member_t *target,
                              const nw_win_range_t *ranges, size_t count)
{
    nw_burst_plan_t plan = {0};
    for (size_t run = 0; count > 0; ranges += run, count -= run, plan.commands++) {
        run = count_run(region, ranges, count);
        if (ranges->size > NW_LONGEST_IN_BURST ||
            !nw_path_may_hold(region, target, ranges->offset, ranges->size) ||
            !nw_path_may_hold(region, target, ranges[run - 1].offset, ranges->size))
            return (nw_burst_plan_t){0};
        plan.size += run * ranges->size;
    }
    return plan;
}

NW_OUT_OF_LINE static nw_result_t write_strided(nw_region_t *region, nw_member_t *target,
                                                nw_command_t *command, const nw_win_range_t *ranges,
                                                const nw_access_t *access)
{
    struct {
        nw_command_stride_t start;
        char operand[NW_LONGEST_IN_BURST];
    } payload;
    payload.start = (nw_command_stride_t){(int64_t)(ranges[1].offset - ranges->offset)};
    command->block = (uint16_t)ranges->size;
    if (access->update.action != NW_ACTION_KEEP)
        nw_copy(payload.operand, access->operand, command->size);
    return nw_origin_write(region, target, command, &payload, access->result);
}

static nw_result_t write_run(nw_region_t *region, nw_member_t *target, const nw_win_range_t *ranges,
                             size_t run, const nw_access_t *access)
{
    nw_command_t command = {
        .size = (uint32_t)(run * ranges->size), .offset = ranges->offset, .update = access->update};
    if (access->is_copy)
        command.kind = access->result ? NW_COMMAND_GET : NW_COMMAND_PUT;
    else
        command.kind = access->result ? NW_COMMAND_FETCH : NW_COMMAND_UPDATE;
    return run > 1 ? write_strided(region, target, &command, ranges, access)
                   : nw_origin_write(region, target, &command, access->operand, access->result);
}

static bool has_room(void *context)
{
    const nw_member_t *const target = context;
    nw_engine_lock();
    const size_t piled =
        nw_bytes_size(&target->peer->channel->backlog) + target->completion.awaited_bytes;
    nw_engine_unlock();
    return piled <= LARGEST_BURST;
}

nw_result_t nw_burst_send(nw_region_t *region, nw_member_t *target, const nw_win_range_t *ranges,
                          size_t count, nw_access_t access)
{
    nw_result_t result = NW_OK;
    nw_engine_lock();
    for (size_t run = 0; count > 0 && result == NW_OK; ranges += run, count -= run) {
        run = count_run(region, ranges, count);
        if (ranges->size > 0)
            result = write_run(region, target, ranges, run, &access);
        nw_access_advance(&access, run * ranges->size);
    }
    nw_channel_t *const channel = target->peer->channel;
    if (channel)
        nw_channel_push(channel);
    nw_engine_unlock();
    if (channel && !has_room(target))
        nw_progress_watch("one-sided access", target->peer->number, has_room, target);
    return result;
}

/* One that has been asked before and has not answered is computing. */
void nw_burst_settle(nw_region_t *region, nw_member_t *target)
{
    if (!nw_has_bursts(region, target) || !target->completion.is_busy ||
        target->completion.answered < target->completion.hurried)
        return;
    const uint64_t issued = nw_origin_hurry(region, target);
    for (const uint64_t end = nw_clock_now() + patience;
         target->completion.is_busy && nw_clock_now() < end;)
        nw_progress_step(0);
    target->completion.hurried = issued;
}

nw_result_t nw_burst_complete(nw_region_t *region, int first, int end, bool results_only)
{
    size_t bytes = 0;
    nw_engine_lock();
    for (const nw_member_t *target = &region->members[first]; target < &region->members[end];
         target++)
        bytes += target->completion.unacked_bytes + target->completion.awaited_bytes;
    nw_engine_unlock();
    const uint64_t due = nw_clock_now() + patience + bytes;
    const nw_result_t result = nw_origin_await(region, first, end, results_only);
    const uint64_t now = nw_clock_now();
    if (now > due || now > region->doubt_ends)
        atomic_store_explicit(&region->doubt_ends,
                              now > due ? now + DOUBT_PER_WAIT * (now - due) : 0,
                              memory_order_relaxed);
    return result;
}
