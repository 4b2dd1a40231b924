#include "rma/serve.h"

#include "rma/extents.h"
#include "rma/origin.h"
#include "rma/regions.h"
#include "rma/signals.h"
#include "rma/ticket_lock.h"
#include "rma/update.h"

#include <stdlib.h>

typedef struct postponed {
    nw_list_t link;
    nw_command_t command;
    alignas(max_align_t) char payload[];
} postponed_t;

static char *place_of(const nw_win_t *win, const nw_command_t *command)
{
    if (win->kind == NW_WIN_DYNAMIC)
        return nw_regions_find(win, command->offset, command->size);
    return nw_member_place(&win->members[win->rank], command->offset);
}

/* A frame can end inside a word that somebody is watching. */
static bool is_stored_whole(const nw_command_t *command)
{
    return command->size <= sizeof(uint64_t);
}

/* NULL for a window that cannot carry the command out any more. */
static nw_win_t *if_serving(nw_win_t *win, const nw_command_t *command)
{
    return win && (!win->is_husk || command->kind == NW_COMMAND_LOCK) ? win : NULL;
}

static void reply(nw_channel_t *channel, const nw_command_t *command, nw_result_t result,
                  const void *data)
{
    const nw_command_t answer = {.kind = NW_COMMAND_REPLY,
                                 .size = result == NW_OK ? command->size : 0,
                                 .window = command->window,
                                 .value = result};
    nw_channel_write(channel, &answer, data);
}

static void conclude(nw_member_t *origin, const nw_command_t *command, nw_result_t result,
                     const void *data)
{
    if (nw_command_is_answered(command))
        reply(origin->peer->channel, command, result, data);
    else if (result != NW_OK)
        origin->fault_to_report = result;
}

static bool serve_update(nw_win_t *win, const nw_command_t *command, char *place,
                         const char *operand)
{
    static char earlier[NW_UPDATE_PIECE];
    nw_member_t *origin = &win->members[command->origin];
    if (!nw_guard_insist(win)) {
        if (!nw_guard_is_lost(win, win->control))
            return false;
        conclude(origin, command, NW_ERR_PEER_GONE, NULL);
        return true;
    }
    nw_update_apply(win, command->update, place, operand,
                    command->kind == NW_COMMAND_FETCH ? earlier : NULL, command->size);
    nw_guard_leave(win->control);
    conclude(origin, command, NW_OK, earlier);
    return true;
}

static bool serve_access(nw_win_t *win, const nw_command_t *command, const char *payload)
{
    char *place = place_of(win, command);
    if (place && nw_command_is_update(command))
        return serve_update(win, command, place, payload);
    if (place && command->kind == NW_COMMAND_PUT && is_stored_whole(command))
        nw_store(place, payload, command->size);
    conclude(&win->members[command->origin], command, place ? NW_OK : NW_ERR_RANGE, place);
    return true;
}

/* Returns false, having done nothing, if the command needs the guard and another has it. */
static bool serve(nw_win_t *win, const nw_command_t *command, const char *payload)
{
    nw_member_t *origin = &win->members[command->origin];
    switch (command->kind) {
    case NW_COMMAND_FLUSH:
        conclude(origin, command, origin->fault_to_report, NULL);
        origin->fault_to_report = NW_OK;
        return true;
    case NW_COMMAND_EXPOSE:
        conclude(origin, command, NW_OK,
                 (nw_extent_t[]){nw_extents_expose(win, origin->peer, command->offset)});
        return true;
    case NW_COMMAND_WAKE:
        return true;
    case NW_COMMAND_SIGNAL:
        nw_signal_store(win->control, command->offset, command->value);
        return true;
    case NW_COMMAND_LOCK:
        nw_ticket_lock_serve_request(win, origin, (nw_lock_mode_t)command->value, command->offset);
        return true;
    case NW_COMMAND_UNLOCK:
        nw_ticket_lock_release(win, win->control, origin, (nw_lock_mode_t)command->value);
        return true;
    default:
        return serve_access(win, command, payload);
    }
}

static bool make_room_for_reply(nw_channel_t *channel, const nw_command_t *command)
{
    return !nw_command_is_answered(command) || nw_channel_reserve(channel, command->size);
}

static bool postpone(nw_win_t *win, const nw_command_t *command, const char *payload)
{
    const size_t size = nw_command_payload_size(command);
    postponed_t *postponed = malloc(sizeof *postponed + size);
    if (!postponed)
        return false;
    postponed->command = *command;
    memcpy(postponed->payload, payload, size);
    nw_list_append(&win->postponed, &postponed->link);
    win->members[command->origin].postponed_count++;
    nw_task_schedule(&win->resuming);
    return true;
}

static bool resume(nw_win_t *win, const postponed_t *postponed)
{
    const nw_command_t *command = &postponed->command;
    nw_member_t *origin = &win->members[command->origin];
    if (!make_room_for_reply(origin->peer->channel, command))
        return false;
    if (win->is_husk)
        conclude(origin, command, NW_ERR_STATE, NULL);
    else if (!serve(win, command, postponed->payload))
        return false;
    if (--origin->postponed_count == 0)
        nw_channel_push(origin->peer->channel);
    return true;
}

static bool run_resuming(nw_task_t *task)
{
    nw_win_t *win = NW_CONTAINER_OF(task, nw_win_t, resuming);
    bool has_moved = false;
    NW_LIST_FOR_EACH(link, &win->postponed) {
        postponed_t *postponed = NW_CONTAINER_OF(link, postponed_t, link);
        if (!resume(win, postponed))
            return has_moved;
        nw_list_unlink(link);
        free(postponed);
        has_moved = true;
    }
    nw_task_retire(task);
    return true;
}

void nw_serve_open(nw_win_t *win)
{
    nw_list_init(&win->postponed);
    win->resuming = (nw_task_t){NW_LIST_INIT(win->resuming.link), run_resuming, NULL};
}

void nw_serve_close(nw_win_t *win)
{
    nw_task_retire(&win->resuming);
    NW_LIST_FOR_EACH(link, &win->postponed)
        free(NW_CONTAINER_OF(link, postponed_t, link));
}

void *nw_serve_begin(nw_channel_t *channel)
{
    const nw_command_t *command = &channel->command;
    if (command->kind == NW_COMMAND_REPLY) {
        channel->win = NULL;
        return nw_origin_sink(channel);
    }
    channel->win = if_serving(nw_win_find(command->window), command);
    if (command->kind != NW_COMMAND_PUT || is_stored_whole(command))
        return channel->scratch;
    return channel->win ? place_of(channel->win, command) : NULL;
}

bool nw_serve_end(nw_channel_t *channel)
{
    const nw_command_t *command = &channel->command;
    nw_win_t *win = channel->win;
    if (command->kind == NW_COMMAND_REPLY) {
        nw_origin_take_reply(channel);
        return true;
    }
    if (!make_room_for_reply(channel, command))
        return false;
    if (!win) {
        if (nw_command_is_answered(command))
            reply(channel, command, NW_ERR_STATE, NULL);
        return true;
    }
    const bool must_queue =
        win->members[command->origin].postponed_count > 0 && nw_command_keeps_order(command);
    return (!must_queue && serve(win, command, channel->scratch)) ||
           postpone(win, command, channel->scratch);
}
