#include "rma/completion/channel.h"

#include "base/copy.h"
#include "base/error.h"
#include "rma/state.h"

#include <stdlib.h>

enum {
    /* From this size on, a frame of its own costs less than a copy into the backlog. */
    GATHERING_LIMIT = 8 << 10,
    LARGEST_BACKLOG = 256 << 10,
    LARGEST_KEPT = 4 << 20, /* of the memory for one, which only a burst exceeds */
};

static size_t backlog_size(const nw_channel_t *channel)
{
    return nw_bytes_size(&channel->backlog);
}

/* Returns how many bytes the transport has taken. */
static size_t send_bytes(const nw_channel_t *channel, const char *bytes, size_t size)
{
    nw_btl_endpoint_t *endpoint = channel->peer->endpoint;
    nw_btl_payload_t payload = {.source = nw_without_const(bytes), .size = size};
    while (payload.offset < size) {
        const size_t sent =
            endpoint->ops->send(endpoint, nw_header_of_value(NW_AM_RMA, 0, 0), &payload);
        if (sent == 0)
            break;
        payload.offset += sent;
    }
    channel->peer->bytes_sent += payload.offset;
    return payload.offset;
}

static bool send_backlog(nw_task_t *task)
{
    nw_channel_t *channel = NW_CONTAINER_OF(task, nw_channel_t, task);
    nw_bytes_t *backlog = &channel->backlog;
    const size_t sent =
        send_bytes(channel, backlog->memory + backlog->start, nw_bytes_size(backlog));
    nw_bytes_drop(backlog, sent);
    return sent > 0;
}

static bool run(nw_task_t *task)
{
    const bool has_moved = send_backlog(task);
    nw_channel_t *const channel = NW_CONTAINER_OF(task, nw_channel_t, task);
    if (backlog_size(channel) > 0)
        return has_moved;
    nw_task_retire(task);
    if (channel->backlog.capacity > LARGEST_KEPT) {
        free(channel->backlog.memory);
        channel->backlog = (nw_bytes_t){0};
    }
    return has_moved;
}

static bool prepare_sleep(nw_task_t *task)
{
    nw_btl_endpoint_t *endpoint = NW_CONTAINER_OF(task, nw_channel_t, task)->peer->endpoint;
    endpoint->ops->await_room(endpoint);
    return !run(task);
}

nw_channel_t *nw_channel_to(nw_peer_t *peer)
{
    if (NW_LIKELY(peer->channel))
        return peer->channel;
    nw_channel_t *channel = calloc(1, sizeof *channel);
    if (!channel) {
        nw_set_error("no memory for one-sided commands to rank %d", peer->number);
        return NULL;
    }
    channel->task = (nw_task_t){NW_LIST_INIT(channel->task.link), run, prepare_sleep};
    channel->peer = peer;
    nw_list_init(&channel->pending);
    nw_list_append(&nw_engine.rma->channels, &channel->link);
    peer->channel = channel;
    return channel;
}

bool nw_channel_reserve(nw_channel_t *channel, size_t size)
{
    if (nw_bytes_reserve(&channel->backlog, sizeof(nw_command_t) + size))
        return true;
    nw_set_error("no memory for more one-sided commands to rank %d", channel->peer->number);
    return false;
}

static void append(nw_channel_t *channel, const char *bytes, size_t size)
{
    nw_copy(nw_bytes_extend(&channel->backlog, size), bytes, size);
}

void nw_channel_write(nw_channel_t *channel, const nw_command_t *command, const void *payload)
{
    if (channel->peer->state != NW_PEER_ALIVE)
        return;
    const size_t size = nw_command_payload_size(command);
    size_t sent = 0;
    append(channel, (const char *)command, sizeof *command);
    if (backlog_size(channel) + size >= GATHERING_LIMIT)
        send_backlog(&channel->task);
    if (size >= GATHERING_LIMIT && backlog_size(channel) == 0)
        sent = send_bytes(channel, payload, size);
    if (sent < size)
        append(channel, (const char *)payload + sent, size - sent);
    nw_task_schedule(&channel->task);
}

void nw_channel_push(nw_channel_t *channel)
{
    if (backlog_size(channel) > 0)
        send_backlog(&channel->task);
    if (backlog_size(channel) > 0)
        nw_alarm_raise(&nw_engine.alarm);
}

bool nw_channel_is_congested(const nw_channel_t *channel)
{
    return backlog_size(channel) > LARGEST_BACKLOG;
}

void nw_channel_abandon(nw_channel_t *channel)
{
    nw_bytes_drop(&channel->backlog, backlog_size(channel));
    nw_task_retire(&channel->task);
}

bool nw_channels_have_backlog(void)
{
    NW_LIST_FOR_EACH(link, &nw_engine.rma->channels)
        if (backlog_size(NW_CONTAINER_OF(link, nw_channel_t, link)) > 0)
            return true;
    return false;
}

void nw_channel_free(nw_channel_t *channel)
{
    channel->peer->channel = NULL;
    free(channel->backlog.memory);
    free(channel);
}
