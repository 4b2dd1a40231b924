/* The node's topology, which the launcher has discovered once for all of its ranks. */
#ifndef NW_RML_BCAST_LAUNCHER_TOPOLOGY_H
#define NW_RML_BCAST_LAUNCHER_TOPOLOGY_H

#include "rml_bcast/rml.h"

/* Hands it to base/topology.h, if the launcher offers one. */
void nw_rml_adopt_topology(const nw_rml_t *rml);

#endif
