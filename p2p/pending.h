/* What the protocol has sent and has yet to finish, and which ranks a wait needs, for `nearwire
 * ps`. Needs the engine's lock. */
#ifndef NW_P2P_PENDING_H
#define NW_P2P_PENDING_H

#include "p2p/matching/comm.h"

/* Before nw_pending_describe: the idle waiter is in a collective, which waits for this member. */
void nw_pending_await_member(nw_snapshot_t *snapshot, const nw_comm_t *comm, const nw_peer_t *peer);

void nw_pending_describe(nw_snapshot_t *snapshot);

#endif
