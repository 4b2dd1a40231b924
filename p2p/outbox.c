#include "p2p/outbox.h"

#include "p2p/core/control.h"
#include "p2p/eager/private_copy.h"
#include "p2p/eager/send.h"
#include "p2p/rendezvous/advice.h"
#include "p2p/rendezvous/send.h"

/* Shareable memory needs only one copy, and no system call. */
static bool is_private_and_contiguous(const nw_request_t *request)
{
    return nw_cursor_is_contiguous(&request->data) &&
           !nw_btl_map(nw_peer_at(nw_engine.rank)->endpoint, (uintptr_t)request->data.layout.base,
                       request->send.size);
}

/* The handshake of such a message takes as long as a good part of the copy. */
static bool is_near_limit(const nw_peer_t *peer, size_t size)
{
    enum {
        MOST_TIMES_THE_LIMIT = 16
    };
    return size <= nw_min_size(MOST_TIMES_THE_LIMIT * peer->eager_limit, NW_EAGER_MAX);
}

/* It must leave at once, since a receiver cannot pull the rest of an eager message. */
static bool fits_credit(const nw_peer_t *peer, size_t size)
{
    return size <= peer->outbox.credit && is_near_limit(peer, size) &&
           nw_sm_has_room_for(peer->endpoint, size);
}

/* Such room comes back only with the peers' own messages, so this cannot flood a receiver. */
static bool fits_migrating_buffers(const nw_peer_t *peer, size_t size)
{
    return is_near_limit(peer, size) && nw_sm_count_on_buffers(peer->endpoint, size) &&
           nw_tuner_allows_staging();
}

/* If it decides against, it says what the RTS is to advise. */
static bool decide_on_eager(const nw_request_t *request, nw_advice_t *advice)
{
    nw_peer_t *peer = request->peer;
    const size_t size = request->send.size;
    if (peer->obstacles & NW_PEER_IS_THROTTLING || nw_send_is_from_area(request))
        return false;
    if (size <= peer->eager_limit)
        return true;
    if (!nw_area_of(peer) || peer->obstacles & NW_PEER_IS_SELF ||
        !is_private_and_contiguous(request))
        return false;
    if (fits_credit(peer, size))
        return true;
    const bool may_be_eager = fits_migrating_buffers(peer, size);
    *advice = nw_advise(peer, size, may_be_eager);
    return may_be_eager && !advice->is_binding;
}

static bool send_envelope(nw_request_t *request)
{
    nw_advice_t advice = {0};
    const bool goes_eagerly = decide_on_eager(request, &advice);
    if (!(goes_eagerly ? nw_eager_send_first(request) : nw_rendezvous_send_rts(request, advice)))
        return false;
    nw_outbox_t *const outbox = &request->peer->outbox;
    if (goes_eagerly && request->send.size > request->peer->eager_limit)
        outbox->credit -= (uint32_t)nw_min_size(outbox->credit, request->send.size);
    nw_request_set_state(request, goes_eagerly ? NW_REQUEST_EAGER : NW_REQUEST_UNMATCHED);
    return true;
}

/* Returns true once the next send may follow it. */
static bool advance_send(nw_request_t *request, bool *has_moved)
{
    if (NW_UNLIKELY(request->role == NW_ROLE_MARKER)) {
        nw_send_end(request, NW_OK);
        *has_moved = true;
        return true;
    }
    if (nw_request_state(request) == NW_REQUEST_UNSENT) {
        if (!send_envelope(request))
            return false;
        *has_moved = true;
    }
    if (nw_request_state(request) == NW_REQUEST_EAGER && !nw_eager_send_rest(request, has_moved))
        return false;
    nw_send_settle(request, NW_REQUEST_UNMATCHED);
    return true;
}

static void set_has_backlog(nw_peer_t *peer, bool has_backlog)
{
    if (has_backlog == ((peer->obstacles & NW_PEER_HAS_BACKLOG) != 0))
        return;
    peer->obstacles ^= NW_PEER_HAS_BACKLOG;
    atomic_store_explicit(&nw_p2p()->backlogged_peers,
                          nw_p2p()->backlogged_peers + (has_backlog ? 1 : -1),
                          memory_order_relaxed);
}

static void flush_sends(nw_peer_t *peer, bool *has_moved)
{
    for (;;) {
        nw_request_t *request = nw_request_first(&peer->outbox.stalled);
        if (!request)
            request = nw_request_first(&peer->outbox.queued);
        if (!request)
            set_has_backlog(peer, false);
        if (!request || !advance_send(request, has_moved))
            return;
    }
}

