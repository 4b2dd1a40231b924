/* The team's two exchanges through PMIx, for the ranks of this node. nw_rml_fence_open comes first,
 * unless the team has one member; they then call nothing. */
#ifndef NW_RML_BCAST_EXCHANGE_H
#define NW_RML_BCAST_EXCHANGE_H

#include "rml_bcast/rml.h"

/* `team` is the `node` of an nw_rml_t. */
nw_result_t nw_exchange_bcast(nw_team_t *team, void *bytes, size_t *size);
nw_result_t nw_exchange_agree(nw_team_t *team, nw_result_t own, nw_result_t *verdict);

#endif
