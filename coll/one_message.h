/* The straight path of a short gather, scatter or exscan in which this rank has only one message.
 * Planning and running a schedule would take longer than that does. */
#ifndef NW_COLL_ONE_MESSAGE_H
#define NW_COLL_ONE_MESSAGE_H

#include "coll/group.h"

/* For a checked, blocking call. Takes the engine's lock. Returns false if the call is of another
 * shape, or would have to wait: its schedule, which has the same message, must then be run. */
bool nw_try_one_message(const nw_group_t *group, const nw_collective_t *call, int tag);

#endif
