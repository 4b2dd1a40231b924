/* Plays all ranks' schedules against each other, and counts. Every send waits for its receive.
 *
 * If the calls have buffers, their bytes move too, at the worst moment that a transport could pick:
 * a message spoils its room once it is matched and fills it only at the wait, and what is being
 * sent must stay as it is until one of the two ranks has waited for it. */
#ifndef NW_BENCH_COUNT_WALK_H
#define NW_BENCH_COUNT_WALK_H

#include "bench/count/calls.h"
#include "bench/count/machine.h"

/* A run of NW_STEP_SHARE is one copy, for all readers on its node. */
typedef struct counts {
    const char *failure; /* NULL, or such as "deadlock" */
    size_t chain;        /* the most hand-overs that follow from each other */
    size_t serial;       /* the most bytes that are moved one after another */
    size_t touched;      /* the most bytes that one rank sends, receives, copies or reduces */
    size_t rounds;       /* the most of one rank */
    size_t lines;        /* read from other ranks, with one for each message's header */
    size_t entering[TIER_CORE]; /* the bytes that enter any node, package, NUMA node or L3 */
} counts_t;

counts_t walk(const machine_t *machine, const call_t *calls);

/* The same from sizes alone. */
counts_t count_call(const machine_t *machine, const call_spec_t *spec);

#endif
