/* Choosing trials. Every rank of a team makes the same choices. */
#ifndef NW_TESTS_REFERENCE_PLANS_H
#define NW_TESTS_REFERENCE_PLANS_H

#include "tests/mpi/reference/trial.h"

/* The root of a case's seeds: it follows from $SEED and the number of ranks. */
uint64_t first_seed(void);

/* Blocks of about `bytes`. The seed picks the rest. */
plan_t plan_of(const team_t *team, call_t call, form_t form, int bytes, uint64_t seed);

/* The seed also picks a call that the team can make, and a size up to `most_bytes`. */
plan_t any_plan(const team_t *team, form_t form, int most_bytes, uint64_t seed);

/* Runs one trial in as many as the scale, if it fits in memory and $FORM does not leave it out. */
void sample_trial(const team_t *team, plan_t plan);

#endif
