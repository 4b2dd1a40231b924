#include "bench/common/quantile.h"

#include <stdlib.h>

static int ascending(const void *left, const void *right)
{
    const double a = *(const double *)left;
    const double b = *(const double *)right;
    return (a > b) - (a < b);
}

void quantile_sort(double *values, size_t count)
{
    qsort(values, count, sizeof *values, ascending);
}

double quantile_of(const double *sorted, size_t count, double fraction)
{
    const double place = fraction * (double)count;
    const size_t below = (size_t)place;
    return sorted[below > 0 && (double)below == place ? below - 1 : below];
}
