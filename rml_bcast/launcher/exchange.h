/* The team's two collectives through PMIx, for the ranks of this node. nw_rml_fence_open comes
 * first. */
#ifndef NW_RML_BCAST_LAUNCHER_EXCHANGE_H
#define NW_RML_BCAST_LAUNCHER_EXCHANGE_H

#include "rml_bcast/rml.h"

/* `team` is the `node` of an nw_rml_t. */
nw_result_t nw_exchange_bcast(nw_team_t *team, int root, nw_team_message_t *message);
nw_result_t nw_exchange_minimum(nw_team_t *team, int *value);

#endif
