/* The messages of nearwire's own collective steps, and how a rank backs out of them.
 *
 * A failure reaches the members in different calls. So one that fails gives up for good: it sends
 * each of the others an empty message, which makes that one give up too, and refuses all that
 * comes. Nobody is then left waiting for it, in this call or a later one. */
#ifndef NW_P2P_GIVE_UP_H
#define NW_P2P_GIVE_UP_H

#include "p2p/comm.h"

#include <limits.h>

/* No step sends an empty message with this tag. */
#define NW_OWN_TAG INT_MIN

/* Takes the lock. Keeps nw_last_error(). */
NW_COLD void nw_comm_give_up(nw_comm_t *comm);

#endif
