/* Open MPI's parameters: turning the plug-ins on, and sending variables to other nodes.
 * `arguments` are those of its launcher, or none. Every list ends with NULL. */
#ifndef NW_CLI_OPEN_MPI_H
#define NW_CLI_OPEN_MPI_H

#include <nearwire/result.h>

#include <limits.h>
#include <stdbool.h>

nw_result_t find_plugins(char folder[PATH_MAX]);

/* With `is_certain` false, the command may yet start another Open MPI. */
void enable_plugins(char **arguments, const char *folder, bool is_certain);
void require_pml(char **arguments);
void keep_launcher_off_epoll(char **arguments);

/* Version 4 has two ways to send a variable to other nodes, a list and -x, and refuses a mix of
 * them. This copies the user's list from the parameter files to the environment, unless it is set
 * there. */
void adopt_export_list(const char *orterun);

/* False if the user has no such list. */
bool extend_export_list(char **arguments, const char *const *variables);

/* The launcher's command line with -x for each variable, for the caller to free. */
char **add_export_options(char **command, const char *const *variables);

/* For a launcher whose command line is out of reach: that of version 4, and that of version 5. */
void export_through_orte(const char *const *variables);
void export_through_prrte(const char *const *variables);

#endif
