/* Revokes a communicator's collectives on this rank, after one has failed.
 *
 * A failure reaches the members in different calls. So one that fails revokes for good: it sends
 * each of the others an empty message, and drops all that comes. Whoever finds that notice while
 * waiting fails and revokes too. No other message with NW_INTERNAL_TAG is empty. */
#ifndef NW_COLL_REVOKE_H
#define NW_COLL_REVOKE_H

#include "coll/group.h"

/* Takes the lock. Keeps nw_last_error(). */
NW_COLD void nw_comm_revoke(nw_comm_t *comm);

/* Needs the lock. Whether any member has sent its notice. */
bool nw_comm_is_revoked_elsewhere(const nw_comm_t *comm);

/* Takes the lock. Hands out a group's failure, and revokes. */
NW_COLD nw_result_t nw_group_report(nw_group_t *group);

#endif
