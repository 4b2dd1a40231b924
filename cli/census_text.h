/* `nearwire ps` for people: a job's table, and the phrases that its diagnosis shares. */
#ifndef NW_CLI_CENSUS_TEXT_H
#define NW_CLI_CENSUS_TEXT_H

#include "cli/census.h"

void print_job(const census_t *job);

/* "rank 3", or "ranks 0-2, 5". A long list is cut. */
void print_ranks(const nw_rank_set_t *ranks);
/* "receive from rank 1 (tag 5) on halo" */
void print_pending(const nw_snapshot_t *snapshot, const nw_pending_t *pending);
/* "in MPI_Gatherv on halo" */
void print_call(const nw_snapshot_t *snapshot);

/* Its name, or else a description that is the same on all members. Returns NULL if it is not known,
 * or is nw_world(). */
const char *name_comm(const nw_ps_comm_t *comm, char text[NW_COMM_NAME_MAX]);

#endif
