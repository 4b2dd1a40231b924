/* An asymmetric pair of fences. Together they order like two seq_cst fences, but the light one
 * costs nothing: the heavy one makes the kernel run a fence on the other side's CPU. */
#ifndef NW_BASE_FENCE_H
#define NW_BASE_FENCE_H

#include "base/clock.h"
#include "base/compiler.h"

#include <stdatomic.h>
#include <stdbool.h>

/* No CPU holds a store back for this long. Between processes, waiting so long stands in for the
 * heavy fence, which would interrupt every running rank of the node. */
#define NW_STORE_GRACE (100 * NW_MICROSECOND)

/* Says whether this process has the heavy fence. If not, both sides need full fences. */
bool nw_fence_is_available(void);

/* Optional. The first heavy fence waits some 10 ms for the kernel, unless this has done so. */
void nw_fence_prepare(void);

NW_INLINE void nw_fence_light(void)
{
    atomic_signal_fence(memory_order_seq_cst);
}

/* Against light fences in this process. Only if it is available. */
void nw_fence_heavy_private(void);

#endif
