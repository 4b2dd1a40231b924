#include "rma/region/attached.h"

#include "base/error.h"

#include <stdlib.h>
#include <string.h>

static size_t count_up_to(const nw_region_t *region, uintptr_t address)
{
    size_t low = 0;
    for (size_t high = region->attached_count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if ((uintptr_t)region->attached[middle].base <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The highest end of the first `count` ranges. */
static uintptr_t reach_of(const nw_region_t *region, size_t count)
{
    return count > 0 ? region->attached[count - 1].reach : 0;
}

static void update_reaches(nw_region_t *region, size_t first)
{
    for (size_t i = first; i < region->attached_count; i++) {
        nw_attached_t *range = &region->attached[i];
        const uintptr_t end = range->size > 0 ? (uintptr_t)range->base + range->size : 0;
        range->reach = nw_max_size(end, reach_of(region, i));
    }
}

/* A range may run on into the ranges that follow without a gap. */
char *nw_attached_find(const nw_region_t *region, uint64_t address, size_t size)
{
    const size_t count = count_up_to(region, address);
    if (count == 0 || address + size < address)
        return NULL;
    for (size_t next = count; reach_of(region, next) < address + size; next++)
        if (next == region->attached_count ||
            (uintptr_t)region->attached[next].base > reach_of(region, next))
            return NULL;
    return (char *)(uintptr_t)address; // NOLINT(performance-no-int-to-ptr): the origin sent it
}

/* The owner changes a base only while its size is 0. */
bool nw_attached_is_published(const nw_control_t *control, uint64_t address, size_t size)
{
    for (size_t i = 0; i < NW_PUBLISHED_RANGES; i++) {
        const uint64_t room = control->attached[i].size;
        const uint64_t within = address - control->attached[i].base;
        if (within < room && size <= room - within && control->attached[i].size == room)
            return true;
    }
    return false;
}

static void unpublish(nw_control_t *control, const nw_attached_t *range)
{
    for (size_t i = 0; i < NW_PUBLISHED_RANGES; i++) {
        if (control->attached[i].base == (uintptr_t)range->base &&
            control->attached[i].size == range->size) {
            control->attached[i].size = 0;
            return;
        }
    }
}

static void publish(nw_control_t *control, const char *base, size_t size)
{
    for (size_t i = 0; i < NW_PUBLISHED_RANGES; i++) {
        if (control->attached[i].size == 0) {
            control->attached[i].base = (uintptr_t)base;
            control->attached[i].size = size;
            return;
        }
    }
}

static bool overlaps(const nw_region_t *region, uintptr_t address, size_t size)
{
    return size > 0 && reach_of(region, count_up_to(region, address + size - 1)) > address;
}

static nw_result_t insert(nw_region_t *region, char *base, size_t size)
{
    const size_t index = count_up_to(region, (uintptr_t)base);
    if (!region->has_loose_ranges && overlaps(region, (uintptr_t)base, size))
        return NW_FAIL(NW_ERR_RANGE, "the %zu bytes at %p overlap memory that is attached already",
                       size, (void *)base);
    nw_attached_t *ranges =
        realloc(region->attached, (region->attached_count + 1) * sizeof *ranges);
    if (!ranges)
        return NW_FAIL(NW_ERR_NO_MEMORY, "no memory to attach another range");
    memmove(&ranges[index + 1], &ranges[index],
            (region->attached_count++ - index) * sizeof *ranges);
    ranges[index] = (nw_attached_t){.base = base, .size = size};
    region->attached = ranges;
    update_reaches(region, index);
    publish(region->control, base, size);
    return NW_OK;
}

/* Of the ranges that start at one address, the last to come goes first. */
static nw_result_t take_out(nw_region_t *region, const char *base)
{
    const size_t next = count_up_to(region, (uintptr_t)base);
    if (next == 0 || region->attached[next - 1].base != base)
        return NW_FAIL(NW_ERR_RANGE, "no attached range starts at %p", (const void *)base);
    unpublish(region->control, &region->attached[next - 1]);
    memmove(&region->attached[next - 1], &region->attached[next],
            (region->attached_count-- - next) * sizeof *region->attached);
    update_reaches(region, next - 1);
    return NW_OK;
}

nw_result_t nw_attached_add(nw_region_t *region, void *base, size_t size)
{
    if ((!base && size > 0) || size > UINTPTR_MAX - (uintptr_t)base)
        return NW_FAIL(NW_ERR_ARGUMENT, "there cannot be %zu bytes at %p", size, base);
    nw_engine_lock();
    const nw_result_t result = insert(region, base, size);
    nw_engine_unlock();
    return result;
}

nw_result_t nw_attached_remove(nw_region_t *region, const void *base)
{
    nw_engine_lock();
    const nw_result_t result = take_out(region, base);
    nw_engine_unlock();
    return result;
}
