/* Where the rendezvous protocol begins at the receiver: an RTS is matched, or kept until it is.
 * Needs the engine's lock. */
#ifndef NW_P2P_RENDEZVOUS_RECEIVE_H
#define NW_P2P_RENDEZVOUS_RECEIVE_H

#include "job/am.h"

nw_am_handler_fn nw_rendezvous_on_rts;
nw_am_handler_fn nw_rendezvous_on_rdma_rts;
nw_am_handler_fn nw_rendezvous_on_area_rts;

#endif
