/* Accesses to a list of ranges, whose data is packed. */
#ifndef NW_RMA_ACCESS_RANGES_H
#define NW_RMA_ACCESS_RANGES_H

#include "rma/completion/command.h"
#include "rma/region/region.h"

typedef struct nw_ranges_access {
    nw_update_t update;
    bool is_copy; /* a put or a get, which need not be atomic */
    const char *operand;
    char *result;
} nw_ranges_access_t;

nw_result_t nw_region_access_ranges(nw_region_t *region, int rank, const nw_win_range_t *ranges,
                                    size_t count, nw_ranges_access_t access);

#endif
