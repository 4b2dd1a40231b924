/* The receiver's side of a message that was only offered: it chooses a way, which is direct, staged
 * or fetched. Whatever fails falls back to staging. Needs the job's lock. */
#ifndef NW_P2P_TRANSFER_H
#define NW_P2P_TRANSFER_H

#include "base/clock.h"
#include "p2p/message.h"

/* How long the receiver waits for the sender's part of the work before doing it itself. */
#define NW_TRANSFER_PATIENCE (50 * NW_MICROSECOND)

void nw_transfers_init(nw_transfers_t *transfers);

void nw_transfer_start(nw_message_t *message, nw_request_t *request);

/* For the ways to call when they are through. */
void nw_transfer_succeed(nw_message_t *message);
void nw_transfer_on_fetched(nw_message_t *message, bool has_worked);

static inline bool nw_transfers_are_done(const nw_transfers_t *transfers)
{
    return nw_list_is_empty(&transfers->staged) && nw_list_is_empty(&transfers->direct) &&
           nw_list_is_empty(&transfers->fetched);
}

/* Fails every transfer, because the peer is gone. */
void nw_transfers_abandon(nw_peer_t *peer);

#endif
