/* What a communicator's members agree on at their first collective: who is on which node, the tree
 * on each node, and whether they have a board there. */
#ifndef NW_COLL_GROUP_H
#define NW_COLL_GROUP_H

#include "coll/board.h"
#include "coll/tree.h"

/* A member's rank among the leaders, or its leader's, and its rank on its node. */
typedef struct nw_address {
    int node;
    int rank;
} nw_address_t;

typedef struct nw_group {
    nw_comm_extension_t extension;
    uint64_t calls;
    nw_board_t board;
    nw_circle_t all;
    nw_circle_t local;
    nw_circle_t leaders; /* the first member of each node; `rank` is this node's */
    nw_address_t *addresses;
    int most_on_a_node;
    nw_relay_t relay;
    nw_tree_t tree;
} nw_group_t;

/* Collective, unless it has been tried before. */
nw_result_t nw_group_form(nw_comm_t *comm, const char *call);

/* NULL unless it has been formed. */
NW_INLINE nw_group_t *nw_group_of(const nw_comm_t *comm)
{
    nw_group_t *group = (nw_group_t *)comm->extension;
    return group && group->addresses ? group : NULL;
}

#endif
