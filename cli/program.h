/* Finding a program, what it links, and what it says. */
#ifndef NW_CLI_PROGRAM_H
#define NW_CLI_PROGRAM_H

#include <nearwire/result.h>

#include <limits.h>
#include <stdbool.h>

bool is_executable_file(const char *path);

/* Takes the first folder off a list like PATH, which becomes NULL after its last. */
bool next_folder(const char **folders, char folder[PATH_MAX]);

/* PATH, or its default. */
const char *search_path(void);

/* Looks `name` up as a shell does. A name with a slash need only exist. */
bool find_program(const char *name, char path[PATH_MAX]);

/* The same, with an error that tells the user. */
nw_result_t require_program(const char *name, char path[PATH_MAX]);

/* nearwire's files lie at fixed places relative to this command, built or installed. */
nw_result_t find_own_file(const char *relative_path, char path[PATH_MAX]);

/* Whether the program links a shared library whose name starts with `prefix`. */
bool program_links(const char *path, const char *prefix);

/* Runs a command, with `variable` set to 1 unless it is NULL, and passes each line of its stdout,
 * without the newline, to `take_line`. */
void read_output(const char **command, const char *variable,
                 void (*take_line)(char *line, void *context), void *context);

#endif
