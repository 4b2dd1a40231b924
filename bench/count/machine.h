/* A communicator on a machine that is not there. */
#ifndef NW_BENCH_COUNT_MACHINE_H
#define NW_BENCH_COUNT_MACHINE_H

#include "coll/algorithms/hierarchy.h"

typedef enum tier {
    TIER_NODE,
    TIER_PACKAGE,
    TIER_NUMA,
    TIER_L3,
    TIER_CORE,
    TIER_COUNT,
} tier_t;

typedef enum placement {
    PLACE_DENSE,
    PLACE_SCATTERED, /* round-robin, over the nodes first */
    PLACE_UNBOUND,
    PLACE_RANDOM, /* any cores in any order, as in a sub-communicator */
    PLACEMENT_COUNT,
} placement_t;

typedef struct machine_spec {
    int widths[TIER_COUNT]; /* the nodes, a node's packages, and so on */
    placement_t placement;
    int ranks; /* at most the cores */
} machine_spec_t;

typedef struct machine {
    int ranks;
    int cores;
    nw_location_t *locations;
    nw_hierarchy_t **by_location; /* each rank's */
    nw_hierarchy_t **by_rank;
} machine_t;

int machine_cores(const machine_spec_t *spec);
machine_t machine_new(const machine_spec_t *spec);
void machine_free(machine_t *machine);

/* The node, package, NUMA node or L3 of a rank, as a number below `cores`. Unbound ranks count as
 * sharing all of their node. */
int machine_domain(const machine_t *machine, int rank, tier_t tier);

/* These end the process if there is no memory. */
void *or_abort(void *memory) __attribute__((returns_nonnull));
void *new_array(size_t count, size_t size) __attribute__((returns_nonnull));

#endif
