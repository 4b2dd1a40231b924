#include "p2p/rendezvous/rdma_get.h"

#include "p2p/rendezvous/staged.h"

static nw_rdma_get_t *get_of(nw_message_t *message)
{
    return (void *)message->payload;
}

void nw_rdma_get_keep_key(nw_message_t *message, const nw_rdma_key_t *key)
{
    get_of(message)->copy.key = *key;
}

static void on_end(nw_rdma_copy_t *copy, bool has_worked)
{
    nw_message_t *message = NW_CONTAINER_OF(copy, nw_message_t, payload);
    message->peer->endpoint->ops->rdma->unpin(get_of(message)->pin);
    (has_worked ? nw_transfer_end : nw_staged_take_up)(message);
}

bool nw_rdma_get_start(nw_message_t *message)
{
    nw_btl_endpoint_t *endpoint = message->peer->endpoint;
    const nw_rdma_ops_t *rdma = endpoint->ops->rdma;
    const nw_transfer_t *transfer = &message->transfer;
    char *place = transfer->request->data.layout.base;
    if (!nw_cursor_is_contiguous(&transfer->request->data) || !rdma->may_copy(endpoint))
        return false;
    nw_rdma_get_t *get = get_of(message);
    get->pin = rdma->pin(endpoint, place, transfer->size, NW_PIN_DESTINATION);
    if (!get->pin)
        return false;
    get->copy = (nw_rdma_copy_t){.local = place,
                                 .pin = get->pin,
                                 .address = message->address,
                                 .key = get->copy.key,
                                 .size = transfer->size,
                                 .on_end = on_end};
    nw_list_append(&message->peer->transfers.rdma, &message->link);
    rdma->start(endpoint, &get->copy);
    return true;
}
