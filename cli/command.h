/* The subcommands, and how they talk to the user. */
#ifndef NW_CLI_COMMAND_H
#define NW_CLI_COMMAND_H

#include "base/compiler.h"

#include <getopt.h>
#include <stdbool.h>

/* Each gets the arguments from its own name on, and returns the exit status. */
int run_main(int argc, char **argv);
int mpirun_main(int argc, char **argv);
int info_main(int argc, char **argv);
int ps_main(int argc, char **argv);

/* The main of a subcommand whose only option is --json. */
int run_reporting_command(const char *command, const char *help, int argc, char **argv,
                          int (*show)(bool as_json));

/* These print, and return the exit status that goes with what they printed. */
int print_help(const char *text);
int print_version(void);
int report_last_error(int status);
NW_PRINTF(2) int report_usage_error(const char *command, const char *format, ...);

/* For what getopt_long has just refused, having returned `code`. */
int report_bad_option(const char *command, int code, char **argv, const struct option *options);

/* Edits between a word that the user typed and a known one. */
size_t spelling_distance(const char *typed, const char *known);

#endif
