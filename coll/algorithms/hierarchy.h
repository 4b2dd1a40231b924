/* A communicator's ranks, grouped by node, package, NUMA node and L3 cache, as one rank sees them.
 *
 * The ranks are sorted by location, so that each group is a range of positions. A group splits
 * where the coarsest level of the machine does, or evenly if that would give it too many parts.
 * Every rank works this out by itself, and keeps only the groups that hold it. */
#ifndef NW_COLL_ALGORITHMS_HIERARCHY_H
#define NW_COLL_ALGORITHMS_HIERARCHY_H

#include "base/location.h"
#include "coll/algorithms/cut.h"

enum {
    NW_NETWORK_RADIX = 4, /* NW_RADIX between nodes, where each message costs a system call */
    NW_NO_ROOT = -1,
};

/* A group. Its part i holds positions [starts[i], starts[i + 1]). */
typedef struct nw_level {
    int count;
    int own; /* the part that holds this rank, which is the next level's group */
    int starts[NW_RADIX + 1];
    nw_cut_t cut;
    nw_cut_t part_cuts[NW_RADIX];
} nw_level_t;

typedef struct nw_hierarchy {
    int size;
    int rank;
    int position;
    int depth;
    bool is_one_node;
    bool is_crowded;
    int *ranks;         /* by position */
    int *positions;     /* by rank */
    nw_level_t *levels; /* from the whole communicator down */
    nw_slice_t *slices; /* of the levels' cuts */
} nw_hierarchy_t;

/* `locations` go by rank. With `keeps_order` a rank's position is its rank. The result is one block
 * for free(), or NULL. */
nw_hierarchy_t *nw_hierarchy_new(const nw_location_t *locations, int size, int rank,
                                 bool keeps_order);

/* In a tree, a group's leader is the root if the group holds that, and otherwise its first rank. */

/* The highest level whose group this rank leads: 0 for the root, and `depth` for a leaf. */
int nw_led_level(const nw_hierarchy_t *hierarchy, int root);

/* The leader of a level's whole group. */
int nw_leader_at(const nw_hierarchy_t *hierarchy, int level, int root);

/* The leader of one of its parts. */
int nw_leader_of_part(const nw_hierarchy_t *hierarchy, int level, int part, int root);

#endif
