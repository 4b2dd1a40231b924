/* One discovery of the node's topology for all of its ranks. hwloc reads some 35 files for each
 * CPU, so hundreds of ranks that all did it would queue in the kernel. */
#ifndef NW_RML_BCAST_TOPOLOGY_H
#define NW_RML_BCAST_TOPOLOGY_H

#include "base/settings.h"
#include "rml_bcast/team.h"

/* Collective. Fails only if the team breaks: a rank that is left without the leader's topology
 * discovers its own. */
nw_result_t nw_share_topology(nw_team_t *node, const nw_settings_t *settings);

#endif
