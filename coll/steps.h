/* Carries out the steps of a schedule, over the point-to-point protocols. Needs the engine's
 * lock, and lets go of it around arithmetic. A failure fails the operation's group. */
#ifndef NW_COLL_STEPS_H
#define NW_COLL_STEPS_H

#include "coll/operation.h"

/* Goes on with the round. Returns NULL once it is over or has failed, or else the request that it
 * needs next. */
nw_request_t *nw_take_steps(nw_operation_t *operation);

/* Ends the complete requests at the front of one of the operation's queues. Returns the next. */
nw_request_t *nw_settle(nw_operation_t *operation, nw_queue_t *queue);

/* The same for its receives, and then its sends. */
NW_INLINE nw_request_t *nw_settle_all(nw_operation_t *operation)
{
    nw_request_t *const awaited =
        operation->receives.first ? nw_settle(operation, &operation->receives) : NULL;
    return awaited || !operation->sends.first ? awaited : nw_settle(operation, &operation->sends);
}

/* Adds a marker to the operation's sends for each member on this node that has a backlog. */
void nw_mark_backlogs(nw_operation_t *operation);

#endif
