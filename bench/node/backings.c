#include "bench/node/backings.h"

#include "base/settings.h"
#include "bench/node/sweep.h"
#include "bench/node/try.h"

#include <stdlib.h>

#define LATENCY_SIZE 8
#define BANDWIDTH_SIZE (1 << 20)
/* The most that a job of two ranks reserves. */
#define JOB_BYTES (8 << 20)

/* Latency is shown for the smallest size, and bandwidth for the largest. */
static plan_t short_plan(const options_t *options)
{
    const plan_t *const full = &options->plan;
    plan_t plan = {TEST_SWEEPS, {LATENCY_SIZE, BANDWIDTH_SIZE}, 2, full->point_ms};
    if (options->sizes_given) {
        plan.sizes[0] = full->sizes[0];
        plan.sizes[1] = full->sizes[full->size_count - 1];
        plan.size_count = nw_min_size(full->size_count, 2);
    }
    return plan;
}

static nw_result_t try_backing(const plan_t *plan, const char *directory, backing_trial_t *trial)
{
    if (nw_backing_try(trial->backing, directory, JOB_BYTES) != NW_OK) {
        report_copy_text(trial->problem, nw_last_error());
        return NW_OK;
    }
    const char *const name = nw_backing_name(trial->backing);
    sweeps_t sweeps = {0};
    setenv("NEARWIRE_SHMEM", name, 1);
    TRY(sweep_in_new_job(plan, name, &sweeps));
    trial->latency = sweeps.latency.points[0];
    trial->bandwidth = sweeps.bandwidth.points[plan->size_count - 1];
    return NW_OK;
}

nw_result_t backings_measure(const options_t *options, report_t *report)
{
    nw_settings_t settings;
    TRY(nw_settings_load(&settings));
    const plan_t plan = short_plan(options);
    report->backing_count = settings.shmem.count;
    for (size_t i = 0; i < report->backing_count; i++) {
        report->backings[i].backing = settings.shmem.order[i];
        TRY(try_backing(&plan, settings.shmem_dir, &report->backings[i]));
    }
    return NW_OK;
}
