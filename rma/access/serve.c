#include "rma/access/serve.h"

#include "base/copy.h"
#include "rma/access/burst.h"
#include "rma/access/rdma.h"
#include "rma/access/update.h"
#include "rma/completion/origin.h"
#include "rma/region/attached.h"
#include "rma/state.h"
#include "rma/sync/signal.h"
#include "rma/sync/ticket_lock.h"

#include <stdlib.h>

typedef struct deferred {
    nw_list_t link;
    nw_command_t command;
    alignas(max_align_t) char payload[];
} deferred_command_t;

char *nw_serve_place(const nw_region_t *region, size_t offset, size_t size)
{
    if (region->kind == NW_WIN_DYNAMIC)
        return nw_attached_find(region, offset, size);
    return nw_member_place(&region->members[region->rank], offset);
}

static char *place_of(const nw_region_t *region, const nw_command_t *command)
{
    return nw_serve_place(region, command->offset, command->size);
}

/* A frame can end inside a word that somebody is watching, or inside a block. */
static bool is_stored_whole(const nw_command_t *command)
{
    return command->size <= sizeof(uint64_t) || command->block > 0;
}

/* Accesses come in runs for one region, so it moves to the front. */
nw_region_t *nw_serve_find_region(uint32_t id)
{
    nw_list_t *regions = &nw_engine.rma->regions;
    NW_LIST_FOR_EACH(link, regions) {
        nw_region_t *region = NW_CONTAINER_OF(link, nw_region_t, link);
        if (region->members[region->rank].region_id != id)
            continue;
        nw_list_unlink(link);
        nw_list_append(regions->next, link);
        return region;
    }
    return NULL;
}

static nw_region_t *region_for(const nw_command_t *command)
{
    nw_region_t *region = nw_serve_find_region(command->region_id);
    return region && (!region->is_zombie || command->kind == NW_COMMAND_LOCK) ? region : NULL;
}

static void reply(nw_channel_t *channel, const nw_command_t *command, nw_result_t result,
                  const void *data)
{
    const nw_command_t answer = {.kind = NW_COMMAND_REPLY,
                                 .size = result == NW_OK ? command->size : 0,
                                 .region_id = command->region_id,
                                 .result = result};
    nw_channel_write(channel, &answer, data);
}

static void conclude(nw_member_t *origin, const nw_command_t *command, nw_result_t result,
                     const void *data)
{
    if (nw_command_is_answered(command))
        reply(origin->peer->channel, command, result, data);
    else if (result != NW_OK)
        origin->served.error_to_report = result;
}

/* Returns false if it must be tried again. */
static bool conclude_attempt(nw_region_t *region, const nw_command_t *command, bool is_done,
                             const void *fetched)
{
    if (!is_done && !nw_region_has_lost(region, &region->control->update_lock))
        return false;
    conclude(&region->members[command->origin], command, is_done ? NW_OK : NW_ERR_PEER_GONE,
             fetched);
    return true;
}

static bool serve_update(nw_region_t *region, const nw_command_t *command, char *place,
                         const char *operand)
{
    char *fetched = command->kind == NW_COMMAND_FETCH ? nw_engine.rma->fetched : NULL;
    return conclude_attempt(
        region, command,
        nw_region_try_update_own(region, place, command->size, command->update, operand, fetched),
        fetched);
}

static bool serve_strided(nw_region_t *region, const nw_command_t *command, const char *payload)
{
    nw_command_stride_t start;
    memcpy(&start, payload, sizeof start);
    const nw_layout_t places = nw_layout_strided(
        place_of(region, command), command->size / command->block, command->block, start.stride);
    char *const fetched = nw_command_is_answered(command) ? nw_engine.rma->fetched : NULL;
    const nw_access_t access = {command->update, false, payload + sizeof start, fetched};
    bool is_done = true;
    if (command->kind == NW_COMMAND_PUT)
        nw_layout_unpack(&places, 0, access.operand, command->size);
    else if (command->kind == NW_COMMAND_GET)
        nw_layout_pack(&places, 0, fetched, command->size);
    else
        is_done = nw_region_try_update_own_scattered(region, &places, &access);
    return conclude_attempt(region, command, is_done, fetched);
}

static bool serve_access(nw_region_t *region, const nw_command_t *command, const char *payload)
{
    if (command->block > 0)
        return serve_strided(region, command, payload);
    char *place = place_of(region, command);
    if (place && nw_command_is_update(command))
        return serve_update(region, command, place, payload);
    if (place && command->kind == NW_COMMAND_PUT && is_stored_whole(command))
        nw_store(place, payload, command->size);
    conclude(&region->members[command->origin], command, place ? NW_OK : NW_ERR_RANGE, place);
    return true;
}

/* Returns false, having done nothing, if the command needs the update lock and another has it. */
static bool serve(nw_region_t *region, const nw_command_t *command, const char *payload)
{
    nw_member_t *origin = &region->members[command->origin];
    switch (command->kind) {
    case NW_COMMAND_FLUSH:
        conclude(origin, command, origin->served.error_to_report, NULL);
        origin->served.error_to_report = NW_OK;
        return true;
    case NW_COMMAND_EXPOSE:
        conclude(origin, command, NW_OK,
                 (nw_extent_t[]){nw_extents_expose(region, origin->peer, command->offset)});
        return true;
    case NW_COMMAND_WAKE:
        return true;
    case NW_COMMAND_SIGNAL:
        nw_signal_store(region->control, command->offset, command->value);
        return true;
    case NW_COMMAND_LOCK:
        nw_ticket_lock_serve_request(region, origin, (nw_lock_mode_t)command->mode,
                                     command->timeout);
        return true;
    case NW_COMMAND_UNLOCK:
        nw_ticket_lock_release(region, region->control, origin, (nw_lock_mode_t)command->mode);
        return true;
    default:
        return serve_access(region, command, payload);
    }
}

