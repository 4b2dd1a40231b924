/* Carries out single steps of a schedule, over the point-to-point protocols. Needs the engine's
 * lock, and lets go of it around arithmetic. A failure fails the operation's group. */
#ifndef NW_COLL_STEPS_H
#define NW_COLL_STEPS_H

#include "coll/operation.h"

/* Returns NULL if the step is done, or else a request. Once that is complete, take the step again.
 */
nw_request_t *nw_step_take(nw_operation_t *operation, const nw_step_t *step);

/* Ends the complete requests at the front of one of the operation's queues. Returns the next. */
nw_request_t *nw_settle(nw_operation_t *operation, nw_queue_t *queue);

/* Adds a marker to the operation's sends for each member on this node that has a backlog. */
void nw_mark_backlogs(nw_operation_t *operation);

#endif
