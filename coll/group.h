/* What a communicator's members agree on at their first collective: who is on which node, the tree
 * on each node, and whether they have a board there. */
#ifndef NW_COLL_GROUP_H
#define NW_COLL_GROUP_H

#include "coll/board.h"
#include "coll/tree.h"

typedef struct nw_group_place {
    int node; /* its leader's rank among the leaders */
    int rank; /* on that node */
} nw_group_place_t;

typedef struct nw_group {
    nw_board_t board;
    nw_circle_t all;
    nw_circle_t local;
    nw_circle_t leaders; /* the first member of each node; `rank` is this node's */
    nw_group_place_t *locations;
    int most_on_a_node;
    nw_relay_t relay;
    nw_tree_t tree;
} nw_group_t;

/* Refuses a communicator that joins two groups. */
nw_result_t nw_group_check(const nw_comm_t *comm);

/* Collective, unless it has been tried before. */
nw_result_t nw_group_form(nw_comm_t *comm, const char *call_name);

/* For a communicator that is being freed, with the engine's lock. */
void nw_group_release(nw_comm_t *comm);

/* NULL unless it has been formed. */
NW_INLINE nw_group_t *nw_group_of(const nw_comm_t *comm)
{
    return comm->group;
}

#endif
