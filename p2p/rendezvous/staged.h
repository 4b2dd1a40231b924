/* Staged transfers (copy-in, copy-out): after a CTS the sender puts the payload into DATA frames.
 * If it stays away, the receiver pulls what is missing. Needs the engine's lock. */
#ifndef NW_P2P_RENDEZVOUS_STAGED_H
#define NW_P2P_RENDEZVOUS_STAGED_H

#include "p2p/rendezvous/transfer.h"

/* Sends the CTS. */
void nw_staged_start(nw_message_t *message);

/* The same for one that another way has failed to copy. */
void nw_staged_take_up(nw_message_t *message);

nw_am_handler_fn nw_staged_on_data;

/* Whether there is work that no frame will prompt; and a step of it, if one is due. */
bool nw_staged_is_busy(const nw_transfers_t *transfers);
bool nw_staged_advance(nw_transfers_t *transfers);

#endif
