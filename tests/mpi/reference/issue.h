#ifndef NW_TESTS_REFERENCE_ISSUE_H
#define NW_TESTS_REFERENCE_ISSUE_H

#include "tests/mpi/reference/trial.h"

/* Makes a trial's MPI call in its form, and returns MPI's result. A persistent one is not started.
 */
int issue_call(trial_t *trial);

#endif
