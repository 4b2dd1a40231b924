/* The valid calls that Open MPI's own collectives get wrong. */
#ifndef NW_TESTS_REFERENCE_HOST_FAULTS_H
#define NW_TESTS_REFERENCE_HOST_FAULTS_H

#include "tests/mpi/reference/trial.h"

/* Whether such calls are left out. SPARE_HOST=1 in the environment asks for it. */
bool spares_host(void);

/* Whether PRELOADED is set in the environment, and the preload has the host make this call. */
bool is_left_to_host(plan_t plan);

/* The plan, or if the host is spared and would fail, the nearest one that it gets right. */
plan_t without_host_faults(const team_t *team, plan_t plan);

#endif
