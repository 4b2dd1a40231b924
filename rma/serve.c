#include "rma/serve.h"

#include "rma/extents.h"
#include "rma/lock.h"
#include "rma/origin.h"
#include "rma/regions.h"
#include "rma/update.h"

static char *place_of(const nw_win_t *win, const nw_command_t *command)
{
    if (win->kind == NW_WIN_DYNAMIC)
        return nw_regions_find(win, command->offset, command->size);
    return win->members[win->rank].data + command->offset;
}

/* A frame can end inside a word that somebody is watching. */
static bool is_stored_whole(const nw_command_t *command)
{
    return command->size <= sizeof(uint64_t);
}

void *nw_serve_begin(nw_channel_t *channel)
{
    const nw_command_t *command = &channel->command;
    if (command->kind == NW_COMMAND_REPLY) {
        channel->win = NULL;
        return nw_origin_sink(channel);
    }
    channel->win = nw_win_find(command->window);
    if (channel->win && channel->win->is_husk && command->kind != NW_COMMAND_LOCK)
        channel->win = NULL;
    if (channel->win && command->kind == NW_COMMAND_PUT && !is_stored_whole(command))
        return place_of(channel->win, command);
    return command->kind == NW_COMMAND_PUT && !channel->win ? NULL : channel->scratch;
}

static void conclude(nw_channel_t *channel, nw_result_t result, const void *data)
{
    const nw_command_t *command = &channel->command;
    if (nw_command_is_answered(command)) {
        const nw_command_t reply = {
            .kind = NW_COMMAND_REPLY, .size = result == NW_OK ? command->size : 0, .value = result};
        nw_channel_write(channel, &reply, data);
    } else if (channel->win && result != NW_OK) {
        channel->win->members[command->origin].fault_to_report = result;
    }
}

static bool serve_update(nw_channel_t *channel, char *place)
{
    static char earlier[NW_UPDATE_PIECE];
    const nw_command_t *command = &channel->command;
    nw_win_t *win = channel->win;
    if (!nw_guard_try(win, win->control)) {
        if (!nw_guard_is_lost(win, win->control))
            return false;
        conclude(channel, NW_ERR_PEER_GONE, NULL);
        return true;
    }
    nw_update_apply(win, command->update, place, channel->scratch,
                    command->kind == NW_COMMAND_FETCH ? earlier : NULL, command->size);
    nw_guard_leave(win->control);
    conclude(channel, NW_OK, earlier);
    return true;
}

static bool serve_access(nw_channel_t *channel)
{
    const nw_command_t *command = &channel->command;
    char *place = place_of(channel->win, command);
    if (place && (command->kind == NW_COMMAND_UPDATE || command->kind == NW_COMMAND_FETCH))
        return serve_update(channel, place);
    if (place && command->kind == NW_COMMAND_PUT && is_stored_whole(command))
        nw_store(place, channel->scratch, command->size);
    conclude(channel, place ? NW_OK : NW_ERR_RANGE, place);
    return true;
}

static bool serve(nw_channel_t *channel)
{
    const nw_command_t *command = &channel->command;
    nw_win_t *win = channel->win;
    nw_member_t *origin = &win->members[command->origin];
    switch (command->kind) {
    case NW_COMMAND_FLUSH:
        conclude(channel, origin->fault_to_report, NULL);
        origin->fault_to_report = NW_OK;
        return true;
    case NW_COMMAND_EXPOSE:
        conclude(channel, NW_OK,
                 (nw_extent_t[]){nw_extents_expose(win, channel->peer, command->offset)});
        return true;
    case NW_COMMAND_WAKE:
        return true;
    case NW_COMMAND_SIGNAL:
        nw_signal_store(win->control, command->offset, command->value);
        return true;
    case NW_COMMAND_LOCK:
        nw_lock_serve_request(win, origin, (nw_lock_mode_t)command->value);
        return true;
    case NW_COMMAND_UNLOCK:
        nw_lock_release(win, win->control, origin, (nw_lock_mode_t)command->value);
        return true;
    default:
        return serve_access(channel);
    }
}

bool nw_serve_end(nw_channel_t *channel)
{
    const nw_command_t *command = &channel->command;
    if (command->kind == NW_COMMAND_REPLY) {
        nw_origin_take_reply(channel, (nw_result_t)command->value);
        return true;
    }
    if (nw_command_is_answered(command) && !nw_channel_reserve(channel, command->size))
        return false;
    if (channel->win)
        return serve(channel);
    conclude(channel, NW_ERR_STATE, NULL);
    return true;
}
