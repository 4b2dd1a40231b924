#ifndef NW_BENCH_HEAT_MAP_H
#define NW_BENCH_HEAT_MAP_H

#include "bench/node/report.h"

/* In colour on a terminal, unless NO_COLOR is set; otherwise as plain numbers. */
void print_heat_map(const matrix_t *matrix);

#endif
