/* The size sweeps, in a job that is already there or in one started for them. */
#ifndef NW_BENCH_SWEEP_H
#define NW_BENCH_SWEEP_H

#include "bench/node/report.h"

/* Every rank calls this, after nw_init. Rank 0 gets the points; with `raw` it also prints each as
 * it comes, for sweep_in_new_job to read. */
nw_result_t sweep_in_this_job(const plan_t *plan, bool raw, sweeps_t *sweeps);

/* Starts two ranks and waits for them. `stage` names the work in the progress line. */
nw_result_t sweep_in_new_job(const plan_t *plan, const char *stage, sweeps_t *sweeps);

#endif
