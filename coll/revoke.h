/* Revokes a communicator's collectives on this rank, after one has failed.
 *
 * A failure reaches the members in different calls. So one that fails revokes for good: it sends
 * each of the others an empty message, which makes that one revoke too, and drops all that comes.
 * Nobody is then left waiting for it. No other message with NW_INTERNAL_TAG is empty. */
#ifndef NW_COLL_REVOKE_H
#define NW_COLL_REVOKE_H

#include "p2p/matching/comm.h"

/* Takes the lock. Keeps nw_last_error(). */
NW_COLD void nw_comm_revoke(nw_comm_t *comm);

#endif
