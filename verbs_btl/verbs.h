/* The transport over InfiniBand and RoCE. */
#ifndef NW_VERBS_BTL_VERBS_H
#define NW_VERBS_BTL_VERBS_H

#include "btl/network.h"

/* Opens each active port that the settings allow. Connections are made on first use. */
nw_network_open_fn nw_verbs_open;

#endif
