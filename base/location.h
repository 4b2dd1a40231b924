/* Where a rank runs. Each rank publishes its own at start-up, so that it is the same for all. */
#ifndef NW_BASE_LOCATION_H
#define NW_BASE_LOCATION_H

#include <sched.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The rank is not bound to a single object of this level. */
#define NW_LOCATION_ANY UINT16_MAX

/* The numbers are not dense, and serve only to be compared. */
typedef struct nw_location {
    uint32_t node;    /* equal for ranks that share memory */
    uint16_t package; /* these three go by their first CPU, within the node */
    uint16_t numa;
    uint16_t l3;
} nw_location_t;

/* Room for the 8192 CPUs that Linux can be built for; one cpu_set_t holds only 1024. */
typedef struct nw_affinity {
    cpu_set_t sets[8];
} nw_affinity_t;

/* What a rank tells the others of its node. */
typedef struct nw_binding {
    nw_location_t location;
    int32_t first_cpu;
    int32_t cpu_count;
    int32_t quota;    /* see nw_quota_of_cpus */
    int32_t l3_count; /* that its CPUs are under */
    int32_t l3_cpus;  /* these two are of one of them */
    uint64_t l3_size;
    nw_affinity_t affinity;
} nw_binding_t;

/* Those of a node's ranks, which lie `stride` bytes apart. */
typedef struct nw_bindings {
    const void *first;
    size_t stride;
    size_t count;
} nw_bindings_t;

/* Says no more than the node, which goes by its job and its lowest rank. */
nw_location_t nw_location_of_node(const char *job, int lowest_rank);

/* Whether the ranks, or some that are bound alike, outnumber the CPUs that they may use. */
bool nw_bindings_are_crowded(nw_bindings_t bindings);

/* The bytes of L3 for one of the ranks, while all of them run; 0 if it has no L3. */
size_t nw_bindings_cache_share(nw_bindings_t bindings, const nw_binding_t *own);

/* Whether two ranks probably share no cache. */
bool nw_bindings_are_far(const nw_binding_t *a, const nw_binding_t *b);

#endif
