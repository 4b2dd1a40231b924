#include "p2p/outbox.h"

#include "p2p/copies.h"
#include "p2p/replies.h"

enum {
    /* Enough to stay ahead of the receiver, and little enough that other peers get their turn. */
    FRAMES_PER_TURN = 4,
};

_Atomic(int) nw_peers_with_queue;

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
    const bool is_withheld =
        !request->send.needs_done && request->send.size <= request->peer->eager_limit;
    const bool may_be_pulled = !is_pushed && nw_cursor_is_contiguous(&request->data);
    if (may_be_pulled && !is_withheld && pin_for_reading(request))
        return send_keyed_offer(request);
    const nw_offer_t offer = {
        .token = (uintptr_t)request,
        .size = request->send.size,
        .address = may_be_pulled ? (uintptr_t)request->data.layout.base : 0,
        .is_pushed = is_pushed,
        .is_withheld = is_withheld,
    };
    return nw_peer_send_short(request->peer,
                              nw_header_of_message(NW_FRAME_OFFER, request->send.envelope, 0),
                              &offer, sizeof offer);
}

static bool send_envelope(nw_request_t *request)
{
    const bool is_pushed = request->send.size <= request->peer->eager_limit &&
                           !(request->peer->obstacles & NW_PEER_IS_THROTTLING);
    const bool is_eager = is_pushed && !request->send.needs_done;
    request->send.is_streaming =
        is_pushed &&
        nw_tuner_streams_push(&request->peer->tuner, request->peer->endpoint, request->send.size);
    if (!(is_eager ? send_eager(request) : send_offer(request, is_pushed)))
        return false;
    request->peer->outbox.envelope_count++;
    request->peer->outbox.offer_count += !is_pushed;
    request->send.needs_done = !is_eager;
    nw_request_set_state(request, is_pushed ? NW_REQUEST_PUSHING : NW_REQUEST_OFFERED);
    return true;
}

static void end_or_await_done(nw_request_t *request, nw_request_state_t state)
{
    nw_outbox_t *outbox = &request->peer->outbox;
    nw_request_set_state(request, state);
    if (!request->send.needs_done)
        nw_outbox_end_send(request, request->status.result);
    else if (NW_UNLIKELY(request->is_cancelled) && state == NW_REQUEST_OFFERED)
        nw_list_move(&outbox->cancels, &request->link);
    else
        nw_list_move(&outbox->offered, &request->link);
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
    end_or_await_done(request, NW_REQUEST_OFFERED);
    return true;
}

static void set_has_queue(nw_peer_t *peer, bool has_queue)
{
    if (has_queue == ((peer->obstacles & NW_PEER_HAS_QUEUE) != 0))
        return;
    peer->obstacles ^= NW_PEER_HAS_QUEUE;
    atomic_store_explicit(&nw_peers_with_queue, nw_peers_with_queue + (has_queue ? 1 : -1),
                          memory_order_relaxed);
}

static void flush_sends(nw_peer_t *peer, bool *has_moved)
{
    for (;;) {
        nw_request_t *request = first_of(&peer->outbox.stalled);
        if (!request)
            request = first_of(&peer->outbox.queued);
        if (!request)
            set_has_queue(peer, false);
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
            end_or_await_done(request, NW_REQUEST_MOVING);
    }
}

static void flush_cancels(nw_peer_t *peer, bool *has_moved)
{
    for (nw_request_t *request = NULL; (request = first_of(&peer->outbox.cancels));) {
        const nw_btl_header_t header =
            nw_header_of_message(NW_FRAME_CANCEL, request->send.envelope, 0);
        if (!nw_peer_send_short(peer, header, &(uint64_t){(uintptr_t)request}, sizeof(uint64_t)))
            return;
        nw_list_move(&peer->outbox.offered, &request->link);
        *has_moved = true;
    }
}

static bool needs_room(const nw_outbox_t *outbox)
{
    return nw_replies_are_owed(outbox) || !nw_list_is_empty(&outbox->stalled) ||
           !nw_list_is_empty(&outbox->queued) || !nw_list_is_empty(&outbox->asked) ||
           !nw_list_is_empty(&outbox->cancels);
}

static bool flush(nw_task_t *task)
{
    nw_peer_t *peer = NW_CONTAINER_OF(task, nw_peer_t, outbox.task);
    nw_outbox_t *outbox = &peer->outbox;
    bool has_moved = nw_replies_flush(peer);
    flush_sends(peer, &has_moved);
    flush_cancels(peer, &has_moved);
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
        .cancels = NW_LIST_INIT(outbox->cancels),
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
    set_has_queue(peer, true);
    nw_job_schedule(&peer->outbox.task);
}

void nw_outbox_cancel(nw_request_t *request)
{
    const nw_request_state_t state = nw_request_state(request);
    request->is_cancelled = true;
    if (state == NW_REQUEST_UNSENT) {
        nw_outbox_end_send(request, NW_ERR_CANCELLED);
    } else if (state == NW_REQUEST_OFFERED) {
        end_or_await_done(request, state);
        nw_job_schedule(&request->peer->outbox.task);
    }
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
    nw_request_set_state(request, NW_REQUEST_MOVING);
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
    nw_reply_signal(peer, NW_FRAME_WROTE,
                    endpoint->ops->write(endpoint, split.address, half, split.size));
}

void nw_outbox_on_done(nw_btl_header_t header)
{
    nw_request_t *request = request_of_token(header);
    const nw_result_t result = (nw_result_t)nw_header_serial(header);
    request->status.result = result != NW_OK && request->is_cancelled ? NW_ERR_CANCELLED : result;
    request->send.needs_done = false;
    if (nw_request_state(request) != NW_REQUEST_PUSHING)
        nw_outbox_end_send(request, request->status.result);
}

/* The sends that were queued for a peer at some moment. Other threads may add more for ever. */
typedef struct backlog {
    const nw_peer_t *peer;
    uint64_t last_envelope;
} backlog_t;

static bool has_left(void *context)
{
    const backlog_t *backlog = context;
    nw_job_lock();
    const bool is_sent = !(backlog->peer->obstacles & NW_PEER_HAS_QUEUE) ||
                         backlog->peer->outbox.envelope_count >= backlog->last_envelope;
    nw_job_unlock();
    return is_sent;
}

void nw_outbox_flush(const nw_peer_t *peer)
{
    if (!peer->route->neighbour.doorbell)
        return;
    nw_job_lock();
    backlog_t backlog = {peer, peer->outbox.envelope_count + nw_list_count(&peer->outbox.stalled) +
                                   nw_list_count(&peer->outbox.queued)};
    nw_job_unlock();
    nw_job_wait(has_left, &backlog);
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
    fail_sends(&outbox->cancels);
    fail_sends(&outbox->asked);
    fail_sends(&outbox->stalled);
    fail_sends(&outbox->queued);
    nw_replies_drop(outbox);
}
