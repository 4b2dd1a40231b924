#ifndef NW_BENCH_QUANTILE_H
#define NW_BENCH_QUANTILE_H

#include <stddef.h>

void quantile_sort(double *values, size_t count);

/* The least value that `fraction` of at least one sorted value do not exceed. */
double quantile_of(const double *sorted, size_t count, double fraction);

#endif
