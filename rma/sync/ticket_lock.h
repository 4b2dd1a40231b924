/* The lock in each control block: writers take tickets, and readers count themselves in.
 *
 * `state` holds the number of readers, whether a writer holds the lock, and the number of writers
 * that have been served. A writer takes the lock when its ticket is up and no reader is counted. A
 * counted reader has the lock once no writer does, so the readers that come while one writer holds
 * it go before the next.
 *
 * A reader that finds a writer waiting stays out, or the writer could starve. But the readers that
 * hold the lock may be waiting for this one, so it stays out only for the first quarter of each
 * doubling of the time that it has seen that writer wait. Those pauses grow until they outlast the
 * holders, and cost readers that depend on each other only a constant share of their time.
 *
 * A member that ends with a claim can stall the lock for good. The lock's owner sees this, since it
 * hears of every member that it has dealt with, and marks the lock broken. */
#ifndef NW_RMA_SYNC_TICKET_LOCK_H
#define NW_RMA_SYNC_TICKET_LOCK_H

#include "rma/region/region.h"

#define NW_NO_TIMEOUT UINT64_MAX

/* A reader may limit its wait to `timeout` nanoseconds, and then gets NW_ERR_CANCELLED. */
nw_result_t nw_ticket_lock_acquire(nw_region_t *region, nw_member_t *target, nw_lock_mode_t mode,
                                   uint64_t timeout);
void nw_ticket_lock_release(nw_region_t *region, nw_control_t *control, const nw_member_t *holder,
                            nw_lock_mode_t mode);

void nw_ticket_lock_open(nw_region_t *region);

/* These need the engine's lock. */
void nw_ticket_lock_serve_request(nw_region_t *region, nw_member_t *origin, nw_lock_mode_t mode,
                                  uint64_t timeout);
void nw_ticket_lock_on_member_end(nw_region_t *region, nw_member_t *member);

#endif
