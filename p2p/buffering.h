/* Takes in the payload of an offer that no receive has matched, so that its send can complete. The
 * message keeps its place in matching. Needs the job's lock. */
#ifndef NW_P2P_BUFFERING_H
#define NW_P2P_BUFFERING_H

#include "p2p/message.h"

typedef struct nw_buffer nw_buffer_t;

/* Sets the message's `buffer`, which counts against the limit. Returns false for lack of memory. */
bool nw_buffer_start(nw_message_t *message);

/* Once the payload has come, it goes to `receive`, unless that is NULL, and the buffer is freed. */
void nw_buffer_release(nw_buffer_t *buffer, nw_request_t *receive);

#endif
