/* The transport over TCP. */
#ifndef NW_TCP_BTL_TCP_H
#define NW_TCP_BTL_TCP_H

#include "btl/network.h"

/* Listens on each address that the settings allow. Connections open on first use. */
nw_network_open_fn nw_tcp_open;

#endif
