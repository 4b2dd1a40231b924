/* The memory attached to a dynamic region. */
#ifndef NW_RMA_REGION_ATTACHED_H
#define NW_RMA_REGION_ATTACHED_H

#include "rma/region/region.h"

nw_result_t nw_attached_add(nw_region_t *region, void *base, size_t size);
nw_result_t nw_attached_remove(nw_region_t *region, const void *base);

/* Needs the engine's lock. NULL unless all of the range is attached to this rank's part. */
char *nw_attached_find(const nw_region_t *region, uint64_t address, size_t size);

/* Whether a local member has attached all of the range. False also if that cannot be seen now. */
bool nw_attached_is_known(nw_member_t *member, uint64_t address, size_t size);

#endif
