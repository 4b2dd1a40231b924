/* The collectives among a group's members on this node, each in the way that suits its size. Roots
 * are ranks of the local circle. */
#ifndef NW_COLL_NODE_H
#define NW_COLL_NODE_H

#include "coll/call.h"
#include "coll/group.h"

void nw_node_barrier(nw_group_t *group);
void nw_node_reduce(nw_group_t *group, const nw_call_t *call);
void nw_node_allgather(nw_group_t *group, const nw_call_t *call);
void nw_node_alltoall(nw_group_t *group, const nw_call_t *call);

#endif
