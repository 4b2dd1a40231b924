/* The progress thread does what must not depend on the program calling nearwire: it notices peers
 * that have ended, makes progress while the program is away, wakes sleepers for the networks, and
 * answers `nearwire ps`. With nothing to do it wakes ten times a second. */
#ifndef NW_JOB_PROGRESS_THREAD_H
#define NW_JOB_PROGRESS_THREAD_H

#include <nearwire/result.h>

nw_result_t nw_progress_thread_start(void);
void nw_progress_thread_stop(void);

#endif
