/* The floor between each two CPUs. */
#ifndef NW_BENCH_CORES_H
#define NW_BENCH_CORES_H

#include "bench/node/report.h"

/* Takes at most `most_cpus` of the allowed CPUs, evenly spread. report_close frees the matrix. */
nw_result_t cores_measure(int most_cpus, matrix_t *matrix);

typedef struct heat_scale {
    double fastest;
    double slowest;
} heat_scale_t;

/* For a matrix of at least two CPUs. */
heat_scale_t cores_scale(const matrix_t *matrix);

/* Which of `shades` shades a time gets, from 0 for the fastest. */
size_t cores_shade(heat_scale_t scale, double ns, size_t shades);

#endif
