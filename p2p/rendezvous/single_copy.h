/* Single-copy transfers, by cross-memory attach or through a mapping: pulled, or split with the
 * sender. They run one at a time. Needs the engine's lock. */
#ifndef NW_P2P_RENDEZVOUS_SINGLE_COPY_H
#define NW_P2P_RENDEZVOUS_SINGLE_COPY_H

#include "p2p/rendezvous/transfer.h"

/* Settles which part the sender would copy in a split. */
void nw_single_copy_share_out(nw_message_t *message, nw_reach_t reach);

nw_am_handler_fn nw_single_copy_on_wrote;

/* Whether there is work that no frame will prompt; and a step of it, if one is due. */
bool nw_single_copy_is_busy(const nw_transfers_t *transfers);
bool nw_single_copy_advance(nw_transfers_t *transfers);

#endif
