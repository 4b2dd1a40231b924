/* Turning the preload on, for a command and all that it starts. */
#ifndef NW_CLI_PRELOAD_H
#define NW_CLI_PRELOAD_H

#include <nearwire/result.h>

#include <limits.h>

/* How many variables enable_preload may name. */
enum {
    PRELOAD_VARIABLES_MAX = 3
};

nw_result_t find_preload(char path[PATH_MAX]);

/* Writes the names of the variables that other nodes need to `variables`. `arguments` are those of
 * a launcher, or none. */
void enable_preload(char **arguments, char *path, const char **variables);

#endif
