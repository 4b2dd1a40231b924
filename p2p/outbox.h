/* Keeps the sends to one peer in order, chooses eager or rendezvous for each, and goes on with
 * those that the transport had no room for. Needs the engine's lock. */
#ifndef NW_P2P_OUTBOX_H
#define NW_P2P_OUTBOX_H

#include "p2p/core/request.h"

void nw_outbox_init(nw_outbox_t *outbox);

/* Takes a send to a peer that is not gone, and moves it as far as it can now. */
void nw_outbox_post(nw_request_t *request);

/* Ends a send that has not left, or asks the receiver to drop one that it may not have matched. */
void nw_outbox_cancel(nw_request_t *request);

nw_am_handler_fn nw_outbox_on_fin;

bool nw_outbox_is_empty(const nw_outbox_t *outbox);

/* Fails every send, because the peer is gone. */
void nw_outbox_abandon(nw_peer_t *peer);

#endif
