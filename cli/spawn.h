/* Starting one rank. */
#ifndef NW_CLI_SPAWN_H
#define NW_CLI_SPAWN_H

#include "cli/launch.h"
#include "cli/relay.h"

#include <sys/types.h>

/* Returns once the program runs. NW_ERR_ARGUMENT if the kernel will not execute it. */
nw_result_t spawn_rank(const launch_plan_t *plan, int rank, outlet_t outlet, pid_t *pid);

#endif
