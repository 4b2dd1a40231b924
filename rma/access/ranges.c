#include "rma/access/ranges.h"

#include "rma/access/copy.h"
#include "rma/access/update.h"
#include "rma/completion/offer.h"

/* As many of the first ranges as one offer holds, and at least one. */
static nw_offer_t first_batch(const nw_win_range_t *ranges, size_t count,
                              const nw_ranges_access_t *access)
{
    nw_offer_t batch = {.ranges = ranges,
                        .count = 1,
                        .size = ranges->size,
                        .update = access->update,
                        .operand = access->operand,
                        .result = access->result};
    while (batch.count < nw_min_size(count, NW_MOST_OFFERED_RANGES) &&
           batch.size <= NW_LARGEST_OFFER &&
           ranges[batch.count].size <= NW_LARGEST_OFFER - batch.size)
        batch.size += ranges[batch.count++].size;
    return batch;
}

static void advance(nw_ranges_access_t *access, size_t size)
{
    if (access->update.action != NW_ACTION_KEEP)
        access->operand += size;
    if (access->result)
        access->result += size;
}

static nw_result_t access_one(nw_region_t *region, int rank, nw_win_range_t range,
                              const nw_ranges_access_t *access)
{
    if (!access->is_copy)
        return nw_region_update(region, rank, range.offset, range.size, access->update,
                                access->operand, access->result);
    return access->update.action == NW_ACTION_KEEP
               ? nw_region_get(region, rank, range.offset, access->result, range.size)
               : nw_region_put(region, rank, range.offset, access->operand, range.size);
}

nw_result_t nw_region_access_ranges(nw_region_t *region, int rank, const nw_win_range_t *ranges,
                                    size_t count, nw_ranges_access_t access)
{
    const bool is_private = region->kind >= NW_WIN_OWN && rank != region->rank;
    nw_result_t result = NW_OK;
    for (size_t done = 0; done < count && result == NW_OK;) {
        const nw_offer_t batch = first_batch(&ranges[done], count - done, &access);
        done += batch.count;
        if (is_private && batch.count > 1 &&
            nw_offer_make(region, &region->members[rank], &batch)) {
            nw_count_one_sided();
            advance(&access, batch.size);
            continue;
        }
        for (size_t i = 0; i < batch.count && result == NW_OK; i++) {
            result = access_one(region, rank, batch.ranges[i], &access);
            advance(&access, batch.ranges[i].size);
        }
    }
    return result;
}
