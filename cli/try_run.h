/* Runs the command of `nearwire try`, and keeps what it leaves in a private folder. */
#ifndef NW_CLI_TRY_RUN_H
#define NW_CLI_TRY_RUN_H

#include "cli/try_figures.h"
#include "cli/try_input.h"

#include <limits.h>
#include <signal.h>

typedef struct runner {
    char **command;
    char folder[PATH_MAX];
    input_t input;
    sigset_t awaited; /* blocked until the runner closes */
    sigset_t inherited_mask;
    int signal; /* that has asked to stop, or 0 */
} runner_t;

typedef struct run {
    int status;
    double seconds;
} run_t;

/* Close it even if this fails. */
nw_result_t open_runner(runner_t *runner, char **command);
void close_runner(runner_t *runner);

/* Fails only if the run could not be started. */
nw_result_t run_once(runner_t *runner, side_t side, bool is_profiled, run_t *run);

/* After a profiled run: hands the ranks' files to add_profiles. */
void collect_profiles(const runner_t *runner, side_t side, trial_t *trial);

/* Copies the last lines that the side's last run wrote to stderr. */
void show_output(const runner_t *runner, side_t side);

#endif
