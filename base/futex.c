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

void nw_futex_add_and_wake(_Atomic(uint32_t) *word)
{
    syscall(SYS_futex, word, FUTEX_WAKE_OP, INT_MAX, 0UL, word,
            FUTEX_OP(FUTEX_OP_ADD, 1, FUTEX_OP_CMP_EQ, 0));
}
