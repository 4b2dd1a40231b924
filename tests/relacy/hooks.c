#include "tests/relacy/hooks.h"

#include "tests/relacy/checker.h"

#include <limits.h>
#include <linux/futex.h>
#include <linux/membarrier.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/syscall.h>

/* The compiler calls these by the names of ThreadSanitizer's own, which is not linked. */
#define HOOK(name, parameters, body)                      \
    void hook_##name parameters __asm__("__tsan_" #name); \
    void hook_##name parameters                           \
    {                                                     \
        body;                                             \
    }
#define ACCESS_HOOKS(size)                                                        \
    HOOK(read##size, (const void *address), checker_access(address, size, false)) \
    HOOK(write##size, (const void *address), checker_access(address, size, true))

ACCESS_HOOKS(1)
ACCESS_HOOKS(2)
ACCESS_HOOKS(4)
ACCESS_HOOKS(8)
ACCESS_HOOKS(16)
HOOK(read_range, (const void *address, size_t size), checker_access(address, size, false))
HOOK(write_range, (const void *address, size_t size), checker_access(address, size, true))
HOOK(init, (void), )
HOOK(func_entry, (const void *caller), (void)caller)
HOOK(func_exit, (void), )

void *checked_memcpy(void *to, const void *from, size_t size)
{
    checker_access(from, size, false);
    checker_access(to, size, true);
    return memcpy(to, from, size);
}

void *checked_memset(void *to, int byte, size_t size)
{
    checker_access(to, size, true);
    return memset(to, byte, size);
}

/* A wait never ends early, so a lost wake-up is a deadlock. */
static void futex(va_list arguments)
{
    const site_t *site = SITE(OPERATION_ADD, memory_order_relaxed, 0);
    const uint32_t *word = va_arg(arguments, const uint32_t *);
    const int command = va_arg(arguments, int);
    const uint32_t value = va_arg(arguments, uint32_t);
    const void *timeout = va_arg(arguments, const void *);
    CHECK(!timeout);
    if (command == FUTEX_WAIT) {
        checker_futex_wait(site, word, value);
        return;
    }
    CHECK(command == FUTEX_WAKE_OP && value == INT_MAX);
    CHECK(va_arg(arguments, const uint32_t *) == word);
    CHECK(va_arg(arguments, int) == FUTEX_OP(FUTEX_OP_ADD, 1, FUTEX_OP_CMP_EQ, 0));
    checker_atomic(site, word, sizeof *word, 1);
    checker_futex_wake_all(site, word);
}

static void membarrier(int command)
{
    if (command == MEMBARRIER_CMD_PRIVATE_EXPEDITED)
        checker_fence(SITE(OPERATION_MEMBARRIER, memory_order_seq_cst, 0));
}

bool does_time_deliver_stores;

/* Any grace period is over by the next look at the clock. */
int modelled_clock_gettime(clockid_t clock, struct timespec *now)
{
    static time_t seconds;
    (void)clock;
    if (does_time_deliver_stores)
        checker_fence(SITE(OPERATION_MEMBARRIER, memory_order_seq_cst, 0));
    *now = (struct timespec){.tv_sec = ++seconds};
    return 0;
}

long modelled_syscall(long number, ...)
{
    CHECK(number == SYS_futex || number == SYS_membarrier);
    va_list arguments;
    va_start(arguments, number);
    if (number == SYS_futex)
        futex(arguments);
    else
        membarrier(va_arg(arguments, int));
    va_end(arguments);
    return 0;
}
