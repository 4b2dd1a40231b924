/* A thread that does what must not depend on the program calling nearwire: it notices peers that
 * have ended, makes progress while the program is away, wakes sleepers for the networks, and
 * answers `nearwire ps`. With nothing to do it wakes ten times a second. */
#ifndef NW_JOB_CARETAKER_H
#define NW_JOB_CARETAKER_H

#include <nearwire/result.h>

nw_result_t nw_caretaker_start(void);
void nw_caretaker_stop(void);

/* A send has completed whose bytes have yet to leave: the program has no reason to come back. */
void nw_caretaker_hurry(void);

/* For a thread about to sleep: has the doorbell rung once a network has something for a poll. */
void nw_caretaker_watch_networks(void);

#endif
