/* Has the network's adapter read a message whose offer came with a key. Needs the job's lock. */
#ifndef NW_P2P_FETCH_H
#define NW_P2P_FETCH_H

#include "p2p/message.h"

/* Such a message has room for this in place of a payload. */
typedef struct nw_fetch {
    nw_rdma_copy_t copy;
    nw_pin_t *pin;
} nw_fetch_t;

void nw_fetch_keep_key(nw_message_t *message, const nw_rdma_key_t *key);

/* For a transfer that has just begun. Returns false if it must take another way. */
bool nw_fetch_start(nw_message_t *message);

#endif
