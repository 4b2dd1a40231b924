/* A vote among all ranks of the job, held before their MPI library exchanges its own addresses. */
#ifndef NW_RML_BCAST_LAUNCHER_VOTE_H
#define NW_RML_BCAST_LAUNCHER_VOTE_H

#include "rml_bcast/rml.h"

#include <stdbool.h>

/* Gives every rank the union of all ranks' `bits`. After NW_ERR_FORMAT, which means that a rank
 * has cast no vote, the caller must end the job: other ranks are left waiting. */
nw_result_t nw_vote(nw_rml_t *rml, uint32_t *bits);

/* Rank 0 leaves a result where the jobs that this one spawns can look it up, by this job's name. */
nw_result_t nw_vote_announce(const nw_rml_t *rml, uint32_t bits);
bool nw_vote_look_up(const char *job, uint32_t *bits);

#endif
