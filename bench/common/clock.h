/* The one clock that all benchmarks read, so that no MPI is timed by its own. */
#ifndef NW_BENCH_CLOCK_H
#define NW_BENCH_CLOCK_H

#include <time.h>

static inline double clock_read_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static inline double clock_now_ns(void)
{
    return clock_read_ns(CLOCK_MONOTONIC);
}

#endif
