/* Who shares which of the node's CPUs, as far as its ranks can tell each other. */
#ifndef NW_BASE_CROWD_H
#define NW_BASE_CROWD_H

#include "base/compiler.h"

#include <stdalign.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    NW_CPU_RECORDS = 256 /* any further CPUs share them */
};

typedef struct nw_yielder {
    alignas(uint64_t) int32_t cpu;
    uint32_t local_rank;
} nw_yielder_t;

typedef struct nw_cpu_record {
    alignas(NW_CACHE_LINE) _Atomic(nw_yielder_t) last_yielder;
    /* These are kept only on a node with more ranks than CPUs. */
    atomic_uint yields;
    atomic_int ranks; /* that were last seen here, and are not asleep */
} nw_cpu_record_t;

typedef struct nw_crowd {
    /* On a node with more ranks than CPUs, those that are bound like this one, and its index among
     * them. Zero on any other node. */
    size_t ranks;
    size_t index;
    uint32_t local_rank;
    nw_cpu_record_t *cpus; /* in shared memory, or NULL */
} nw_crowd_t;

void nw_crowd_set(nw_crowd_t node);

/* Yields, and says whether another rank has called this on the same CPU meanwhile. */
bool nw_crowd_yield(void);

/* Ranks that outnumber their CPUs each have an even place, their home. This moves the thread there,
 * and leaves it unbound. */
void nw_crowd_go_home(void);

/* After a yield: counts the rank on its CPU, and takes it home if that evens out the work. The
 * kernel takes a tenth of a second and more to move a thread that keeps yielding. */
void nw_crowd_balance(uint64_t now);

/* Before a sleep. The next nw_crowd_balance counts the rank again. */
void nw_crowd_leave_cpu(void);

#endif
