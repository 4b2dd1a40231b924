/* What C11 lacks: hints to the compiler and the CPU, and a few helpers that every layer needs. */
#ifndef NW_BASE_COMPILER_H
#define NW_BASE_COMPILER_H

#include <stddef.h>

#define NW_CACHE_LINE 64

#define NW_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define NW_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define NW_INLINE static inline __attribute__((always_inline))
/* Keeps a slow path out of its caller, whose fast path then needs few registers. */
#define NW_OUT_OF_LINE __attribute__((noinline))
#define NW_FLATTEN __attribute__((flatten)) /* inlines all else that it calls, across files too */
#define NW_COLD __attribute__((cold))
#define NW_PRINTF(format_index) __attribute__((format(printf, (format_index), (format_index) + 1)))

#define NW_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define NW_CONTAINER_OF(pointer, type, member) \
    ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

/* Between two polls of a line that another CPU is about to write. */
NW_INLINE void nw_cpu_pause(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

/* For a type or a call that takes a plain pointer, but will not write through this one. */
static inline void *nw_without_const(const void *pointer)
{
    union {
        const void *from;
        void *to;
    } cast;
    cast.from = pointer;
    return cast.to;
}

static inline size_t nw_min_size(size_t a, size_t b)
{
    return a < b ? a : b;
}

static inline size_t nw_max_size(size_t a, size_t b)
{
    return a > b ? a : b;
}

static inline size_t nw_round_up(size_t size, size_t unit)
{
    return (size + unit - 1) / unit * unit;
}

#endif
