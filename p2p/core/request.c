#include "p2p/core/request.h"

#include "base/error.h"

#include <stdlib.h>

enum {
    REQUESTS_PER_BATCH = 128
};

typedef struct nw_request_batch {
    struct nw_request_batch *next;
    nw_request_t requests[REQUESTS_PER_BATCH];
} batch_t;

NW_OUT_OF_LINE bool nw_requests_grow(void)
{
    batch_t *batch = malloc(sizeof *batch);
    if (!batch) {
        nw_set_error("no memory for another request");
        return false;
    }
    batch->next = nw_p2p()->request_batches;
    nw_p2p()->request_batches = batch;
    for (size_t i = REQUESTS_PER_BATCH; i-- > 0;)
        nw_request_give_back(&batch->requests[i]);
    return true;
}

void nw_requests_close(void)
{
    for (batch_t *batch = NULL; (batch = nw_p2p()->request_batches); free(batch))
        nw_p2p()->request_batches = batch->next;
}

bool nw_send_fragment(nw_request_t *request, nw_btl_header_t header)
{
    nw_btl_endpoint_t *endpoint = request->peer->endpoint;
    const bool is_contiguous = nw_cursor_is_contiguous(&request->data);
    const nw_btl_payload_t payload = {
        .source = is_contiguous ? request->data.layout.base : &request->data,
        .pack = is_contiguous ? NULL : nw_cursor_pack,
        .offset = request->send.offset,
        .size = request->send.size,
        .is_followed = nw_list_has_neighbour(&request->link),
    };
    const size_t size = endpoint->ops->send(endpoint, header, &payload);
    request->send.offset += size;
    return size > 0;
}

void nw_send_settle(nw_request_t *request, nw_request_state_t state)
{
    nw_outbox_t *outbox = &request->peer->outbox;
    nw_request_set_state(request, state);
    if (!request->send.needs_fin)
        nw_send_end(request, request->status.result);
    else if (NW_UNLIKELY(request->is_cancelled) && state == NW_REQUEST_UNMATCHED)
        nw_list_move(&outbox->cancels, &request->link);
    else
        nw_list_move(&outbox->unanswered, &request->link);
}

void nw_send_end(nw_request_t *request, nw_result_t result)
{
    nw_list_remove(&request->link);
    if (NW_UNLIKELY(request->is_copy)) {
        nw_p2p()->flow.copied -= sizeof *request + request->data.layout.size;
        free(request->data.layout.base);
    } else if (NW_UNLIKELY(request->is_in_area)) {
        nw_area_release(request->data.layout.base, request->data.layout.size);
    }
    nw_p2p()->rendezvous_sends -= request->has_sent_rts;
    if (NW_UNLIKELY(request->is_pinned))
        request->peer->endpoint->ops->rdma->unpin(request->pin);
    nw_request_fail(request, result);
}

void nw_request_explain(const nw_request_t *request)
{
    const nw_status_t *status = &request->status;
    if (request->role == NW_ROLE_COLLECTIVE)
        nw_set_error("%s", request->cause);
    else if (status->result == NW_ERR_TRUNCATED)
        nw_set_error("the message from rank %d with tag %d has %zu bytes, but the receive has room "
                     "for only %zu",
                     status->source, status->tag, status->size, request->data.layout.size);
    else if (status->result == NW_ERR_PEER_GONE)
        nw_peer_explain_end(request->peer);
    else
        nw_set_plain_error("the request was cancelled");
}
