#include "p2p/buffering.h"

#include "p2p/flow.h"

#include <stdlib.h>

struct nw_buffer {
    nw_request_t fill; /* nearwire's own receive of the offer */
    nw_request_t *receive;
    bool is_filled;
    bool is_released;
    char bytes[];
};

static void end_if_due(nw_buffer_t *buffer)
{
    if (!buffer->is_filled || !buffer->is_released)
        return;
    const nw_status_t *status = &buffer->fill.status;
    if (buffer->receive && status->result != NW_OK) {
        nw_request_fail(buffer->receive, status->result);
    } else if (buffer->receive) {
        nw_cursor_store(&buffer->receive->data, 0, buffer->bytes, status->size);
        nw_request_complete(buffer->receive);
    }
    free(buffer);
}

static void on_filled(nw_deferred_t *notification)
{
    nw_buffer_t *buffer = NW_CONTAINER_OF(notification, nw_buffer_t, fill.notification);
    buffer->is_filled = true;
    end_if_due(buffer);
}

/* Only marks the request as one that has a notification. */
static void notify_nobody(void *context, const nw_status_t *status)
{
    (void)context, (void)status;
}

bool nw_buffer_start(nw_message_t *message)
{
    const size_t size = message->offer.size;
    nw_buffer_t *buffer = malloc(sizeof *buffer + size);
    nw_message_t *twin =
        buffer ? nw_message_new(message->peer, message->envelope, &message->offer, 0) : NULL;
    if (!twin) {
        free(buffer);
        return false;
    }
    const nw_layout_t layout = nw_layout_contiguous(buffer->bytes, size);
    *buffer = (nw_buffer_t){0};
    nw_request_init(&buffer->fill, NW_REQUEST_MOVING, &layout);
    buffer->fill.notify = notify_nobody;
    buffer->fill.notification.run = on_filled;
    message->buffer = buffer;
    message->offer.token = 0; /* the twin answers the sender */
    message->held = sizeof *message + sizeof *buffer + size;
    nw_flow_hold(message->peer, message->held);
    nw_message_accept(twin, &buffer->fill);
    return true;
}

void nw_buffer_release(nw_buffer_t *buffer, nw_request_t *receive)
{
    buffer->receive = receive;
    buffer->is_released = true;
    end_if_due(buffer);
}
