#include "p2p/outbox.h"

#include "p2p/copies.h"
#include "p2p/replies.h"

enum {
    /* Enough to stay ahead of the receiver, and little enough that other peers get their turn. */
    FRAMES_PER_TURN = 4,
};

static nw_request_t *first_of(const nw_list_t *sends)
{
    return nw_list_is_empty(sends) ? NULL : NW_CONTAINER_OF(sends->next, nw_request_t, link);
}

static nw_request_t *request_of_token(nw_btl_header_t header)
{
    // NOLINTNEXTLINE(performance-no-int-to-ptr): this rank made the token from the pointer
    return (nw_request_t *)(uintptr_t)nw_header_value(header);
}

void nw_outbox_end_send(nw_request_t *request, nw_result_t result)
{
    nw_list_remove(&request->link);
    if (NW_UNLIKELY(request->is_copy))
        nw_copies_release(request);
    if (NW_UNLIKELY(request->is_pinned))
        request->peer->endpoint->ops->rdma->unpin(request->pin);
    nw_request_fail(request, result);
}

static size_t send_bytes(nw_request_t *request, nw_btl_header_t header)
{
    nw_btl_endpoint_t *endpoint = request->peer->endpoint;
    const bool is_contiguous = nw_cursor_is_contiguous(&request->data);
    const nw_btl_payload_t payload = {
        .source = is_contiguous ? request->data.layout.base : &request->data,
        .pack = is_contiguous ? NULL : nw_cursor_pack,
        .offset = request->send.offset,
        .size = request->send.size,
        .is_streaming = request->send.is_streaming,
        .is_followed = nw_list_has_neighbour(&request->link),
    };
    const size_t size = endpoint->ops->send(endpoint, header, &payload);
    request->send.offset += size;
    return size;
}

static bool send_eager(nw_request_t *request)
{
    const nw_btl_header_t header =
        nw_header_of_message(NW_FRAME_EAGER, request->send.envelope, request->send.size);
    if (request->send.size == 0)
        return nw_peer_send_short(request->peer, header, NULL, 0);
    return send_bytes(request, header) > 0;
}

/* Returns whether it is pinned, which an earlier try to send may have seen to. */
static bool pin_for_reading(nw_request_t *request)
{
    nw_btl_endpoint_t *endpoint = request->peer->endpoint;
    const nw_rdma_ops_t *rdma = endpoint->ops->rdma;
    if (rdma && !request->is_pinned && request->send.size > NW_LARGEST_PRIVATE_COPY &&
        rdma->may_copy(endpoint)) {
        request->pin =
            rdma->pin(endpoint, request->data.layout.base, request->send.size, NW_PIN_SOURCE);
        request->is_pinned = request->pin != NULL;
    }
    return request->is_pinned;
}

static bool send_keyed_offer(const nw_request_t *request)
{
    const nw_keyed_offer_t offer = {(uintptr_t)request, request->send.size,
                                    (uintptr_t)request->data.layout.base, request->pin->key};
    return nw_peer_send_short(request->peer,
                              nw_header_of_message(NW_FRAME_KEYED_OFFER, request->send.envelope, 0),
                              &offer, sizeof offer);
}

static bool send_offer(nw_request_t *request, bool is_pushed)
{
    const bool may_be_pulled = !is_pushed && nw_cursor_is_contiguous(&request->data);
    if (may_be_pulled && pin_for_reading(request))
        return send_keyed_offer(request);
    const nw_offer_t offer = {
        .token = (uintptr_t)request,
        .size = request->send.size,
        .address = may_be_pulled ? (uintptr_t)request->data.layout.base : 0,
        .is_pushed = is_pushed,
    };
    return nw_peer_send_short(request->peer,
                              nw_header_of_message(NW_FRAME_OFFER, request->send.envelope, 0),
                              &offer, sizeof offer);
}

static bool send_envelope(nw_request_t *request)
{
    const bool is_pushed = request->send.size <= nw_job.settings.eager_limit &&
                           !(request->peer->obstacles & NW_PEER_IS_THROTTLING);
    const bool is_eager = is_pushed && !request->send.needs_done;
    request->send.is_streaming =
        is_pushed &&
        nw_tuner_streams_push(&request->peer->tuner, request->peer->endpoint, request->send.size);
    if (!(is_eager ? send_eager(request) : send_offer(request, is_pushed)))
        return false;
    request->peer->outbox.offer_count += !is_pushed;
    request->send.needs_done = !is_eager;
    nw_request_set_state(request, is_pushed ? NW_REQUEST_PUSHING : NW_REQUEST_MOVING);
    return true;
}

static void end_or_await_done(nw_request_t *request)
{
    nw_request_set_state(request, NW_REQUEST_MOVING);
    if (request->send.needs_done)
        nw_list_move(&request->peer->outbox.offered, &request->link);
    else
        nw_outbox_end_send(request, request->status.result);
}

/* Returns true once the next send may follow it. */
static bool advance_send(nw_request_t *request, bool *has_moved)
{
    if (nw_request_state(request) == NW_REQUEST_UNSENT) {
        if (!send_envelope(request))
            return false;
        *has_moved = true;
    }
    while (nw_request_state(request) == NW_REQUEST_PUSHING &&
           request->send.offset < request->send.size) {
        if (send_bytes(request, nw_header_of_value(NW_FRAME_MORE, 0, 0)) == 0)
            return false;
        *has_moved = true;
    }
    end_or_await_done(request);
    return true;
}

