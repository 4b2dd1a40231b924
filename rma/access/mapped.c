#include "rma/access/mapped.h"

#include "base/clock.h"
#include "base/copy.h"
#include "base/topology.h"
#include "rma/access/offer.h"

enum {
    SMALLEST_PAGE = 4 << 10
};

/* What the origin's time leaves out. After a streaming put, the target reads from memory what it
 * might have found in a cache. And to get its lines back from a distant cache takes it longer than
 * the origin has needed to fetch them. */
static const float surcharge_on_streaming = 1.5F;
static const float surcharge_on_taking_lines = 2.5F;

/* A string instruction that is good between caches sees to this itself. */
static bool should_bypass_cache(size_t size)
{
    return nw_copy_way_between_caches() != NW_COPY_BY_STRING && nw_topology_fills_cache(size);
}

NW_OUT_OF_LINE void nw_mapped_put(nw_member_t *target, void *place, const void *data, size_t size)
{
    if (nw_overlap(place, data, size)) {
        nw_store(place, data, size);
        return;
    }
    const nw_turn_t turn = nw_turn_take(&target->tuner, NW_WORK_PUT, size);
    const bool streams = should_bypass_cache(size) == (turn.arm == NW_ARM_USUAL);
    if (streams)
        nw_copy_by(NW_COPY_BY_STREAMING, place, data, size);
    else
        nw_store(place, data, size);
    nw_turn_end(turn, streams && !nw_topology_fills_cache(size) ? surcharge_on_streaming : 1);
}

NW_OUT_OF_LINE void nw_mapped_get(const nw_region_t *region, nw_member_t *target, size_t offset,
                                  void *data, size_t size)
{
    const char *const place = nw_member_place(target, offset);
    const nw_access_t get = nw_access_of_get(data);
    const nw_mapped_access_t access =
        nw_mapped_begin(region, target, (nw_win_range_t){offset, size}, &get);
    nw_store((char *)data + access.done, place + access.done, size - access.done);
    nw_mapped_end(access);
}

static bool may_offer(const nw_region_t *region, const nw_member_t *target, nw_win_range_t range,
                      const nw_access_t *access)
{
    const char *const place = nw_member_place(target, range.offset);
    return atomic_load_explicit(&region->has_active_targets, memory_order_relaxed) &&
           target->rank != region->rank && range.size >= NW_LONG_MAPPED_ACCESS &&
           !nw_overlap(place, access->operand, range.size) &&
           !nw_overlap(place, access->result, range.size);
}

/* For a range that this rank has read before: whether a distant target has written it since. The
 * first load is for the TLB, and the last for the clock's own time. */
static bool is_taken_back(const nw_member_t *target, nw_win_range_t range)
{
    const size_t middle = range.offset + range.size / 2;
    const size_t page = middle - (uintptr_t)nw_member_place(target, middle) % SMALLEST_PAGE;
    const _Atomic(uint32_t) *const word = (void *)nw_member_place(target, page);
    uint64_t miss = 0;
    uint64_t hit = 0;
    nw_timed_load(word + SMALLEST_PAGE / sizeof *word - 1, &miss);
    nw_timed_load(word, &miss);
    nw_timed_load(word, &hit);
    return miss > hit + NW_SLOW_FETCH;
}

static float surcharge_on_get(nw_member_t *target, nw_win_range_t range, bool is_timed)
{
    const size_t last = atomic_load_explicit(&target->last_get, memory_order_relaxed);
    atomic_store_explicit(&target->last_get, range.offset, memory_order_relaxed);
    return is_timed && last == range.offset && is_taken_back(target, range)
               ? surcharge_on_taking_lines
               : 1;
}

nw_mapped_access_t nw_mapped_begin(const nw_region_t *region, nw_member_t *target,
                                   nw_win_range_t range, const nw_access_t *access)
{
    nw_mapped_access_t begun = {.surcharge = 1};
    if (!may_offer(region, target, range, access))
        return begun;
    begun.turn =
        nw_turn_take(&target->tuner, access->is_copy ? NW_WORK_GET : NW_WORK_UPDATE, range.size);
    if (begun.turn.arm == NW_ARM_OTHER)
        begun.done = nw_offer_access(region, target, &range, 1, access);
    else if (access->is_copy)
        begun.surcharge = surcharge_on_get(target, range, begun.turn.timed_for);
    return begun;
}

/* Offers that the target misses see to their own pauses. */
void nw_mapped_end(nw_mapped_access_t access)
{
    if (access.turn.arm == NW_ARM_USUAL || access.done > 0)
        nw_turn_end(access.turn, access.surcharge);
}
