#include "sm_btl/staging.h"

#include "base/copy.h"

#include <string.h>

enum {
    FEW_UNITS = sizeof(uint32_t) /* which one load or store covers in the map */
};

void nw_sm_staging_init(nw_sm_staging_t *staging)
{
    memset(staging, 0, sizeof *staging);
    nw_list_init(&staging->quotas);
    staging->free_units = NW_SM_STAGING_UNITS;
}

void nw_sm_quota_init(nw_sm_quota_t *quota, _Atomic(uint32_t) *released)
{
    *quota = (nw_sm_quota_t){
        .link = NW_LIST_INIT(quota->link),
        .released = released,
        .allocated = NW_FIRST_COUNT,
        .reclaimed = NW_FIRST_COUNT,
    };
    atomic_store_explicit(released, NW_FIRST_COUNT, memory_order_relaxed);
}

/* Most fragments have a few units, for which a call would take longer. */
NW_INLINE void mark(nw_sm_staging_t *staging, uint32_t first, uint32_t units, bool is_allocated)
{
    static const unsigned char runs[2][FEW_UNITS] = {{0}, {true, true, true, true}};
    if (units <= FEW_UNITS)
        nw_copy_short(&staging->is_allocated[first], runs[is_allocated], units);
    else
        memset(&staging->is_allocated[first], is_allocated, units);
}

static void reclaim_oldest(nw_sm_staging_t *staging, nw_sm_quota_t *quota)
{
    quota->reclaimed++;
    if (quota->has_spare) {
        quota->has_spare = false;
        return;
    }
    const uint16_t first = quota->oldest;
    const uint16_t units = staging->fragments[first].units;
    mark(staging, first, units, false);
    staging->free_units += units;
    quota->units -= units;
    quota->oldest = staging->fragments[first].next;
}

static void reclaim(nw_sm_staging_t *staging, nw_sm_quota_t *quota, uint32_t until)
{
    while (quota->reclaimed != until)
        reclaim_oldest(staging, quota);
    if (quota->reclaimed == quota->allocated)
        nw_list_remove(&quota->link);
}

NW_OUT_OF_LINE static void reclaim_returned(nw_sm_staging_t *staging)
{
    NW_LIST_FOR_EACH(link, &staging->quotas) {
        nw_sm_quota_t *quota = NW_CONTAINER_OF(link, nw_sm_quota_t, link);
        /* Pairs with the receiver's release: it has read the bytes about to be overwritten. */
        reclaim(staging, quota, atomic_load_explicit(quota->released, memory_order_acquire));
    }
}

void nw_sm_staging_reclaim_all(nw_sm_staging_t *staging, nw_sm_quota_t *quota)
{
    reclaim(staging, quota, quota->allocated);
}

static bool is_within_quota(const nw_sm_staging_t *staging, const nw_sm_quota_t *quota,
                            uint32_t units)
{
    return quota->units + units <= staging->free_units / 2;
}

/* Moves the cursor to a free unit, of which there is one, and measures the free run there. */
static uint32_t find_run(nw_sm_staging_t *staging, uint32_t wanted)
{
    const unsigned char *const map = staging->is_allocated;
    const unsigned char *start = &map[staging->cursor];
    if (*start) {
        start = memchr(start, false, NW_SM_STAGING_UNITS - staging->cursor);
        if (!start)
            start = memchr(map, false, NW_SM_STAGING_UNITS);
        staging->cursor = (uint32_t)(start - map);
    }
    const size_t limit = nw_min_size(wanted, NW_SM_STAGING_UNITS - staging->cursor);
    const unsigned char *const end = memchr(start, true, limit);
    return (uint32_t)(end ? (size_t)(end - start) : limit);
}

static void count_fragment(nw_sm_staging_t *staging, nw_sm_quota_t *quota)
{
    if (quota->allocated++ == quota->reclaimed)
        nw_list_append(&staging->quotas, &quota->link);
}

