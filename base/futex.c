#include "base/futex.h"

#include "base/clock.h"

#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

void nw_futex_wait(_Atomic(uint32_t) *word, uint32_t expected, uint64_t timeout)
{
    const struct timespec limit = nw_clock_timespec(timeout);
    syscall(SYS_futex, word, FUTEX_WAIT, expected, timeout == NW_FOREVER ? NULL : &limit);
}

void nw_futex_wake_all(_Atomic(uint32_t) *word)
{
    syscall(SYS_futex, word, FUTEX_WAKE, INT_MAX);
}
