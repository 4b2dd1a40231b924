/* The HPC Challenge benchmark, which checks its own results. */
#ifndef NW_TESTS_HPCC_H
#define NW_TESTS_HPCC_H

#include "tests/support/harness.h"

/* Runs `LAUNCHER -n 4 hpcc` with statistics on, and fails the test unless all its checks pass. */
outcome_t run_hpcc(const char *launcher);

#endif
