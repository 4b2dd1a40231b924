#include "p2p/core/buffer.h"

#include <stdlib.h>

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

nw_buffer_t *nw_buffer_new(size_t size)
{
    nw_buffer_t *buffer = malloc(sizeof *buffer + size);
    if (!buffer)
        return NULL;
    const nw_layout_t layout = {.kind = NW_LAYOUT_CONTIGUOUS, .size = size, .base = buffer->bytes};
    *buffer = (nw_buffer_t){0};
    nw_request_init(&buffer->fill, NW_REQUEST_MOVING, &layout);
    buffer->fill.is_watched = true;
    buffer->fill.notification = (nw_deferred_t){.run = on_filled, .is_self_contained = true};
    return buffer;
}

void nw_buffer_release(nw_buffer_t *buffer, nw_request_t *receive)
{
    buffer->receive = receive;
    buffer->is_released = true;
    end_if_due(buffer);
}
