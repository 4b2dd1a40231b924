/* What the engine asks of this layer. All of these may be called before there is a region. */
#ifndef NW_RMA_RMA_H
#define NW_RMA_RMA_H

#include "p2p/core/peer.h"

/* These need the engine's lock. */
nw_am_handler_fn nw_rma_on_commands;
nw_am_handler_fn nw_rma_on_offer;
void nw_rma_on_peer_end(nw_peer_t *peer);
bool nw_rma_is_draining(void);

/* At the end of nw_finalize, when no other thread is left. */
void nw_rma_close(void);

#endif
