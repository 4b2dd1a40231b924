/* `nearwire bench`: the latency, rate and bandwidth of this node, beside the hardware's floor. */
#ifndef NW_BENCH_RUN_H
#define NW_BENCH_RUN_H

#include "bench/node/options.h"

/* Measures and prints. Outside a launcher it starts its ranks with the running program's own `run`
 * and `bench` subcommands. */
nw_result_t bench_run(const options_t *options);

#endif
