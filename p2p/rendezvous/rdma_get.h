/* Transfers by RDMA read, from a buffer that the sender has registered. Needs the engine's lock. */
#ifndef NW_P2P_RENDEZVOUS_RDMA_GET_H
#define NW_P2P_RENDEZVOUS_RDMA_GET_H

#include "p2p/rendezvous/transfer.h"

/* Such a message has room for this in place of a payload. */
typedef struct nw_rdma_get {
    nw_rdma_copy_t copy;
    nw_pin_t *pin;
} nw_rdma_get_t;

void nw_rdma_get_keep_key(nw_message_t *message, const nw_rdma_key_t *key);

/* For a transfer that has just begun. Returns false if it must take another way. */
bool nw_rdma_get_start(nw_message_t *message);

#endif
