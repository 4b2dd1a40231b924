/* Counts for the straight path of coll/slots.c, which has no schedule to walk. */
#ifndef NW_BENCH_COUNT_STRAIGHT_H
#define NW_BENCH_COUNT_STRAIGHT_H

#include "bench/count/machine.h"

typedef struct straight_counts {
    size_t chain;
    size_t pollers; /* the most on one line */
} straight_counts_t;

/* The machine has one node. */
straight_counts_t count_straight_path(const machine_t *machine);

#endif
