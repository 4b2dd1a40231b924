/* A dissemination barrier: in round k each member signals the one 2^k after it. One that misses a
 * signal passes the failure along, so that nobody waits for it and all hear of it. */
#ifndef NW_RMA_SYNC_BARRIER_H
#define NW_RMA_SYNC_BARRIER_H

#include "rma/region/region.h"

/* Collective. Returns once all members' accesses are complete. `call` labels the wait. */
nw_result_t nw_region_barrier(nw_region_t *region, const char *call);

#endif
