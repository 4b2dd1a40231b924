/* Puts and gets. */
#ifndef NW_RMA_ACCESS_COPY_H
#define NW_RMA_ACCESS_COPY_H

#include "base/copy.h"
#include "rma/access/access.h"
#include "rma/access/mapped.h"
#include "rma/access/path.h"

/* On any path, but not in a burst. Sets *is_pending if it has gone by command. */
nw_result_t nw_region_copy_alone(nw_region_t *region, int rank, nw_win_range_t range,
                                 const nw_access_t *access, bool *is_pending);

/* On any path. */
nw_result_t nw_region_copy(nw_region_t *region, int rank, size_t offset, char *data, size_t size,
                           bool is_put);

NW_INLINE void nw_put_mapped(nw_region_t *region, int rank, char *place, const void *data,
                             size_t size)
{
    if (NW_LIKELY(size < NW_LONG_MAPPED_ACCESS))
        nw_store(place, data, size);
    else
        nw_mapped_put(region, &region->members[rank], place, data, size);
    if (NW_UNLIKELY(region->wakes_target))
        nw_member_wake(&region->members[rank]);
}

NW_INLINE nw_result_t nw_region_put(nw_region_t *region, int rank, size_t offset, const void *data,
                                    size_t size)
{
    char *place = nw_path_mapped(region, rank, offset, size);
    if (NW_UNLIKELY(!place || !data))
        return nw_region_copy(region, rank, offset, nw_without_const(data), size, true);
    nw_count_one_sided();
    nw_put_mapped(region, rank, place, data, size);
    return NW_OK;
}

NW_INLINE nw_result_t nw_region_get(nw_region_t *region, int rank, size_t offset, void *data,
                                    size_t size)
{
    const char *place = nw_path_mapped(region, rank, offset, size);
    if (NW_UNLIKELY(!place || !data))
        return nw_region_copy(region, rank, offset, data, size, false);
    nw_count_one_sided();
    if (NW_LIKELY(size < NW_LONG_MAPPED_ACCESS))
        nw_store(data, place, size);
    else
        nw_mapped_get(region, &region->members[rank], offset, data, size);
    return NW_OK;
}

#endif
