#include "bench/node/heat_scale.h"

#include "base/compiler.h"

#include <math.h>

/* The shades span at least this ratio, so that noise on a uniform node does not look like news. */
#define NARROWEST_SCALE 3

heat_scale_t heat_scale_of(const matrix_t *matrix)
{
    heat_scale_t scale = {INFINITY, 0};
    for (size_t i = 0; i < matrix->count * matrix->count; i++) {
        scale.fastest = fmin(scale.fastest, matrix->ns[i]);
        scale.slowest = fmax(scale.slowest, matrix->ns[i]);
    }
    scale.slowest = fmax(scale.slowest, scale.fastest * NARROWEST_SCALE);
    return scale;
}

size_t heat_scale_shade(heat_scale_t scale, double ns, size_t shades)
{
    const double heat = log(ns / scale.fastest) / log(scale.slowest / scale.fastest);
    return nw_min_size((size_t)(heat * (double)shades), shades - 1);
}
