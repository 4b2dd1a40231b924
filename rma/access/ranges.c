#include "rma/access/ranges.h"

#include "rma/access/copy.h"
#include "rma/access/offer.h"
#include "rma/access/update.h"

/* After this many, the target gets another chance. */
enum {
    RANGES_IN_A_BATCH = 4 * NW_MOST_OFFERED_RANGES
};

static nw_result_t access_one(nw_region_t *region, int rank, nw_win_range_t range,
                              const nw_access_t *access)
{
    if (!access->is_copy)
        return nw_region_update(region, rank, range.offset, range.size, access->update,
                                access->operand, access->result);
    return access->update.action == NW_ACTION_KEEP
               ? nw_region_get(region, rank, range.offset, access->result, range.size)
               : nw_region_put(region, rank, range.offset, access->operand, range.size);
}

static nw_result_t access_batch(nw_region_t *region, int rank, const nw_win_range_t *ranges,
                                size_t count, nw_access_t *access)
{
    const bool is_private = region->kind >= NW_WIN_OWN && rank != region->rank;
    size_t done = is_private && count > 1
                      ? nw_offer_access(region, &region->members[rank], ranges, count, access)
                      : 0;
    if (done > 0)
        nw_count_one_sided();
    nw_access_advance(access, done);
    nw_result_t result = NW_OK;
    for (size_t i = 0; i < count && result == NW_OK; i++) {
        const size_t skipped = nw_min_size(done, ranges[i].size);
        const nw_win_range_t rest = {ranges[i].offset + skipped, ranges[i].size - skipped};
        done -= skipped;
        if (rest.size == 0)
            continue;
        result = access_one(region, rank, rest, access);
        nw_access_advance(access, rest.size);
    }
    return result;
}

nw_result_t nw_region_access_ranges(nw_region_t *region, int rank, const nw_win_range_t *ranges,
                                    size_t count, nw_access_t access)
{
    nw_result_t result = NW_OK;
    for (size_t done = 0; done < count && result == NW_OK; done += RANGES_IN_A_BATCH)
        result = access_batch(region, rank, &ranges[done],
                              nw_min_size(count - done, RANGES_IN_A_BATCH), &access);
    return result;
}
