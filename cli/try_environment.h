/* What sets the runs of `nearwire try` apart. Each goes through `nearwire exec`. */
#ifndef NW_CLI_TRY_ENVIRONMENT_H
#define NW_CLI_TRY_ENVIRONMENT_H

#include "cli/preload.h"

#include <stdbool.h>

/* How many variables join_trial may name. */
enum {
    TRIAL_VARIABLES_MAX = 2 + PRELOAD_VARIABLES_MAX
};

nw_result_t find_profiler(char path[PATH_MAX]);

/* In the process that becomes a run. `profiles` is a folder, or NULL for a timed run. */
void enter_run(bool has_nearwire, const char *profiles);

/* The next two are for `nearwire exec`, and do nothing outside a run. */

bool is_without_nearwire(void);

/* Preloads the profiler if the run is profiled. Adds the variables that other nodes need to a list
 * of NULLs, and returns its new end. `arguments` are those of a launcher, or none. */
const char **join_trial(char **arguments, const char **variables);

#endif
