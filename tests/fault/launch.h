/* How a test plays a scene: through the C API, or as an MPI user would. */
#ifndef NW_TESTS_FAULT_LAUNCH_H
#define NW_TESTS_FAULT_LAUNCH_H

#include "tests/support/harness.h"

enum {
    NATIVE,
    OVER_MPI,
    WAYS
};

typedef struct cast {
    int way;
    int ranks;
    const char *before;  /* goes before the launcher: settings, or a command that runs it */
    const char *wrapper; /* a command that runs each rank */
} cast_t;

/* Takes the scene's name and its number. */
outcome_t play_scene(cast_t cast, const char *scene, unsigned long long number);

/* The job succeeded, and said nothing on stderr but its statistics. */
void expect_silent_success(outcome_t job);

#endif
