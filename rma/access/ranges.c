#include "rma/access/ranges.h"

#include "rma/access/burst.h"
#include "rma/access/copy.h"
#include "rma/access/offer.h"
#include "rma/access/update.h"
#include "rma/completion/origin.h"

enum {
    /* After this many, the target gets another chance. */
    RANGES_IN_A_BATCH = 4 * NW_MOST_OFFERED_RANGES,
    /* More take longer than an offer of all their ranges. */
    MOST_COMMANDS = 32,
};

/* What is left of an access. */
typedef struct list {
    nw_region_t *region;
    nw_member_t *target;
    nw_access_t access;
    bool is_awaited; /* so it keeps out of bursts */
    bool is_pending; /* if so, whether some of it has gone by command all the same */
} list_t;

static nw_result_t access_one(list_t *list, nw_win_range_t range)
{
    nw_region_t *const region = list->region;
    const int rank = list->target->rank;
    const nw_access_t *const access = &list->access;
    if (list->is_awaited)
        return nw_region_copy_alone(region, rank, range, access, &list->is_pending);
    if (!access->is_copy)
        return nw_region_update(region, rank, range.offset, range.size, access->update,
                                access->operand, access->result);
    return access->update.action == NW_ACTION_KEEP
               ? nw_region_get(region, rank, range.offset, access->result, range.size)
               : nw_region_put(region, rank, range.offset, access->operand, range.size);
}

static size_t offer(const list_t *list, const nw_win_range_t *ranges, size_t count)
{
    nw_region_t *const region = list->region;
    if (region->kind < NW_WIN_OWN || list->target->rank == region->rank || count == 1)
        return 0;
    nw_burst_settle(region, list->target);
    return nw_offer_access(region, list->target, ranges, count, &list->access);
}

static nw_result_t access_batch(list_t *list, const nw_win_range_t *ranges, size_t count)
{
    const nw_burst_plan_t plan = !list->is_awaited && nw_joins_burst(list->region, list->target, 0)
                                     ? nw_burst_plan(list->region, list->target, ranges, count)
                                     : (nw_burst_plan_t){0};
    size_t done = plan.size == 0 || plan.commands > MOST_COMMANDS ? offer(list, ranges, count) : 0;
    if (done == 0 && plan.size > 0) {
        const nw_access_t access = list->access;
        nw_access_advance(&list->access, plan.size);
        nw_count_one_sided();
        return nw_burst_send(list->region, list->target, ranges, count, access);
    }
    nw_result_t result = NW_OK;
    if (done > 0)
        nw_count_one_sided();
    nw_access_advance(&list->access, done);
    for (size_t i = 0; i < count && result == NW_OK; i++) {
        const size_t skipped = nw_min_size(done, ranges[i].size);
        const nw_win_range_t rest = {ranges[i].offset + skipped, ranges[i].size - skipped};
        done -= skipped;
        if (rest.size == 0)
            continue;
        result = access_one(list, rest);
        nw_access_advance(&list->access, rest.size);
    }
    return result;
}

static nw_result_t access_all(list_t *list, const nw_win_range_t *ranges, size_t count)
{
    nw_result_t result = NW_OK;
    for (size_t done = 0; done < count && result == NW_OK; done += RANGES_IN_A_BATCH)
        result = access_batch(list, &ranges[done], nw_min_size(count - done, RANGES_IN_A_BATCH));
    return result;
}

nw_result_t nw_region_access_ranges(nw_region_t *region, int rank, const nw_win_range_t *ranges,
                                    size_t count, nw_access_t access)
{
    return access_all(&(list_t){region, &region->members[rank], .access = access}, ranges, count);
}

nw_result_t nw_region_get_ranges_now(nw_region_t *region, int rank, const nw_win_range_t *ranges,
                                     size_t count, void *data)
{
    list_t list = {region, &region->members[rank], nw_access_of_get(data), .is_awaited = true};
    const nw_result_t result = access_all(&list, ranges, count);
    const nw_result_t awaited =
        list.is_pending ? nw_origin_complete(region, rank, rank + 1, true) : NW_OK;
    return result != NW_OK ? result : awaited;
}
