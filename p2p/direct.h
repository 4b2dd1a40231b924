/* Transfers that copy straight between the two ranks' buffers: pulled, or split with the sender.
 * They run one at a time. Needs the job's lock. */
#ifndef NW_P2P_DIRECT_H
#define NW_P2P_DIRECT_H

#include "p2p/message.h"

/* Reads bytes [from, to) of the message from the sender's memory. It may fail at any time. */
bool nw_direct_pull(const nw_message_t *message, size_t from, size_t to);

/* Settles which part the sender would copy in a split. */
void nw_direct_share_out(nw_message_t *message, nw_reach_t reach);

void nw_direct_on_wrote(nw_peer_t *peer, bool has_written);

/* Whether there is work that no frame will prompt; and a step of it, if one is due. */
bool nw_direct_is_busy(const nw_transfers_t *transfers);
bool nw_direct_advance(nw_transfers_t *transfers);

#endif
