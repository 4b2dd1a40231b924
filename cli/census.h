/* The census for `nearwire ps`: finds this user's ranks on this node, and gets their snapshots. */
#ifndef NW_CLI_CENSUS_H
#define NW_CLI_CENSUS_H

#include "job/ps_page.h"

#include <sys/types.h>

typedef enum rank_state {
    RANK_STARTING,
    RANK_STOPPED,
    RANK_SILENT,
    /* Only these have a snapshot. */
    RANK_RUNNING,
    RANK_WAITING,
    RANK_STATES,
} rank_state_t;

typedef struct rank_info {
    pid_t pid;
    char program[32];
    rank_state_t state;
    nw_ps_identity_t identity;
    nw_snapshot_t snapshot;
    /* Nothing has changed since an earlier look. That look had ended on all ranks before this one
     * began, so there was a moment at which all steady ranks were as their snapshots show. */
    bool is_steady;

    nw_ps_page_t *page;
    bool is_asked;
    uint32_t edition; /* when it was asked */
} rank_info_t;

/* Job by job, in the order of their ranks. The caller frees `ranks`. */
typedef struct census {
    rank_info_t *ranks;
    size_t count;
} census_t;

nw_result_t take_census(census_t *census);

/* The ranks from `first` on that belong to its job. */
census_t job_at(const census_t *census, size_t first);

const char *state_of(const rank_info_t *rank);

/* NULL if the rank has no segment, or none yet. */
const char *backing_of(const rank_info_t *rank);

static inline bool has_snapshot(const rank_info_t *rank)
{
    return rank->state >= RANK_RUNNING;
}

/* NULL if it is not known. */
static inline const nw_ps_comm_t *comm_of(const nw_snapshot_t *snapshot,
                                          const nw_pending_t *pending)
{
    return pending->count > 0 && (uint32_t)pending->comm < snapshot->comm_count
               ? &snapshot->comms[pending->comm]
               : NULL;
}

/* MPI's name for the call if that is known, or else nearwire's, or an empty one. */
static inline const char *call_of(const nw_snapshot_t *snapshot)
{
    return snapshot->mpi_call[0] ? snapshot->mpi_call : snapshot->call;
}

#endif
