/* Accesses to a list of ranges, whose data is packed. */
#ifndef NW_RMA_ACCESS_RANGES_H
#define NW_RMA_ACCESS_RANGES_H

#include "rma/access/access.h"
#include "rma/region/region.h"

nw_result_t nw_region_access_ranges(nw_region_t *region, int rank, const nw_win_range_t *ranges,
                                    size_t count, nw_access_t access);

/* A get that is complete when it returns. */
nw_result_t nw_region_get_ranges_now(nw_region_t *region, int rank, const nw_win_range_t *ranges,
                                     size_t count, void *data);

#endif
