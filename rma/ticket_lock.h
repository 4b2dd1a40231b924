/* The lock in each control block: a ticket lock for readers and writers.
 *
 * `requests` and `releases` each count writers in the high half and readers in the low one. A
 * ticket is the value of `requests` before it. A writer's turn has come when all before it have
 * released, and a reader's when all writers before it have.
 *
 * A member that ends with a claim stalls that order for good. The lock's owner sees this, since it
 * hears of every member that it has dealt with, and marks the lock broken. */
#ifndef NW_RMA_TICKET_LOCK_H
#define NW_RMA_TICKET_LOCK_H

#include "rma/window.h"

nw_result_t nw_ticket_lock_acquire(nw_win_t *win, nw_member_t *target, nw_lock_mode_t mode);
void nw_ticket_lock_release(nw_win_t *win, nw_control_t *control, const nw_member_t *holder,
                            nw_lock_mode_t mode);

void nw_ticket_lock_open(nw_win_t *win);

/* These need the job's lock. */
void nw_ticket_lock_serve_request(nw_win_t *win, nw_member_t *origin, nw_lock_mode_t mode);
void nw_ticket_lock_note_departure(nw_win_t *win, nw_member_t *member);

#endif