NW_INLINE void alloc_at_cursor(nw_sm_staging_t *staging, nw_sm_quota_t *quota, uint32_t units)
{
    const uint16_t first = (uint16_t)staging->cursor;
    mark(staging, first, units, true);
    staging->fragments[first].units = (uint16_t)units;
    staging->free_units -= units;
    staging->cursor = (first + units) % NW_SM_STAGING_UNITS;
    if (quota->units == 0)
        quota->oldest = first;
    else
        staging->fragments[quota->newest].next = first;
    quota->newest = first;
    quota->units += units;
    count_fragment(staging, quota);
}

NW_OUT_OF_LINE static void try_to_rewind(nw_sm_staging_t *staging)
{
    reclaim_returned(staging);
    if (!staging->is_allocated[0])
        staging->cursor = 0;
    staging->lap_start = staging->cursor;
}

static uint32_t units_for(size_t size)
{
    return (uint32_t)((size + NW_SM_STAGING_UNIT - 1) / NW_SM_STAGING_UNIT);
}

static bool has_ended_lap(const nw_sm_staging_t *staging)
{
    return NW_UNLIKELY(staging->short_lap > 0) &&
           staging->cursor - staging->lap_start >= staging->short_lap;
}

bool nw_sm_staging_alloc_small(nw_sm_staging_t *staging, nw_sm_quota_t *quota, size_t size,
                               uint32_t *offset)
{
    static const unsigned char all_free[FEW_UNITS];
    const uint32_t cursor = staging->cursor;
    const uint32_t units = units_for(size);
    if (cursor + units + FEW_UNITS > NW_SM_STAGING_UNITS || has_ended_lap(staging) ||
        !is_within_quota(staging, quota, units))
        return false;
    for (uint32_t done = 0; done < units; done += FEW_UNITS)
        if (memcmp(&staging->is_allocated[cursor + done], all_free, FEW_UNITS) != 0)
            return false;
    *offset = cursor * NW_SM_STAGING_UNIT;
    alloc_at_cursor(staging, quota, units);
    return true;
}

size_t nw_sm_staging_alloc(nw_sm_staging_t *staging, nw_sm_quota_t *quota, size_t size,
                           uint32_t *offset)
{
    uint32_t units = units_for(size);
    if (has_ended_lap(staging))
        try_to_rewind(staging);
    if (NW_UNLIKELY(!is_within_quota(staging, quota, units) ||
                    staging->is_allocated[staging->cursor])) {
        reclaim_returned(staging);
        if (nw_sm_quota_is_starved(quota))
            units = (uint32_t)nw_min_size(units, staging->free_units / 2);
        if (units == 0 || !is_within_quota(staging, quota, units))
            return 0;
    }
    units = find_run(staging, units);
    *offset = staging->cursor * NW_SM_STAGING_UNIT;
    alloc_at_cursor(staging, quota, units);
    return nw_min_size(size, (size_t)units * NW_SM_STAGING_UNIT);
}

/* Each fragment lowers the quota for the next by half of its size. */
bool nw_sm_staging_has_room(nw_sm_staging_t *staging, const nw_sm_quota_t *quota, size_t size)
{
    const uint32_t units = units_for(size + size / 2);
    if (!is_within_quota(staging, quota, units))
        reclaim_returned(staging);
    return is_within_quota(staging, quota, units);
}

void nw_sm_staging_stagger(nw_sm_staging_t *staging, uintptr_t source)
{
    const uint32_t place = (uint32_t)((source + NW_SM_PAGE / 2) % NW_SM_PAGE / NW_SM_STAGING_UNIT);
    const uint32_t skipped = (place - staging->cursor) % (NW_SM_PAGE / NW_SM_STAGING_UNIT);
    staging->cursor = (staging->cursor + skipped) % NW_SM_STAGING_UNITS;
}

void nw_sm_staging_alloc_spare(nw_sm_staging_t *staging, nw_sm_quota_t *quota)
{
    quota->has_spare = true;
    count_fragment(staging, quota);
}
