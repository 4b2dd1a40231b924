#include "base/fence.h"

#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool membarrier(int command)
{
    return syscall(SYS_membarrier, command, 0, 0) == 0;
}

bool nw_fence_is_available(void)
{
    const long commands = syscall(SYS_membarrier, MEMBARRIER_CMD_QUERY, 0, 0);
    return commands > 0 && (commands & MEMBARRIER_CMD_PRIVATE_EXPEDITED);
}

/* The kernel keeps the registration for all threads, and across a fork. The flag guards no data. */
void nw_fence_prepare(void)
{
    static atomic_bool is_registered;
    if (atomic_load_explicit(&is_registered, memory_order_relaxed))
        return;
    membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED);
    atomic_store_explicit(&is_registered, true, memory_order_relaxed);
}

void nw_fence_heavy_private(void)
{
    nw_fence_prepare();
    if (membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED))
        return;
    /* A seccomp filter now denies membarrier. Sleep until every store buffer has drained. */
    struct timespec rest = nw_clock_timespec(NW_MILLISECOND);
    while (nanosleep(&rest, &rest) != 0)
        continue;
}
