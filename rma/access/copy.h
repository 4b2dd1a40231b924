/* Puts and gets. */
#ifndef NW_RMA_ACCESS_COPY_H
#define NW_RMA_ACCESS_COPY_H

#include "base/copy.h"
#include "rma/access/path.h"

/* Of mapped memory. A shorter one is over too soon to pay for a choice of instructions. */
enum {
    NW_SMALLEST_TUNED_PUT = 16 << 10,
    NW_SMALLEST_TUNED_GET = 1 << 20,
};

/* On any path. */
nw_result_t nw_region_copy(nw_region_t *region, int rank, size_t offset, char *data, size_t size,
                           bool is_put);

NW_INLINE nw_result_t nw_region_put(nw_region_t *region, int rank, size_t offset, const void *data,
                                    size_t size)
{
    char *place = nw_path_mapped(region, rank, offset, size);
    if (NW_UNLIKELY(!place || !data || size >= NW_SMALLEST_TUNED_PUT))
        return nw_region_copy(region, rank, offset, nw_without_const(data), size, true);
    nw_count_one_sided();
    nw_store(place, data, size);
    if (NW_UNLIKELY(region->wakes_target))
        nw_member_wake(&region->members[rank]);
    return NW_OK;
}

NW_INLINE nw_result_t nw_region_get(nw_region_t *region, int rank, size_t offset, void *data,
                                    size_t size)
{
    const char *place = nw_path_mapped(region, rank, offset, size);
    if (NW_UNLIKELY(!place || !data || size >= NW_SMALLEST_TUNED_GET))
        return nw_region_copy(region, rank, offset, data, size, false);
    nw_count_one_sided();
    nw_store(data, place, size);
    return NW_OK;
}

#endif
