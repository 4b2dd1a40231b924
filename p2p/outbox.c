#include "p2p/outbox.h"

#include "base/clock.h"
#include "job/caretaker.h"

#include <stdlib.h>

enum {
    LARGEST_PRIVATE_COPY = 4 << 10,
    /* Enough to stay ahead of the receiver, and little enough that other peers get their turn. */
    FRAMES_PER_TURN = 4,
};

/* A receiver that makes no room for this long is elsewhere, and small sends stop waiting for it. */
static const uint64_t patience = 200 * NW_MICROSECOND;

static size_t bytes_in_copies;

static nw_request_t *first_of(const nw_list_t *sends)
{
    return nw_list_is_empty(sends) ? NULL : NW_CONTAINER_OF(sends->next, nw_request_t, link);
}

static nw_request_t *request_of_token(nw_btl_header_t header)
{
    // NOLINTNEXTLINE(performance-no-int-to-ptr): this rank made the token from the pointer
    return (nw_request_t *)(uintptr_t)nw_header_value(header);
}

static size_t cost_of_copy(const nw_request_t *request)
{
    return sizeof *request + request->data.layout.size;
}

void nw_outbox_end_send(nw_request_t *request, nw_result_t result)
{
    nw_list_remove(&request->link);
    if (NW_UNLIKELY(request->is_copy)) {
        bytes_in_copies -= cost_of_copy(request);
        free(request->data.layout.base);
    }
    if (NW_UNLIKELY(request->is_pinned))
        request->peer->endpoint->ops->rdma->unpin(request->pin);
    nw_request_fail(request, result);
}

/* Sends */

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
    if (rdma && !request->is_pinned && request->send.size > LARGEST_PRIVATE_COPY &&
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

/* Private copies */

static bool may_copy(const nw_request_t *request)
{
    return request->send.size <= LARGEST_PRIVATE_COPY && !request->send.needs_done &&
           bytes_in_copies + cost_of_copy(request) <= nw_job.settings.unexpected_limit;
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
    copy->is_abandoned = true;
    copy->is_copy = true;
    copy->status = request->status;
    copy->peer = request->peer;
    copy->send = request->send;
    bytes_in_copies += cost_of_copy(copy);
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
            nw_outbox_end_send(request, NW_OK);
            has_copied = true;
        } else {
            nw_list_move(&outbox->stalled, link);
        }
    }
    if (has_copied)
        nw_caretaker_hurry();
    return has_copied;
}

static bool has_queue_to_copy(const nw_peer_t *peer)
{
    return !nw_list_is_empty(&peer->outbox.queued) && !(peer->obstacles & NW_PEER_IS_THROTTLING);
}

static bool has_lost_patience(nw_outbox_t *outbox)
{
    const uint64_t now = nw_clock_now();
    if (outbox->stalled_since == 0)
        outbox->stalled_since = now;
    return now - outbox->stalled_since > patience;
}

/* Replies */

static bool send_reply(nw_message_t *message)
{
    const nw_transfer_t *transfer = &message->transfer;
    if (message->reply == NW_FRAME_DONE) {
        const nw_btl_header_t header =
            nw_header_of_value(NW_FRAME_DONE, message->is_accepted, message->offer.token);
        if (!nw_peer_send_short(message->peer, header, NULL, 0))
            return false;
        nw_list_remove(&message->reply_link);
        free(message);
        return true;
    }
    const nw_ask_t ask = {
        .size = transfer->size,
        .is_streaming = transfer->choice.strategy == NW_STRATEGY_STREAMING,
        .will_say_done = transfer->owes_done,
    };
    const nw_btl_header_t header =
        nw_header_of_value(NW_FRAME_ASK, transfer->serial, message->offer.token);
    if (!nw_peer_send_short(message->peer, header, &ask, sizeof ask))
        return false;
    nw_list_remove(&message->reply_link);
    return true;
}

static void flush_word(const nw_peer_t *peer, bool *is_owed, nw_frame_kind_t kind, bool value)
{
    if (*is_owed && nw_peer_send_short(peer, nw_header_of_value(kind, 0, value), NULL, 0))
        *is_owed = false;
}

static void flush_replies(nw_peer_t *peer, bool *has_moved)
{
    nw_outbox_t *outbox = &peer->outbox;
    flush_word(peer, &outbox->owes_throttle, NW_FRAME_THROTTLE,
               !nw_list_is_empty(&peer->throttled));
    flush_word(peer, &outbox->owes_wrote, NW_FRAME_WROTE, outbox->has_written);
    NW_LIST_FOR_EACH(link, &outbox->replies) {
        if (!send_reply(NW_CONTAINER_OF(link, nw_message_t, reply_link)))
            return;
        *has_moved = true;
    }
}

/* The task */

static bool needs_room(const nw_outbox_t *outbox)
{
    return outbox->owes_throttle || outbox->owes_wrote || !nw_list_is_empty(&outbox->replies) ||
           !nw_list_is_empty(&outbox->stalled) || !nw_list_is_empty(&outbox->queued) ||
           !nw_list_is_empty(&outbox->asked);
}

static bool flush(nw_task_t *task)
{
    nw_peer_t *peer = NW_CONTAINER_OF(task, nw_peer_t, outbox.task);
    nw_outbox_t *outbox = &peer->outbox;
    bool has_moved = false;
    flush_replies(peer, &has_moved);
    flush_sends(peer, &has_moved);
    flush_data(outbox, &has_moved);
    if (has_moved)
        outbox->stalled_since = 0;
    else if (has_queue_to_copy(peer) && has_lost_patience(outbox))
        has_moved = replace_with_copies(outbox);
    if (!needs_room(outbox))
        nw_job_retire(task);
    return has_moved;
}

static bool prepare_sleep(nw_task_t *task)
{
    nw_peer_t *peer = NW_CONTAINER_OF(task, nw_peer_t, outbox.task);
    if (has_queue_to_copy(peer))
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

static void flush_replies_now(nw_peer_t *peer)
{
    bool has_moved = false;
    flush_replies(peer, &has_moved);
    if (needs_room(&peer->outbox))
        nw_job_schedule(&peer->outbox.task);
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

void nw_outbox_reply(nw_message_t *message, nw_frame_kind_t reply)
{
    message->reply = reply;
    nw_list_move(&message->peer->outbox.replies, &message->reply_link);
    flush_replies_now(message->peer);
}

void nw_outbox_owe_throttle(nw_peer_t *peer)
{
    if (peer->obstacles & NW_PEER_IS_GONE)
        return;
    peer->outbox.owes_throttle = true;
    flush_replies_now(peer);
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
    const bool tries = split.is_whole || endpoint->ops->map(endpoint, split.address, split.size) ||
                       endpoint->ops->can_access(endpoint);
    if (!tries || !endpoint->ops->claim(endpoint, false, split.ticket))
        return;
    char *half = (char *)request->data.layout.base + split.offset;
    peer->outbox.has_written = endpoint->ops->write(endpoint, split.address, half, split.size);
    peer->outbox.owes_wrote = true;
    flush_replies_now(peer);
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
    NW_LIST_FOR_EACH(link, &outbox->replies)
        free(NW_CONTAINER_OF(link, nw_message_t, reply_link));
    nw_list_init(&outbox->replies);
    outbox->owes_throttle = false;
    outbox->owes_wrote = false;
}
