/* What the members of a communicator settle together while they set memory up. */
#ifndef NW_RMA_TEAM_H
#define NW_RMA_TEAM_H

#include "p2p/matching/comm.h"
#include "rml_bcast/team.h"

/* The members on this node, talking through messages. */
typedef struct nw_local_team {
    nw_team_t team;
    nw_comm_t *comm;
    int *members; /* their ranks in the communicator */
} nw_local_team_t;

nw_result_t nw_local_team_open(nw_local_team_t *local, nw_comm_t *comm);
void nw_local_team_close(nw_local_team_t *local);

/* Collective. All get the result and the error's text of the first member that has failed. */
nw_result_t nw_agree(nw_comm_t *comm, nw_result_t own);

#endif
