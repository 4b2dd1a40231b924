/* What the protocol has sent and has yet to finish, for `nearwire ps`. Needs the engine's lock. */
#ifndef NW_P2P_PENDING_H
#define NW_P2P_PENDING_H

#include "job/ps_page.h"

void nw_pending_describe(nw_snapshot_t *snapshot);

#endif
