/* Holds the payload of a rendezvous message that was taken in before any receive had matched it, so
 * that its send could complete. Needs the engine's lock. */
#ifndef NW_P2P_CORE_BUFFER_H
#define NW_P2P_CORE_BUFFER_H

#include "p2p/core/request.h"

typedef struct nw_buffer {
    nw_request_t fill; /* nearwire's own receive of the message */
    nw_request_t *receive;
    bool is_filled;
    bool is_released;
    char bytes[];
} nw_buffer_t;

/* The caller starts `fill`. NULL for lack of memory. */
nw_buffer_t *nw_buffer_new(size_t size);

/* Once the payload has come, it goes to `receive`, unless that is NULL, and the buffer is freed. */
void nw_buffer_release(nw_buffer_t *buffer, nw_request_t *receive);

#endif
