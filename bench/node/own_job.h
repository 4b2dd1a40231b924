/* Two ranks of this very program, under its own launcher. */
#ifndef NW_BENCH_OWN_JOB_H
#define NW_BENCH_OWN_JOB_H

#include "bench/node/options.h"

#include <stdio.h>
#include <sys/types.h>

typedef struct own_job {
    pid_t launcher;
    FILE *output;
} own_job_t;

/* Runs `nearwire run -n 2 nearwire bench --raw` with the plan. Its errors go to our stderr. */
nw_result_t own_job_start(const plan_t *plan, own_job_t *job);

/* Waits for the job's end, and fails if it did. */
nw_result_t own_job_finish(own_job_t *job);

#endif
