/* The node's CPUs, caches and memory. CPUs go by the kernel's numbers. "Allowed" means in the
 * calling thread's affinity mask at the time of the call. Any thread may call anything. */
#ifndef NW_BASE_TOPOLOGY_H
#define NW_BASE_TOPOLOGY_H

#include "base/location.h"

#include <nearwire/result.h>

#include <sched.h>
#include <stdbool.h>
#include <stddef.h>

typedef struct nw_topology_summary {
    char model[128];
    int packages;
    int numa_nodes;
    int cores;
    int threads;
    size_t l1_size; /* bytes in one data cache of each level; 0 if there is none */
    size_t l2_size;
    size_t l3_size;
} nw_topology_summary_t;

/* These take a launcher's topology, unless there is one already. Else first use discovers it. */
bool nw_topology_adopt_shared(const char *path, uintptr_t address, size_t size);
void nw_topology_adopt_xml(const char *xml);

/* Gives XML for other processes to adopt, which the caller frees. NULL after a failure, or if there
 * was a topology already. */
char *nw_topology_discover_for_others(void);

nw_affinity_t nw_topology_own_affinity(void);

/* The binding of a rank of that node that may use these CPUs. */
nw_binding_t nw_topology_locate(nw_location_t node, const nw_affinity_t *affinity);

/* Asks that pages of the range not yet touched come from the caller's NUMA node. Only a hint. */
void nw_topology_bind_memory(void *start, size_t size);

/* Gives the CPUs for sched_setaffinity in rank `rank` of `ranks`: an allowed core of its own, or
 * else a hardware thread. False if there are too few, and the ranks are better left unbound. */
bool nw_topology_place_rank(int rank, int ranks, cpu_set_t *cpus);

/* The number of allowed CPUs, or the cgroups' quota if that is lower. */
int nw_topology_available_cpus(void);

/* Lists allowed CPUs in rising order, at most `capacity`, and returns how many it listed. */
int nw_topology_allowed_cpus(int *cpus, int capacity);

/* The even place for one of `count` threads like this one, or -1 unless they outnumber its CPUs. */
int nw_topology_even_cpu(size_t index, size_t count);

/* Moves this thread, which stays free to leave. Fails if it may not run there. */
bool nw_topology_move_to(int cpu);

/* Whether this many bytes would fill this rank's share of the last level of cache. */
bool nw_topology_fills_cache(size_t size);
void nw_topology_set_cache_share(size_t size); /* 0 for all of it */

nw_result_t nw_topology_summarize(nw_topology_summary_t *summary);

#endif
