/* The parent of the ranks: starts them, reports their deaths, and decides when the job ends. */
#ifndef NW_CLI_SUPERVISOR_H
#define NW_CLI_SUPERVISOR_H

#include "cli/launch.h"
#include "cli/relay.h"

#include <signal.h>

/* Makes the supervisor kill the job at once. */
#define SIGNAL_KILL_JOB SIGRTMIN

/* Runs in a fresh child of `launcher`, as the relay's writer 0. Returns the job's exit status. */
int supervise(const launch_plan_t *plan, relay_t *relay, pid_t launcher);

/* The signals that are passed on to the ranks. */
sigset_t forwarded_signals(void);

/* The ranks share the launcher's process group, so they have had such a signal already. */
bool came_from_keyboard(const siginfo_t *origin);

#endif
