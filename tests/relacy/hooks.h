/* What checked code calls in place of the C library. */
#ifndef NW_TESTS_RELACY_HOOKS_H
#define NW_TESTS_RELACY_HOOKS_H

#include <stdbool.h>
#include <stddef.h>
#include <time.h>

void *checked_memcpy(void *to, const void *from, size_t size);
void *checked_memset(void *to, int byte, size_t size);

/* Knows futex and membarrier, and fails the execution for any other. */
long modelled_syscall(long number, ...);

/* Whether a store arrives within NW_STORE_GRACE, as on real CPUs, or only as C11 promises. */
extern bool does_time_deliver_stores;
int modelled_clock_gettime(clockid_t clock, struct timespec *now);

#endif
