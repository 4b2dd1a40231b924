/* What the ways of moving a rendezvous message's payload share. Needs the engine's lock. */
#ifndef NW_P2P_RENDEZVOUS_TRANSFER_H
#define NW_P2P_RENDEZVOUS_TRANSFER_H

#include "base/clock.h"
#include "p2p/core/arrival.h"

/* How long the receiver waits for the sender's part of the work before doing it itself. */
#define NW_TRANSFER_PATIENCE (50 * NW_MICROSECOND)

/* Reads bytes [from, to) of the message from the sender's memory. It may fail at any time. */
bool nw_transfer_pull(const nw_message_t *message, size_t from, size_t to);

/* Both complete the receive and finish the message. The second also tells the tuner the time. */
void nw_transfer_end(nw_message_t *message);
void nw_transfer_succeed(nw_message_t *message);

static inline bool nw_transfers_are_done(const nw_transfers_t *transfers)
{
    return nw_list_is_empty(&transfers->staged) && nw_list_is_empty(&transfers->single_copy) &&
           nw_list_is_empty(&transfers->rdma);
}

#endif
