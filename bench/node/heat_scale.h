/* The shades of the matrix, the same on a terminal and in the chart. */
#ifndef NW_BENCH_HEAT_SCALE_H
#define NW_BENCH_HEAT_SCALE_H

#include "bench/node/report.h"

typedef struct heat_scale {
    double fastest;
    double slowest;
} heat_scale_t;

/* For a matrix of at least two CPUs. */
heat_scale_t heat_scale_of(const matrix_t *matrix);

/* Which of `shades` shades a time gets, from 0 for the fastest. */
size_t heat_scale_shade(heat_scale_t scale, double ns, size_t shades);

#endif
