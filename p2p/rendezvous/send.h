/* The sender's side of the rendezvous protocol: an RTS, and then whatever the receiver asks for.
 * Needs the engine's lock. */
#ifndef NW_P2P_RENDEZVOUS_SEND_H
#define NW_P2P_RENDEZVOUS_SEND_H

#include "p2p/core/request.h"

/* Returns false if the transport has no room, and may then be called again. */
bool nw_rendezvous_send_rts(nw_request_t *request, nw_advice_t advice);

/* Sends a few DATA frames for the sends that have had their CTS. Says whether any has left. */
bool nw_rendezvous_send_data(nw_outbox_t *outbox);

nw_am_handler_fn nw_rendezvous_on_cts;
nw_am_handler_fn nw_rendezvous_on_split;

#endif
