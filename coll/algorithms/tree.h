/* Steps along the tree of leaders, which several algorithms have in common. */
#ifndef NW_COLL_ALGORITHMS_TREE_H
#define NW_COLL_ALGORITHMS_TREE_H

#include "coll/algorithms/schedule.h"

/* This rank's place in a tree. Without a root, the leaders of a few topmost parts are equals, and
 * exchange among themselves: that saves a hand-over. */
typedef struct nw_tree {
    int root;
    int led;    /* the levels from this one down are those at which it has children */
    int parent; /* -1 for the root and the equals */
    bool has_equals;
} nw_tree_t;

enum {
    NW_MOST_EQUALS = 4
};

nw_tree_t nw_tree_of(const nw_hierarchy_t *hierarchy, int root);

/* To the other leaders at one level. */
void nw_plan_to_parts(nw_schedule_t *schedule, const nw_tree_t *tree, int level, nw_span_t from);

/* The farthest come first, since the bytes have the longest way to go there. */
void nw_plan_to_children(nw_schedule_t *schedule, const nw_tree_t *tree, nw_span_t from);

/* From the root, or the equals, to every rank. */
void nw_plan_down(nw_schedule_t *schedule, const nw_tree_t *tree, nw_span_t bytes);

#endif
