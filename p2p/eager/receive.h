/* The receiver's side of the eager protocol. Needs the engine's lock. */
#ifndef NW_P2P_EAGER_RECEIVE_H
#define NW_P2P_EAGER_RECEIVE_H

#include "p2p/core/message.h"

nw_am_handler_fn nw_eager_on_first;
nw_am_handler_fn nw_eager_on_sync;
nw_am_handler_fn nw_eager_on_more;

/* Gives what has come of a message to the receive that has matched it. The rest goes there too. */
void nw_eager_accept(nw_message_t *message, nw_request_t *request);

/* Fails the message that a peer had half sent when it ended. */
void nw_eager_abandon(nw_peer_t *peer);

#endif
