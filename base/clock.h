/* Monotonic time, in nanoseconds. */
#ifndef NW_BASE_CLOCK_H
#define NW_BASE_CLOCK_H

#include <stdint.h>
#include <time.h>

#define NW_MICROSECOND UINT64_C(1000)
#define NW_MILLISECOND UINT64_C(1000000)
#define NW_SECOND UINT64_C(1000000000)
#define NW_FOREVER UINT64_MAX

static inline uint64_t nw_clock_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * NW_SECOND + (uint64_t)now.tv_nsec;
}

static inline struct timespec nw_clock_timespec(uint64_t time)
{
    return (struct timespec){(time_t)(time / NW_SECOND), (long)(time % NW_SECOND)};
}

#endif
