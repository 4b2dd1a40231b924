/* `nearwire bench`: the latency, rate and bandwidth of this node, beside the hardware's floor. */
#ifndef NW_BENCH_BENCH_H
#define NW_BENCH_BENCH_H

/* Takes the arguments from "bench" on, and returns the exit status. Outside a launcher it starts
 * its ranks with the running program's own `run` and `bench` subcommands. */
int nw_bench_main(int argc, char **argv);

#endif
