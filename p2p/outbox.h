/* The sends to one peer that cannot be done in one go. Needs the job's lock. */
#ifndef NW_P2P_OUTBOX_H
#define NW_P2P_OUTBOX_H

#include "p2p/message.h"

/* How many have sends that are waiting for room. It may be read without the lock. */
extern _Atomic(int) nw_peers_with_queue;

void nw_outbox_init(nw_outbox_t *outbox);

/* Takes a send to a peer that is not gone, and moves it as far as it can now. */
void nw_outbox_post(nw_request_t *request);

/* Takes a send out of the outbox and completes it. */
void nw_outbox_end_send(nw_request_t *request, nw_result_t result);

/* Ends a send that has not left, or asks the receiver to drop one that it may not have matched. */
void nw_outbox_cancel(nw_request_t *request);

/* The receiver's answers to an offer. */
void nw_outbox_on_ask(nw_btl_header_t header, const void *payload);
void nw_outbox_on_split(nw_btl_header_t header, const void *payload);
void nw_outbox_on_done(nw_btl_header_t header);

/* As nw_flush, for one peer. Takes the lock. */
void nw_outbox_flush(const nw_peer_t *peer);

bool nw_outbox_is_empty(const nw_outbox_t *outbox);

/* Fails every send, because the peer is gone. */
void nw_outbox_abandon(nw_peer_t *peer);

#endif
