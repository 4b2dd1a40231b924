/* `nearwire try`: runs a command with and without nearwire, in turn, and reports. */
#include "cli/command.h"
#include "cli/json_text.h"
#include "cli/process.h"
#include "cli/program.h"
#include "cli/try_environment.h"
#include "cli/try_report.h"
#include "cli/try_run.h"

#include "base/settings.h"

#include <stdlib.h>

#define COMMAND "nearwire try"

enum {
    DEFAULT_RUNS = 5
};

static const char help[] =
    "Usage: " COMMAND " [--runs N] [--json] COMMAND [ARGUMENT...]\n"
    "\n"
    "Runs the command several times, with and without nearwire in turn, and says what\n"
    "was gained, and in which MPI calls. One more run each way is profiled.\n"
    "The command's output is shown only if it fails.\n"
    "\n"
    "  --runs N     how many timed runs to make each way (default 5)\n"
    "  --json       print the report as JSON\n"
    "  -h, --help   print this help\n"
    "  --version    print the version\n"
    "\n"
    "Example: " COMMAND " mpiexec -n 4 ./solver input.dat\n";

/* Pair 0 is profiled. It comes first, and so warms the caches for those that are timed. The side
 * that goes first alternates. */
static nw_result_t run_pair(runner_t *runner, int pair, int runs, run_t results[SIDE_COUNT])
{
    for (int turn = 0; turn < SIDE_COUNT && !runner->signal; turn++) {
        const side_t side = (side_t)((pair + turn) % SIDE_COUNT);
        fprintf(stderr, "  %*d/%d  %-8s %-7s ", snprintf(NULL, 0, "%d", 2 * runs + 2),
                2 * pair + turn + 1, 2 * runs + 2, pair == 0 ? "profiled" : "timed",
                name_of_side(side));
        const nw_result_t result = run_once(runner, side, pair == 0, &results[side]);
        fprintf(stderr, "%9s", time_text(results[side].seconds).text);
        if (runner->signal)
            fputs("  interrupted", stderr);
        else if (results[side].status != 0)
            fprintf(stderr, "  failed, with status %d", results[side].status);
        fputc('\n', stderr);
        if (result != NW_OK)
            return result;
    }
    return NW_OK;
}

/* A failure under the profiler may be its fault, so it ends nothing. */
static void note_profiled(trial_t *trial, const runner_t *runner, const run_t results[SIDE_COUNT])
{
    for (side_t side = 0; side < SIDE_COUNT; side++) {
        trial->profiles[side].status = results[side].status;
        trial->profiles[side].wall_seconds = results[side].seconds;
        if (results[side].status == 0)
            collect_profiles(runner, side, trial);
    }
}

/* Returns whether both runs succeeded. */
static bool note_timed(trial_t *trial, const runner_t *runner, const run_t results[SIDE_COUNT])
{
    for (side_t side = 0; side < SIDE_COUNT; side++) {
        trial->statuses[side] = results[side].status;
        trial->seconds[side][trial->runs] = results[side].seconds;
        if (results[side].status != 0)
            show_output(runner, side);
    }
    const bool have_succeeded = results[WITHOUT].status == 0 && results[WITH].status == 0;
    trial->runs += have_succeeded;
    return have_succeeded;
}

static nw_result_t run_trial(trial_t *trial, runner_t *runner, int runs)
{
    fprintf(stderr, "Running the command %d times, with and without nearwire in turn.\n",
            2 * runs + 2);
    for (int pair = 0; pair <= runs; pair++) {
        run_t results[SIDE_COUNT] = {0};
        const nw_result_t result = run_pair(runner, pair, runs, results);
        if (result != NW_OK)
            return result;
        trial->signal = runner->signal;
        if (trial->signal)
            break;
        if (pair == 0)
            note_profiled(trial, runner, results);
        else if (!note_timed(trial, runner, results))
            break;
    }
    fputc('\n', stderr);
    return NW_OK;
}

static int report(const trial_t *trial, bool as_json)
{
    if (as_json) {
        json_object *object = trial_to_json(trial);
        print_json_object(object);
        json_object_put(object);
    } else {
        print_report(stdout, trial);
    }
    if (trial->signal)
        return EXIT_SIGNAL_BASE + trial->signal;
    return judge(trial).verdict == VERDICT_FAILED ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int try_command(char **command, int runs, bool as_json)
{
    char path[PATH_MAX];
    if (nw_settings_load(&(nw_settings_t){0}) != NW_OK)
        return report_last_error(EXIT_USAGE);
    if (require_program(command[0], path) != NW_OK)
        return report_last_error(EXIT_NOT_FOUND);
    if (find_profiler(path) != NW_OK)
        return report_last_error(EXIT_FAILURE);
    trial_t trial = {.command = command};
    runner_t runner;
    nw_result_t result = open_runner(&runner, command);
    if (result == NW_OK)
        result = run_trial(&trial, &runner, runs);
    close_runner(&runner);
    return result == NW_OK ? report(&trial, as_json) : report_last_error(EXIT_FAILURE);
}

int try_main(int argc, char **argv)
{
    static const struct option options[] = {
        {"runs", required_argument, NULL, 'r'},
        {"json", no_argument, NULL, 'j'},
        {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, 'V'},
        {0},
    };
    int runs = DEFAULT_RUNS;
    bool as_json = false;
    for (int code; (code = getopt_long_only(argc, argv, "+:", options, NULL)) != -1;) {
        if (code == 'j')
            as_json = true;
        else if (code != 'r')
            return answer_other_option(COMMAND, help, code, argv, options);
        else if (parse_number("--runs", optarg, 1, RUNS_MAX, &runs) != NW_OK)
            return report_usage_error(COMMAND, "%s", nw_last_error());
    }
    if (optind == argc)
        return report_usage_error(COMMAND, "no command given");
    return try_command(argv + optind, runs, as_json);
}
