#include "base/fence.h"

#include "base/clock.h"

#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool is_enabled;

static bool membarrier(int command)
{
    return syscall(SYS_membarrier, command, 0, 0) == 0;
}

bool nw_fence_enable(void)
{
    is_enabled = membarrier(MEMBARRIER_CMD_REGISTER_GLOBAL_EXPEDITED) &&
                 membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED);
    return is_enabled;
}

static void fence_others(int command)
{
    atomic_thread_fence(memory_order_seq_cst);
    if (!is_enabled || membarrier(command))
        return;
    /* A seccomp filter now denies membarrier. Sleep until every store buffer has drained. */
    struct timespec rest = nw_clock_timespec(NW_MILLISECOND);
    while (nanosleep(&rest, &rest) != 0)
        continue;
}

void nw_fence_heavy(void)
{
    fence_others(MEMBARRIER_CMD_GLOBAL_EXPEDITED);
}

void nw_fence_heavy_private(void)
{
    fence_others(MEMBARRIER_CMD_PRIVATE_EXPEDITED);
}
