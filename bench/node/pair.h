/* The measurements between ranks 0 and 1. Rank 0 leads: it keeps the time and sets the counts. */
#ifndef NW_BENCH_PAIR_H
#define NW_BENCH_PAIR_H

#include "bench/common/floor.h"
#include "bench/node/report.h"

typedef struct pair {
    int rank;
    nw_segment_t *segment; /* holds the floor's ring */
    floor_end_t floor;
    unsigned char *out;
    unsigned char *in;
    double *stamps; /* when each ping left */
} pair_t;

/* Both ranks call each of these. Close the pair even if opening it failed. */
nw_result_t pair_open(pair_t *pair, size_t largest_size);
void pair_close(pair_t *pair);

/* Fills in the times of a point whose test and size are set. They mean something on rank 0. */
nw_result_t pair_measure(pair_t *pair, int milliseconds, point_t *point);

#endif
