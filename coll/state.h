/* The engine's state for collectives. It needs the engine's lock, unless a field is atomic. */
#ifndef NW_COLL_STATE_H
#define NW_COLL_STATE_H

#include "job/engine.h"

typedef struct nw_coll {
    nw_list_t waits; /* see coll/group.h */
    _Atomic(size_t) wait_count;
    uint64_t ticks;
    struct nw_operation *spare_operations;
    size_t spare_count;
} nw_coll_t;

NW_INLINE nw_coll_t *nw_coll(void)
{
    return nw_engine.coll;
}

#endif
