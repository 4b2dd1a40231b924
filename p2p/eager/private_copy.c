#include "p2p/eager/private_copy.h"

#include "base/clock.h"

#include <stdlib.h>

/* A receiver that makes no room for this long is elsewhere, and small sends stop waiting for it. */
static const uint64_t patience = 200 * NW_MICROSECOND;
/* On a crowded CPU it may only be waiting for its turn. */
static const uint64_t patience_in_a_crowd = 50 * NW_MILLISECOND;

static size_t cost_of_copy(const nw_request_t *request)
{
    return sizeof *request + request->data.layout.size;
}

static bool may_copy(const nw_request_t *request)
{
    return request->role != NW_ROLE_MARKER && request->send.size <= NW_LARGEST_PRIVATE_COPY &&
           !request->send.needs_fin &&
           nw_p2p()->flow.copied + cost_of_copy(request) <= nw_engine.settings.unexpected_limit;
}

static nw_request_t *copy_of(nw_request_t *request)
{
    const size_t size = request->send.size;
    void *bytes = malloc(nw_max_size(size, 1));
    nw_request_t *copy = bytes ? nw_request_take() : NULL;
    if (!copy) {
        free(bytes);
        return NULL;
    }
    nw_cursor_pack(&request->data, 0, bytes, size);
    const nw_layout_t layout = nw_layout_contiguous(bytes, size);
    nw_request_init(copy, nw_request_state(request), &layout);
    copy->role = request->role;
    copy->is_abandoned = true;
    copy->is_copy = true;
    copy->status = request->status;
    copy->peer = request->peer;
    copy->send = request->send;
    nw_p2p()->flow.copied += cost_of_copy(copy);
    return copy;
}

/* Completes the small sends that are queued, and lets copies wait in their places. */
static bool replace_with_copies(nw_outbox_t *outbox)
{
    bool has_copied = false;
    NW_LIST_FOR_EACH(link, &outbox->queued) {
        nw_request_t *request = NW_CONTAINER_OF(link, nw_request_t, link);
        nw_request_t *copy = may_copy(request) ? copy_of(request) : NULL;
        if (copy) {
            nw_list_append(&outbox->stalled, &copy->link);
            nw_send_end(request, NW_OK);
            has_copied = true;
        } else {
            nw_list_move(&outbox->stalled, link);
        }
    }
    if (has_copied)
        nw_alarm_raise(&nw_engine.alarm);
    return has_copied;
}

bool nw_copies_make_if_due(nw_outbox_t *outbox)
{
    const uint64_t now = nw_clock_now();
    if (outbox->stalled_since == 0)
        outbox->stalled_since = now;
    return now - outbox->stalled_since >
               (nw_backoff_is_crowded() ? patience_in_a_crowd : patience) &&
           replace_with_copies(outbox);
}
