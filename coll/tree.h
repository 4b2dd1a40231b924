/* The tree over the members of a group that are on one node.
 *
 * Members that share an L3 cache form cohorts, whose first members form cohorts within a NUMA node,
 * and so on up to the machine. So no more edges leave a cache, node or package than must. The last
 * cohort is the top, whose members are equals. */
#ifndef NW_COLL_TREE_H
#define NW_COLL_TREE_H

#include "base/topology.h"

enum {
    /* A group no larger than this is all top, wherever its members are. */
    NW_COHORT_MAX = 8,
    /* A member leads one cohort in a round. A million members take seven rounds at each level. */
    NW_FAMILY_MAX = 1 + (NW_COHORT_MAX - 1) * 7 * (NW_DOMAIN_COUNT + 1),
};

typedef struct nw_tree_member {
    nw_place_t place;
    int rank;
} nw_tree_member_t;

/* As one member sees it. */
typedef struct nw_tree {
    int parent; /* -1 in the top */
    int top_size;
    int family_size;
    int top[NW_COHORT_MAX];
    int family[NW_FAMILY_MAX]; /* the member itself, then its children from the nearest on */
} nw_tree_t;

/* Overwrites `members`. */
void nw_tree_build(nw_tree_t *tree, nw_tree_member_t *members, int count, int own_rank);

#endif
