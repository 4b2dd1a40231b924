#include "rma/access/mapped.h"

#include "base/clock.h"
#include "base/copy.h"
#include "base/float_mode.h"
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

/* A turn takes the engine's lock, for which threads must not have to queue. */
static bool may_take_turn(const nw_region_t *region, const nw_member_t *target)
{
    return target->rank != region->rank && nw_lock_is_biased_to_caller(&nw_engine.lock);
}

NW_OUT_OF_LINE void nw_mapped_put(const nw_region_t *region, nw_member_t *target, void *place,
                                  const void *data, size_t size)
{
    if (nw_overlap(place, data, size) || !may_take_turn(region, target)) {
        nw_store(place, data, size);
        return;
    }
    /* Where the string instruction is best, it is so for memory too. */
    const bool fills_cache = nw_topology_fills_cache(size);
    const bool usually_streams = fills_cache && nw_copy_way_between_caches() != NW_COPY_BY_STRING;
    const nw_turn_t turn = nw_turn_take(&target->tuner, NW_WORK_PUT, size);
    const bool streams = usually_streams == (turn.arm == NW_ARM_USUAL);
    if (streams)
        nw_copy_by(NW_COPY_BY_STREAMING, place, data, size);
    else
        nw_store(place, data, size);
    nw_turn_end(turn, streams && !fills_cache ? surcharge_on_streaming : 1);
}

NW_OUT_OF_LINE void nw_mapped_get(const nw_region_t *region, nw_member_t *target, size_t offset,
                                  void *data, size_t size)
{
    const nw_access_t get = nw_access_of_get(data);
    const nw_mapped_access_t access =
        nw_mapped_begin(region, target, (nw_win_range_t){offset, size}, &get);
    nw_store((char *)data + access.done, nw_member_place(target, offset + access.done),
             size - access.done);
    nw_turn_end(access.turn, access.surcharge);
}

/* A sum must round alike whichever rank makes it. */
static bool may_offer(const nw_region_t *region, const nw_member_t *target, nw_win_range_t range,
                      const nw_access_t *access)
{
    const char *const place = nw_member_place(target, range.offset);
    return atomic_load_explicit(&region->is_in_active_epoch, memory_order_relaxed) &&
           range.size >= NW_LONG_MAPPED_ACCESS && may_take_turn(region, target) &&
           !nw_overlap(place, access->operand, range.size) &&
           !nw_overlap(place, access->result, range.size) &&
           (access->is_copy || nw_float_mode_is_default());
}

/* For a range that this rank has just read, and that fits in its cache: whether a distant target
 * has written it since. The first load is for the TLB, and the last for the clock's own time. */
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

/* For a get by loads. */
static float surcharge_on_get(nw_member_t *target, nw_win_range_t range, bool is_timed)
{
    const bool is_repeated = target->last_get == range.offset;
    target->last_get = range.offset;
    return is_timed && is_repeated && !nw_topology_fills_cache(2 * range.size) &&
                   is_taken_back(target, range)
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
    if (access->is_copy && begun.done == 0)
        begun.surcharge = surcharge_on_get(target, range, begun.turn.timed_for);
    return begun;
}
