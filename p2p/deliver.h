/* What happens to each frame that arrives: the upcalls of the transports. */
#ifndef NW_P2P_DELIVER_H
#define NW_P2P_DELIVER_H

#include "btl/network.h"

nw_btl_deliver_fn nw_deliver;
nw_network_deliver_rest_fn nw_deliver_rest;

#endif
