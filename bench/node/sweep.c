#include "bench/node/sweep.h"

#include "bench/node/own_job.h"
#include "bench/node/pair.h"
#include "bench/node/progress.h"
#include "bench/node/try.h"

#include <nearwire/nearwire.h>

#include <stdlib.h>

static size_t points_planned(const plan_t *plan)
{
    return plan->size_count * ((plan->tests & TEST_SWEEPS) == TEST_SWEEPS ? 2 : 1);
}

static size_t points_done(const sweeps_t *sweeps)
{
    return sweeps->latency.count + sweeps->bandwidth.count;
}

/* Latency comes first, then bandwidth, each by rising size. */
static point_t next_point(const plan_t *plan, const sweeps_t *sweeps)
{
    const size_t done = points_done(sweeps);
    const bool latency = plan->tests & TEST_LATENCY && done < plan->size_count;
    return (point_t){.test = latency ? TEST_LATENCY : TEST_BANDWIDTH,
                     .size = plan->sizes[done % plan->size_count]};
}

static void print_times(const point_t *point)
{
    printf("%f %f %f %f %f\n", point->mean, point->median, point->p99, point->p999, point->floor);
    fflush(stdout);
}

static bool read_times(FILE *input, point_t *point)
{
    char line[256];
    char *rest = fgets(line, sizeof line, input);
    double *const times[] = {&point->mean, &point->median, &point->p99, &point->p999,
                             &point->floor};
    for (size_t i = 0; rest && i < NW_COUNT_OF(times); i++)
        *times[i] = strtod(rest, &rest);
    return rest && *rest == '\n';
}

static nw_result_t measure_points(pair_t *pair, const plan_t *plan, bool raw, sweeps_t *sweeps)
{
    while (points_done(sweeps) < points_planned(plan)) {
        point_t point = next_point(plan, sweeps);
        TRY(pair_measure(pair, plan->point_ms, &point));
        sweeps_add(sweeps, &point);
        if (pair->rank == 0 && raw)
            print_times(&point);
        else if (pair->rank == 0)
            progress_show("sweeps", points_done(sweeps), points_planned(plan));
    }
    return NW_OK;
}

static nw_result_t sweep_as_pair(const plan_t *plan, bool raw, sweeps_t *sweeps)
{
    pair_t pair;
    nw_result_t result = pair_open(&pair, plan->sizes[plan->size_count - 1]);
    if (result == NW_OK)
        result = measure_points(&pair, plan, raw, sweeps);
    pair_close(&pair);
    return result;
}

nw_result_t sweep_in_this_job(const plan_t *plan, bool raw, sweeps_t *sweeps)
{
    if (nw_size(nw_world()) < 2)
        return NW_FAIL(NW_ERR_ARGUMENT, "one rank has nobody to talk to; start two, or run "
                                        "'nearwire bench' without a launcher");
    if (nw_rank(nw_world()) < 2)
        TRY(sweep_as_pair(plan, raw, sweeps));
    return nw_barrier(nw_world()); /* where all other ranks sleep meanwhile */
}

nw_result_t sweep_in_new_job(const plan_t *plan, const char *stage, sweeps_t *sweeps)
{
    own_job_t job;
    TRY(own_job_start(plan, &job));
    while (points_done(sweeps) < points_planned(plan)) {
        progress_show(stage, points_done(sweeps), points_planned(plan));
        point_t point = next_point(plan, sweeps);
        if (!read_times(job.output, &point))
            break;
        sweeps_add(sweeps, &point);
    }
    progress_clear();
    TRY(own_job_finish(&job));
    if (points_done(sweeps) < points_planned(plan))
        return NW_FAIL(NW_ERR_FORMAT, "the ranks printed something other than their results");
    return NW_OK;
}
