/* Reading the lines that NEARWIRE_STATS=1 has each rank print. */
#ifndef NW_TESTS_STATS_H
#define NW_TESTS_STATS_H

#include "tests/support/harness.h"

#include <stdint.h>

/* A number, such as "sm" or "pull", from a rank's line. The test fails if there is none. */
uint64_t stat_of(outcome_t job, int rank, const char *field);

/* The payload that a rank sent to others, by any transport. */
uint64_t bytes_sent_by(outcome_t job, int rank);

/* The test fails unless stderr has just one line for each rank. */
void expect_only_stats(outcome_t job, int ranks);

#endif
