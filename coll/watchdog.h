/* Ends the collectives that would wait for ever. It costs a call that is going well nothing.
 *
 * A call that has waited for a whole tick fails if a member has died or has revoked. Ranks whose
 * sizes differ may have chosen different algorithms, and then never send each other anything. So a
 * blocking call in which all hear from all also compares its signature with that of the rank that
 * it waits for. Any cycle of such waits has a pair that differs. */
#ifndef NW_COLL_WATCHDOG_H
#define NW_COLL_WATCHDOG_H

#include "job/am.h"

/* For the progress thread. Takes the lock. */
void nw_watchdog_tick(void);

nw_am_handler_fn nw_watchdog_on_compare;

#endif
