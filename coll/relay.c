#include "coll/relay.h"

#include "base/error.h"
#include "coll/revoke.h"
#include "p2p/core/request.h"

#include <stdio.h>
#include <stdlib.h>

#define ANY_SIZE 0

/* Asks the transport, because the news of a failure can overtake the job's own. */
static const nw_peer_t *find_member(const nw_comm_t *comm, nw_peer_state_t state)
{
    for (int rank = 0; rank < comm->size; rank++) {
        const nw_btl_endpoint_t *endpoint = comm->peers[rank]->endpoint;
        if (endpoint && endpoint->ops->state(endpoint) == state)
            return comm->peers[rank];
    }
    return NULL;
}

static void blame_member(const nw_comm_t *comm)
{
    const nw_peer_t *dead = find_member(comm, NW_PEER_DEAD);
    const nw_peer_t *ended = dead ? dead : find_member(comm, NW_PEER_FINALIZED);
    if (ended)
        nw_peer_explain_state(ended, dead ? NW_PEER_DEAD : NW_PEER_FINALIZED);
    else
        nw_set_error("a collective on this communicator failed on another rank");
}

void nw_relay_fail(nw_relay_t *relay, nw_result_t result)
{
    if (relay->result != NW_OK)
        return;
    if (result == NW_ERR_PEER_GONE)
        blame_member(relay->comm);
    relay->result = result;
    snprintf(relay->cause, sizeof relay->cause, "%s", nw_last_error());
    for (int i = 0; i < relay->pending_count; i++)
        nw_cancel(relay->pending[i].request);
    nw_comm_revoke(relay->comm);
}

/* Another user of the communicator may have taken the news of a failure. */
static bool may_go_on(nw_relay_t *relay)
{
    if (NW_UNLIKELY(relay->comm->context->is_revoked))
        nw_relay_fail(relay, NW_ERR_PEER_GONE);
    return relay->result == NW_OK;
}

void nw_relay_fail_on_sizes(nw_relay_t *relay, int rank, size_t theirs, size_t ours)
{
    nw_set_error("the ranks' collectives differ: rank %d sent %zu bytes where %zu were due", rank,
                 theirs, ours);
    nw_relay_fail(relay, NW_ERR_TRUNCATED);
}

/* For the next entry of `pending`, whose request has been tried with this result. */
static void note_start(nw_relay_t *relay, nw_result_t result, int from, size_t size)
{
    nw_relayed_message_t *message = &relay->pending[relay->pending_count];
    message->from = from;
    message->size = size;
    if (result != NW_OK)
        nw_relay_fail(relay, result);
    else if (message->request)
        relay->pending_count++;
}

void nw_relay_start_send(const nw_circle_t *circle, int to, const void *data, size_t size)
{
    nw_relay_t *relay = circle->relay;
    if (size == 0 || !may_go_on(relay))
        return;
    const nw_result_t result = nw_isend(relay->comm, nw_circle_member(circle, to), NW_INTERNAL_TAG,
                                        data, size, &relay->pending[relay->pending_count].request);
    note_start(relay, result, -1, size);
}

void nw_relay_start_receive_layout(const nw_circle_t *circle, int from, const nw_layout_t *layout)
{
    nw_relay_t *relay = circle->relay;
    if (layout->size == 0 || !may_go_on(relay))
        return;
    const int source = nw_circle_member(circle, from);
    const nw_result_t result = nw_irecv_layout(relay->comm, source, NW_INTERNAL_TAG, layout,
                                               &relay->pending[relay->pending_count].request);
    note_start(relay, result, source, layout->size);
}

void nw_relay_start_receive(const nw_circle_t *circle, int from, void *data, size_t size)
{
    const nw_layout_t layout = nw_layout_contiguous(data, size);
    nw_relay_start_receive_layout(circle, from, &layout);
}

typedef struct awaited {
    nw_request_t *request;
    const nw_comm_t *comm;
} awaited_t;

/* A living rank may have learnt of a death, and never come to this call. */
static bool is_decided(void *context)
{
    const awaited_t *awaited = context;
    return nw_request_is_complete(awaited->request) || awaited->comm->has_dead_member;
}

static void finish_message(nw_relay_t *relay, nw_relayed_message_t *message)
{
    nw_progress_wait(is_decided, &(awaited_t){message->request, relay->comm});
    if (!nw_request_is_complete(message->request))
        nw_relay_fail(relay, NW_ERR_PEER_GONE);
    nw_status_t status;
    const nw_result_t result = nw_wait(&message->request, &status);
    const bool has_arrived = message->from >= 0 && (result == NW_OK || result == NW_ERR_TRUNCATED);
    if (has_arrived && status.size == 0)
        nw_relay_fail(relay, NW_ERR_PEER_GONE);
    else if (has_arrived && message->size == ANY_SIZE)
        message->size = status.size;
    else if (has_arrived && status.size != message->size)
        nw_relay_fail_on_sizes(relay, message->from, status.size, message->size);
    else if (result != NW_OK)
        nw_relay_fail(relay, result);
}

bool nw_relay_finish(nw_relay_t *relay)
{
    if (relay->pending_count == 0)
        return relay->result == NW_OK;
    nw_label_t label;
    nw_label_push(&label, relay->call_name, -1);
    for (int i = 0; i < relay->pending_count; i++) {
        const int from = relay->pending[i].from;
        nw_label_set_peer(&label, from < 0 ? -1 : relay->comm->peers[from]->number);
        finish_message(relay, &relay->pending[i]);
    }
    nw_label_pop(&label);
    relay->pending_count = 0;
    return relay->result == NW_OK;
}

bool nw_relay_send(const nw_circle_t *circle, int to, const void *data, size_t size)
{
    nw_relay_start_send(circle, to, data, size);
    return nw_relay_finish(circle->relay);
}

bool nw_relay_receive(const nw_circle_t *circle, int from, void *data, size_t size)
{
    nw_relay_start_receive(circle, from, data, size);
    return nw_relay_finish(circle->relay);
}

void nw_relay_send_layout(const nw_circle_t *circle, int to, const nw_layout_t *layout)
{
    nw_relay_t *relay = circle->relay;
    if (layout->kind == NW_LAYOUT_CONTIGUOUS)
        nw_relay_start_send(circle, to, layout->base, layout->size);
    else if (may_go_on(relay))
        note_start(relay,
                   nw_isend_layout(relay->comm, nw_circle_member(circle, to), NW_INTERNAL_TAG,
                                   layout, 0, &relay->pending[relay->pending_count].request),
                   -1, layout->size);
    nw_relay_finish(relay);
}

size_t nw_relay_receive_any(const nw_circle_t *circle, int from, const nw_layout_t *layout)
{
    nw_relayed_message_t *message = &circle->relay->pending[circle->relay->pending_count];
    nw_relay_start_receive_layout(circle, from, layout);
    message->size = ANY_SIZE;
    return nw_relay_finish(circle->relay) ? message->size : 0;
}

void *nw_relay_allocate(nw_relay_t *relay, size_t size)
{
    void *memory = malloc(size);
    if (!memory)
        nw_relay_fail(relay,
                      NW_FAIL(NW_ERR_NO_MEMORY, "no memory for %zu bytes in a collective", size));
    return memory;
}
