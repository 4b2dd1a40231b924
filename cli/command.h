/* The subcommands, and how they talk to the user. */
#ifndef NW_CLI_COMMAND_H
#define NW_CLI_COMMAND_H

#include "base/compiler.h"

#include <nearwire/result.h>

#include <getopt.h>
#include <stdbool.h>

/* Each gets the arguments from its own name on, and returns the exit status. */
int run_main(int argc, char **argv);
int exec_main(int argc, char **argv);
int mpirun_main(int argc, char **argv);
int try_main(int argc, char **argv);
int info_main(int argc, char **argv);
int ps_main(int argc, char **argv);
int bench_main(int argc, char **argv);

/* Becomes the command, as `nearwire exec` does. Returns a status only if it cannot. */
int exec_command(char **command);

/* The main of a subcommand whose only option is --json. */
int run_reporting_command(const char *command, const char *help, int argc, char **argv,
                          int (*show)(bool as_json));

/* These print, and return the exit status that goes with what they printed. */
int print_help(const char *text);
int print_version(void);
int report_last_error(int status);
NW_PRINTF(2) int report_usage_error(const char *command, const char *format, ...);

/* For a `code` from getopt_long that is not the subcommand's own: 'h', 'V' or a refusal. */
int answer_other_option(const char *command, const char *help, int code, char **argv,
                        const struct option *options);

/* The value of an option. */
nw_result_t parse_number(const char *option, const char *text, int min, int max, int *number);

/* Whether what the user typed is more like `known` than like `rival`. */
bool is_nearer(const char *typed, const char *known, const char *rival);

#endif
