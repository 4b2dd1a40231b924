/* Monotonic time, in nanoseconds. */
#ifndef NW_BASE_CLOCK_H
#define NW_BASE_CLOCK_H

#include <stdatomic.h>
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

/* In nanoseconds. A hit in a shared cache takes half of this; memory or another die, twice this. */
enum {
    NW_SLOW_FETCH = 65
};

/* The time's top bit is zero, but the data dependency orders the load after the clock read. */
static inline uint32_t nw_timed_load(const _Atomic(uint32_t) *word, uint64_t *time)
{
    const uint64_t start = nw_clock_now();
    const uint32_t value = atomic_load_explicit(word + (start >> 63), memory_order_relaxed);
    *time = nw_clock_now() - start;
    return value;
}

static inline struct timespec nw_clock_timespec(uint64_t time)
{
    return (struct timespec){(time_t)(time / NW_SECOND), (long)(time % NW_SECOND)};
}

#endif
