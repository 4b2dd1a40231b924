/* The memory behind a region: one segment for each node, or failing that private pages. */
#ifndef NW_RMA_REGION_MEMORY_H
#define NW_RMA_REGION_MEMORY_H

#include "rma/region/region.h"
#include "rma/team.h"

/* Collective over the local members, whose sizes must be known. Sets their `control` and `data`. */
nw_result_t nw_region_map(nw_region_t *region, nw_local_team_t *local);
void nw_region_unmap(nw_region_t *region);

/* For a region that grows: gives memory to a range of this rank's part. */
nw_result_t nw_region_reserve(const nw_region_t *region, size_t offset, size_t size);

#endif