static void flush_cancels(nw_peer_t *peer, bool *has_moved)
{
    for (nw_request_t *request = NULL; (request = nw_request_first(&peer->outbox.cancels));) {
        const nw_btl_header_t header =
            nw_header_of_message(NW_AM_CANCEL, request->send.envelope, 0);
        if (!nw_peer_send_short(peer, header, &(uint64_t){(uintptr_t)request}, sizeof(uint64_t)))
            return;
        nw_list_move(&peer->outbox.unanswered, &request->link);
        *has_moved = true;
    }
}

static bool needs_room(const nw_outbox_t *outbox)
{
    return nw_control_is_owed(outbox) || !nw_list_is_empty(&outbox->stalled) ||
           !nw_list_is_empty(&outbox->queued) || !nw_list_is_empty(&outbox->cleared) ||
           !nw_list_is_empty(&outbox->cancels);
}

static bool flush(nw_task_t *task)
{
    nw_peer_t *peer = NW_CONTAINER_OF(task, nw_peer_t, outbox.task);
    nw_outbox_t *outbox = &peer->outbox;
    bool has_moved = nw_control_flush(peer);
    flush_sends(peer, &has_moved);
    flush_cancels(peer, &has_moved);
    has_moved |= nw_rendezvous_send_data(outbox);
    if (has_moved)
        outbox->stalled_since = 0;
    else if (nw_copies_may_be_due(peer))
        has_moved = nw_copies_make_if_due(outbox);
    if (!needs_room(outbox))
        nw_task_retire(task);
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
        .unanswered = NW_LIST_INIT(outbox->unanswered),
        .cleared = NW_LIST_INIT(outbox->cleared),
        .cancels = NW_LIST_INIT(outbox->cancels),
    };
}

void nw_outbox_post(nw_request_t *request)
{
    nw_peer_t *peer = request->peer;
    bool has_moved = false;
    nw_list_append(&peer->outbox.queued, &request->link);
    if (!(peer->obstacles & NW_PEER_HAS_BACKLOG)) {
        if (advance_send(request, &has_moved))
            return;
        peer->outbox.stalled_since = 0;
    }
    set_has_backlog(peer, true);
    nw_task_schedule(&peer->outbox.task);
}

void nw_outbox_cancel(nw_request_t *request)
{
    const nw_request_state_t state = nw_request_state(request);
    request->is_cancelled = true;
    if (state == NW_REQUEST_UNSENT) {
        nw_send_end(request, NW_ERR_CANCELLED);
    } else if (state == NW_REQUEST_UNMATCHED) {
        nw_send_settle(request, state);
        nw_task_schedule(&request->peer->outbox.task);
    }
}

/* A synchronous eager send may be matched before its last fragment has left. */
nw_delivery_t nw_outbox_on_fin(const nw_frame_t *frame)
{
    nw_request_t *request = nw_request_of_token(frame->header);
    const nw_result_t result = (nw_result_t)nw_header_serial(frame->header);
    uint32_t copy_time = 0;
    memcpy(&copy_time, frame->payload, sizeof copy_time);
    if (copy_time > 0)
        nw_advice_learn(request, copy_time);
    request->status.result = result != NW_OK && request->is_cancelled ? NW_ERR_CANCELLED : result;
    request->send.needs_fin = false;
    if (nw_request_state(request) != NW_REQUEST_EAGER)
        nw_send_end(request, request->status.result);
    return NW_DELIVERY_TAKEN;
}

bool nw_outbox_is_empty(const nw_outbox_t *outbox)
{
    return !needs_room(outbox) && nw_list_is_empty(&outbox->unanswered);
}

static void fail_sends(nw_list_t *sends)
{
    NW_LIST_FOR_EACH(link, sends)
        nw_send_end(NW_CONTAINER_OF(link, nw_request_t, link), NW_ERR_PEER_GONE);
}

void nw_outbox_abandon(nw_peer_t *peer)
{
    nw_outbox_t *outbox = &peer->outbox;
    fail_sends(&outbox->unanswered);
    fail_sends(&outbox->cancels);
    fail_sends(&outbox->cleared);
    fail_sends(&outbox->stalled);
    fail_sends(&outbox->queued);
    nw_control_drop(outbox);
}
