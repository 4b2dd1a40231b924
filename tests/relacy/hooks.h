/* What checked code calls in place of the C library. */
#ifndef NW_TESTS_RELACY_HOOKS_H
#define NW_TESTS_RELACY_HOOKS_H

#include <stddef.h>

void *checked_memcpy(void *to, const void *from, size_t size);
void *checked_memset(void *to, int byte, size_t size);

/* Knows futex and membarrier, and fails the execution for any other. */
long modelled_syscall(long number, ...);

#endif
