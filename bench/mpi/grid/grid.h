/* The grid: rows named grid-SERIES-SIZE, for every kind of call, shape of data and size. */
#ifndef NW_BENCH_GRID_H
#define NW_BENCH_GRID_H

#include "bench/mpi/rows/rows.h"

/* Takes any size, listed or not. NULL if there is no such row. A call overwrites the last result.
 */
const row_t *grid_find(const char *name);

/* Prints the names of the rows that suit that many ranks, at the usual sizes. */
void grid_list(int ranks);

#endif
