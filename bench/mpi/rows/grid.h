/* The grid: a row for every collective, blocking and not, at every size. */
#ifndef NW_BENCH_GRID_H
#define NW_BENCH_GRID_H

#include "bench/mpi/rows/rows.h"

/* NULL if the grid has no such row. The next call overwrites the result. */
const row_t *grid_find(const char *name);

/* Prints the names of the rows that are small enough for that many ranks. */
void grid_list(int ranks);

#endif
