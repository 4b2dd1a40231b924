#include "p2p/fetch.h"

#include "p2p/transfer.h"

static nw_fetch_t *fetch_of(nw_message_t *message)
{
    return (void *)message->payload;
}

void nw_fetch_keep_key(nw_message_t *message, const nw_rdma_key_t *key)
{
    message->has_key = true;
    fetch_of(message)->copy.key = *key;
}

static void on_end(nw_rdma_copy_t *copy, bool has_worked)
{
    nw_message_t *message = NW_CONTAINER_OF(copy, nw_message_t, payload);
    message->peer->endpoint->ops->rdma->unpin(fetch_of(message)->pin);
    nw_transfer_on_fetched(message, has_worked);
}

bool nw_fetch_start(nw_message_t *message)
{
    nw_btl_endpoint_t *endpoint = message->peer->endpoint;
    const nw_rdma_ops_t *rdma = endpoint->ops->rdma;
    const nw_transfer_t *transfer = &message->transfer;
    char *place = transfer->request->data.layout.base;
    if (!nw_cursor_is_contiguous(&transfer->request->data) || !rdma->may_copy(endpoint))
        return false;
    nw_fetch_t *fetch = fetch_of(message);
    fetch->pin = rdma->pin(endpoint, place, transfer->size, NW_PIN_DESTINATION);
    if (!fetch->pin)
        return false;
    fetch->copy = (nw_rdma_copy_t){.local = place,
                                   .pin = fetch->pin,
                                   .address = message->offer.address,
                                   .key = fetch->copy.key,
                                   .size = transfer->size,
                                   .on_end = on_end};
    nw_list_append(&message->peer->transfers.fetched, &message->link);
    rdma->start(endpoint, &fetch->copy);
    return true;
}
