/* Transfers whose bytes the sender puts into frames. If it stays away, the receiver pulls what is
 * missing. Needs the job's lock. */
#ifndef NW_P2P_STAGED_H
#define NW_P2P_STAGED_H

#include "p2p/message.h"

/* Asks the sender for the message. */
void nw_staged_start(nw_message_t *message);

/* The same for one that another way has failed to copy. */
void nw_staged_take_up(nw_message_t *message);

void nw_staged_on_data(nw_peer_t *peer, nw_btl_header_t header, const void *bytes, size_t size);

/* Whether there is work that no frame will prompt; and a step of it, if one is due. */
bool nw_staged_is_busy(const nw_transfers_t *transfers);
bool nw_staged_advance(nw_transfers_t *transfers);

#endif
