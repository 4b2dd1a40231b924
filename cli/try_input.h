/* Gives every run of `nearwire try` the same standard input. */
#ifndef NW_CLI_TRY_INPUT_H
#define NW_CLI_TRY_INPUT_H

#include <nearwire/result.h>

#include <sys/types.h>

typedef struct input {
    off_t start;  /* of a file, or -1 */
    int spool;    /* what runs have taken from a pipe so far, or -1 */
    pid_t feeder; /* during a run that reads the spool */
} input_t;

nw_result_t open_input(input_t *input, const char *folder);

/* Returns the next run's standard input, for the caller to close, or -1 with errno set. */
int replay_input(input_t *input);

/* After each replay_input. */
void stop_input(input_t *input);

#endif
