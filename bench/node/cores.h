/* The floor between each two CPUs. */
#ifndef NW_BENCH_CORES_H
#define NW_BENCH_CORES_H

#include "bench/node/report.h"

/* Takes at most `most_cpus` of the allowed CPUs, evenly spread. report_close frees the matrix. */
nw_result_t cores_measure(int most_cpus, matrix_t *matrix);

#endif
