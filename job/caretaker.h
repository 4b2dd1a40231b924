/* A thread that does what must not depend on the program calling nearwire: it notices peers that
 * have ended, finishes sends that the program has walked away from, and answers `nearwire ps`. It
 * wakes ten times a second. Unless there is news or a question, it takes the lock only while the
 * program is making no progress of its own. */
#ifndef NW_JOB_CARETAKER_H
#define NW_JOB_CARETAKER_H

#include <nearwire/result.h>

nw_result_t nw_caretaker_start(void);
void nw_caretaker_stop(void);

/* A send has completed whose bytes have yet to leave: the program has no reason to come back. */
void nw_caretaker_hurry(void);

#endif
