/* Curves against message size, on logarithmic axes, in one SVG panel. */
#ifndef NW_BENCH_PLOT_H
#define NW_BENCH_PLOT_H

#include "bench/node/report.h"

typedef struct curve {
    const char *name; /* for the legend; may be NULL */
    const char *colour;
    double (*value)(const point_t *point); /* a point is left out unless this is above zero */
} curve_t;

void plot_curves(FILE *file, const sweep_t *sweep, const curve_t *curves, size_t curve_count);

#endif
