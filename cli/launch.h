/* Runs a job on this node.
 *
 * The launcher is two processes. The one that the user started relays output and signals; its
 * child, the supervisor, is the PMIx server and the parent of the ranks. So a stalled reader of the
 * output never delays supervision, and if either process is killed the other ends the whole job. */
#ifndef NW_CLI_LAUNCH_H
#define NW_CLI_LAUNCH_H

#include <stdbool.h>

typedef struct launch_plan {
    int ranks;
    const char *path;
    char **arguments;
    bool keep_going;
    bool bind;
} launch_plan_t;

/* Returns the job's exit status. */
int launch(const launch_plan_t *plan);

#endif