static void flush_sends(nw_peer_t *peer, bool *has_moved)
{
    for (;;) {
        nw_request_t *request = first_of(&peer->outbox.stalled);
        if (!request)
            request = first_of(&peer->outbox.queued);
        if (!request)
            peer->obstacles &= ~(unsigned)NW_PEER_HAS_QUEUE;
        if (!request || !advance_send(request, has_moved))
            return;
    }
}

static void flush_data(nw_outbox_t *outbox, bool *has_moved)
{
    for (int frames = 0; frames < FRAMES_PER_TURN; frames++) {
        nw_request_t *request = first_of(&outbox->asked);
        if (!request || send_bytes(request, nw_header_of_value(NW_FRAME_DATA, request->send.serial,
                                                               request->send.offset)) == 0)
            return;
        *has_moved = true;
        if (request->send.offset == request->send.size)
            end_or_await_done(request);
    }
}

static bool needs_room(const nw_outbox_t *outbox)
{
    return nw_replies_are_owed(outbox) || !nw_list_is_empty(&outbox->stalled) ||
           !nw_list_is_empty(&outbox->queued) || !nw_list_is_empty(&outbox->asked);
}

static bool flush(nw_task_t *task)
{
    nw_peer_t *peer = NW_CONTAINER_OF(task, nw_peer_t, outbox.task);
    nw_outbox_t *outbox = &peer->outbox;
    bool has_moved = nw_replies_flush(peer);
    flush_sends(peer, &has_moved);
    flush_data(outbox, &has_moved);
    if (has_moved)
        outbox->stalled_since = 0;
    else if (nw_copies_may_be_due(peer))
        has_moved = nw_copies_make_if_due(outbox);
    if (!needs_room(outbox))
        nw_job_retire(task);
    return has_moved;
}

static bool prepare_sleep(nw_task_t *task)
{
    nw_peer_t *peer = NW_CONTAINER_OF(task, nw_peer_t, outbox.task);
    if (nw_copies_may_be_due(peer))
        return false;
    peer->endpoint->ops->await_room(peer->endpoint);
    return !flush(task);
}

void nw_outbox_init(nw_outbox_t *outbox)
{
    *outbox = (nw_outbox_t){
        .task = {NW_LIST_INIT(outbox->task.link), flush, prepare_sleep},
        .replies = NW_LIST_INIT(outbox->replies),
        .stalled = NW_LIST_INIT(outbox->stalled),
        .queued = NW_LIST_INIT(outbox->queued),
        .offered = NW_LIST_INIT(outbox->offered),
        .asked = NW_LIST_INIT(outbox->asked),
    };
}

void nw_outbox_post(nw_request_t *request)
{
    nw_peer_t *peer = request->peer;
    bool has_moved = false;
    nw_list_append(&peer->outbox.queued, &request->link);
    if (!(peer->obstacles & NW_PEER_HAS_QUEUE)) {
        if (advance_send(request, &has_moved))
            return;
        peer->outbox.stalled_since = 0;
    }
    peer->obstacles |= NW_PEER_HAS_QUEUE;
    nw_job_schedule(&peer->outbox.task);
}

void nw_outbox_on_ask(nw_btl_header_t header, const void *payload)
{
    nw_ask_t ask;
    memcpy(&ask, payload, sizeof ask);
    nw_request_t *request = request_of_token(header);
    nw_outbox_t *outbox = &request->peer->outbox;
    request->send.serial = nw_header_serial(header);
    request->send.size = ask.size;
    request->send.is_streaming = ask.is_streaming;
    request->send.needs_done = ask.will_say_done;
    nw_list_move(&outbox->asked, &request->link);
    nw_job_schedule(&outbox->task);
}

void nw_outbox_on_split(nw_btl_header_t header, const void *payload)
{
    nw_split_t split;
    memcpy(&split, payload, sizeof split);
    const nw_request_t *request = request_of_token(header);
    nw_peer_t *peer = request->peer;
    nw_btl_endpoint_t *endpoint = peer->endpoint;
    /* A receiver that has kept no share is waiting, and is better told of a failure. */
    const bool tries = split.is_whole || nw_btl_map(endpoint, split.address, split.size) ||
                       endpoint->ops->can_access(endpoint);
    if (!tries || !endpoint->ops->claim(endpoint, false, split.ticket))
        return;
    char *half = (char *)request->data.layout.base + split.offset;
    nw_reply_wrote(peer, endpoint->ops->write(endpoint, split.address, half, split.size));
}

void nw_outbox_on_done(nw_btl_header_t header)
{
    nw_request_t *request = request_of_token(header);
    request->status.result = nw_header_serial(header) ? NW_OK : NW_ERR_PEER_GONE;
    request->send.needs_done = false;
    if (nw_request_state(request) != NW_REQUEST_PUSHING)
        end_or_await_done(request);
}

bool nw_outbox_is_empty(const nw_outbox_t *outbox)
{
    return !needs_room(outbox) && nw_list_is_empty(&outbox->offered);
}

static void fail_sends(nw_list_t *sends)
{
    NW_LIST_FOR_EACH(link, sends)
        nw_outbox_end_send(NW_CONTAINER_OF(link, nw_request_t, link), NW_ERR_PEER_GONE);
}

void nw_outbox_abandon(nw_peer_t *peer)
{
    nw_outbox_t *outbox = &peer->outbox;
    fail_sends(&outbox->offered);
    fail_sends(&outbox->asked);
    fail_sends(&outbox->stalled);
    fail_sends(&outbox->queued);
    nw_replies_drop(outbox);
}
