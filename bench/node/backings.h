#ifndef NW_BENCH_BACKINGS_H
#define NW_BENCH_BACKINGS_H

#include "bench/node/report.h"

/* Runs a short job on each backing that NEARWIRE_SHMEM allows, and leaves that variable changed.
 * A backing that this host cannot use is a finding, not a failure. */
nw_result_t backings_measure(const options_t *options, report_t *report);

#endif
