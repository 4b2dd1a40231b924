/* An asymmetric pair of fences. Together they order like two seq_cst fences, but the light one
 * costs nothing: the heavy one makes the kernel run a fence on the other side's CPU. */
#ifndef NW_BASE_FENCE_H
#define NW_BASE_FENCE_H

#include "base/compiler.h"

#include <stdatomic.h>
#include <stdbool.h>

/* Says whether this process can take either side. Unless both sides can, they need full fences. */
bool nw_fence_enable(void);

NW_INLINE void nw_fence_light(void)
{
    atomic_signal_fence(memory_order_seq_cst);
}

/* Against light fences in any process, or only in this one. Each is also a full fence. */
void nw_fence_heavy(void);
void nw_fence_heavy_private(void);

#endif
