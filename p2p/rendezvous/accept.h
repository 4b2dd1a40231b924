/* Starts the transfer of a rendezvous message that has matched, by the way that suits it: staged,
 * single copy or RDMA. Whatever fails falls back to staging. Needs the engine's lock. */
#ifndef NW_P2P_RENDEZVOUS_ACCEPT_H
#define NW_P2P_RENDEZVOUS_ACCEPT_H

#include "p2p/rendezvous/transfer.h"

void nw_transfers_init(nw_transfers_t *transfers);

/* After nw_message_match. `was_awaited` if the receive was there before the message. */
void nw_rendezvous_accept(nw_message_t *message, nw_request_t *request, bool was_awaited);

/* Has an unexpected message whose payload is NW_PAYLOAD_AT_SENDER come into a buffer. Fails, with a
 * warning, for lack of memory. */
bool nw_rendezvous_accept_into_buffer(nw_message_t *message);

/* Fails every transfer, because the peer is gone. */
void nw_transfers_abandon(nw_peer_t *peer);

#endif
