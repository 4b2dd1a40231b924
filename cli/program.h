/* Finding a program, and what it links. */
#ifndef NW_CLI_PROGRAM_H
#define NW_CLI_PROGRAM_H

#include <limits.h>
#include <stdbool.h>

/* Looks `name` up as a shell does. A name with a slash need only exist. */
bool find_program(const char *name, char path[PATH_MAX]);

/* Whether the program links a shared library whose name starts with `prefix`. */
bool program_links(const char *path, const char *prefix);

#endif