static bool make_room_for_reply(nw_channel_t *channel, const nw_command_t *command)
{
    return !nw_command_is_answered(command) || nw_channel_reserve(channel, command->size);
}

static bool defer(nw_region_t *region, const nw_command_t *command, const char *payload)
{
    const size_t size = nw_command_payload_size(command);
    deferred_command_t *deferred = malloc(sizeof *deferred + size);
    if (!deferred)
        return false;
    deferred->command = *command;
    memcpy(deferred->payload, payload, size);
    nw_list_append(&region->deferred, &deferred->link);
    region->members[command->origin].served.deferred_count++;
    nw_task_schedule(&region->resuming);
    return true;
}

static bool resume(nw_region_t *region, const deferred_command_t *deferred)
{
    const nw_command_t *command = &deferred->command;
    nw_member_t *origin = &region->members[command->origin];
    if (!make_room_for_reply(origin->peer->channel, command))
        return false;
    if (region->is_zombie)
        conclude(origin, command, NW_ERR_STATE, NULL);
    else if (!serve(region, command, deferred->payload))
        return false;
    if (--origin->served.deferred_count == 0)
        nw_channel_push(origin->peer->channel);
    return true;
}

static bool run_resuming(nw_task_t *task)
{
    nw_region_t *region = NW_CONTAINER_OF(task, nw_region_t, resuming);
    bool has_moved = false;
    NW_LIST_FOR_EACH(link, &region->deferred) {
        deferred_command_t *deferred = NW_CONTAINER_OF(link, deferred_command_t, link);
        if (!resume(region, deferred))
            return has_moved;
        nw_list_unlink(link);
        free(deferred);
        has_moved = true;
    }
    nw_task_retire(task);
    return true;
}

void nw_serve_open(nw_region_t *region)
{
    nw_list_init(&region->deferred);
    region->resuming = (nw_task_t){NW_LIST_INIT(region->resuming.link), run_resuming, NULL};
}

void nw_serve_close(nw_region_t *region)
{
    nw_task_retire(&region->resuming);
    NW_LIST_FOR_EACH(link, &region->deferred)
        free(NW_CONTAINER_OF(link, deferred_command_t, link));
}

/* Returns where the payload of the channel's arriving command goes. */
static void *begin_command(nw_channel_t *channel)
{
    const nw_command_t *command = &channel->command;
    channel->region = NULL;
    if (command->kind == NW_COMMAND_REPLY)
        return nw_origin_sink(channel);
    channel->region = region_for(command);
    if (command->kind != NW_COMMAND_PUT || is_stored_whole(command))
        return channel->scratch;
    return channel->region ? place_of(channel->region, command) : NULL;
}

/* Once the payload is there. Returns false for lack of memory, and must then be called again. */
static bool end_command(nw_channel_t *channel)
{
    const nw_command_t *command = &channel->command;
    nw_region_t *region = channel->region;
    if (command->kind == NW_COMMAND_REPLY) {
        nw_origin_take_reply(channel);
        return true;
    }
    if (!make_room_for_reply(channel, command))
        return false;
    if (!region) {
        if (nw_command_is_answered(command))
            reply(channel, command, NW_ERR_STATE, NULL);
        return true;
    }
    if (command->kind != NW_COMMAND_SIGNAL)
        nw_burst_note_polling(region, &region->members[command->origin]);
    const bool must_queue = region->members[command->origin].served.deferred_count > 0 &&
                            nw_command_keeps_order(command);
    return (!must_queue && serve(region, command, channel->scratch)) ||
           defer(region, command, channel->scratch);
}

/* Copies what there is of the arriving command, and says whether it is whole. */
static bool take(nw_channel_t *channel, const char *frame, size_t frame_size)
{
    const size_t head = sizeof channel->command;
    if (channel->arrived < head) {
        const size_t size = nw_min_size(head - channel->arrived, frame_size - channel->taken);
        memcpy((char *)&channel->command + channel->arrived, frame + channel->taken, size);
        channel->arrived += size;
        channel->taken += size;
        if (channel->arrived < head)
            return false;
        channel->sink = begin_command(channel);
    }
    const size_t missing = head + nw_command_payload_size(&channel->command) - channel->arrived;
    const size_t size = nw_min_size(missing, frame_size - channel->taken);
    if (channel->sink)
        nw_copy(channel->sink + channel->arrived - head, frame + channel->taken, size);
    channel->arrived += size;
    channel->taken += size;
    return size == missing;
}

nw_delivery_t nw_serve_frame(const nw_frame_t *frame)
{
    nw_channel_t *channel = nw_channel_to(nw_peer_at(frame->peer));
    if (!channel)
        return NW_DELIVERY_REFUSED;
    while (take(channel, frame->payload, frame->size)) {
        if (!end_command(channel))
            return NW_DELIVERY_REFUSED;
        channel->arrived = 0;
    }
    channel->taken = 0;
    nw_channel_push(channel);
    return NW_DELIVERY_TAKEN;
}
