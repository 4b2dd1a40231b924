/* Joins and leaves the job: opens the transports, and finds a route to each peer. */
#ifndef NW_JOB_JOB_H
#define NW_JOB_JOB_H

#include "job/engine.h"

/* Collective. With no `bootstrap` it goes through the launcher. Nothing is delivered before the
 * first poll. */
nw_result_t nw_job_join(const nw_handlers_t *handlers, const nw_bootstrap_t *bootstrap);

/* Says goodbye to the peers on other nodes, and stops the progress thread. */
void nw_job_say_goodbye(void);

/* Also after a failure to join. */
void nw_job_leave(void);

#endif
