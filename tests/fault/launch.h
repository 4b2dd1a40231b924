/* How a test runs a case: through the C API, or as an MPI user would. */
#ifndef NW_TESTS_FAULT_LAUNCH_H
#define NW_TESTS_FAULT_LAUNCH_H

#include "tests/support/harness.h"

enum {
    NATIVE,
    OVER_MPI,
    WAYS
};

typedef struct launch {
    int way;
    int ranks;
    const char *before;  /* goes before the launcher: settings, or a command that runs it */
    const char *wrapper; /* a command that runs each rank */
} launch_t;

/* Takes the case's name and its number. */
outcome_t run_fault_case(launch_t launch, const char *name, unsigned long long number);

/* The job succeeded, and said nothing on stderr but its statistics. */
void expect_silent_success(outcome_t job);

#endif
