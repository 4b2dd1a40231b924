#include "bench/node/run.h"

#include "bench/node/backings.h"
#include "bench/node/cores.h"
#include "bench/node/progress.h"
#include "bench/node/sweep.h"
#include "bench/node/try.h"

#include <nearwire/nearwire.h>

#include <errno.h>
#include <string.h>

static nw_result_t cannot_write(const char *path)
{
    return NW_FAIL(NW_ERR_SYSTEM, "cannot write %s: %s", path, strerror(errno));
}

/* A mistyped path should not cost a run, nor a failed run the chart that was there. */
static nw_result_t check_writable(const char *path)
{
    FILE *const file = fopen(path, "ae");
    return file && fclose(file) == 0 ? NW_OK : cannot_write(path);
}

static nw_result_t write_chart(const report_t *report, const char *path)
{
    FILE *const file = fopen(path, "we");
    if (!file)
        return cannot_write(path);
    print_svg(report, file);
    const bool failed = ferror(file);
    return fclose(file) != 0 || failed ? cannot_write(path) : NW_OK;
}

static nw_result_t publish(const options_t *options, const report_t *report)
{
    if (options->output == OUTPUT_TEXT)
        print_text(report);
    else if (options->output == OUTPUT_JSON)
        print_json(report);
    else if (options->output == OUTPUT_CSV)
        print_csv(report);
    return options->svg_path ? write_chart(report, options->svg_path) : NW_OK;
}

static nw_result_t run_bare(const options_t *options, report_t *report)
{
    const unsigned tests = options->plan.tests;
    if (options->svg_path)
        TRY(check_writable(options->svg_path));
    if (tests & TEST_SWEEPS)
        TRY(sweep_in_new_job(&options->plan, "sweeps", &report->sweeps));
    if (tests & TEST_CORES)
        TRY(cores_measure(options->most_cpus, &report->matrix));
    if (tests & TEST_BACKINGS)
        TRY(backings_measure(options, report));
    return publish(options, report);
}

static nw_result_t run_in_job(const options_t *options, report_t *report)
{
    const bool speaks = nw_rank(nw_world()) == 0;
    report->ranks = nw_size(nw_world());
    if (speaks && options->svg_path)
        TRY(check_writable(options->svg_path));
    TRY(sweep_in_this_job(&options->plan, options->output == OUTPUT_RAW, &report->sweeps));
    return speaks ? publish(options, report) : NW_OK;
}

/* After a failure requests may be left in flight, so the rank ends without finalizing. */
static nw_result_t run_launched(const options_t *options, report_t *report)
{
    TRY(nw_init());
    TRY(run_in_job(options, report));
    return nw_finalize();
}

nw_result_t bench_run(const options_t *options)
{
    report_t report;
    nw_result_t result = report_open(&report, options->label);
    if (result == NW_OK)
        result = options->launched ? run_launched(options, &report) : run_bare(options, &report);
    report_close(&report);
    if (result != NW_OK)
        progress_clear();
    return result;
}
