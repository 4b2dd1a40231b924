/* The collectives of a group that spans nodes. One member of each node talks to the other nodes:
 * the root on its own node, and otherwise the first. */
#ifndef NW_COLL_SPAN_H
#define NW_COLL_SPAN_H

#include "coll/bcast.h"
#include "coll/call.h"
#include "coll/group.h"

void nw_span_barrier(nw_group_t *group);
void nw_span_bcast(nw_group_t *group, int root, nw_bcast_t *bcast);
void nw_span_reduce(nw_group_t *group, const nw_call_t *call);
void nw_span_allgather(nw_group_t *group, const nw_call_t *call);

#endif
