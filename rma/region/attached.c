/* A local origin checks an access against its own copy of the target's ranges, which it reads again
 * when they have changed. So the target need not take part, however many it has. */
#include "rma/region/attached.h"

#include "base/error.h"

#include <stdlib.h>
#include <string.h>

static size_t count_up_to(const nw_attached_list_t *ranges, uintptr_t address)
{
    size_t low = 0;
    for (size_t high = ranges->count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if ((uintptr_t)ranges->items[middle].base <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The highest end of the first `count` ranges. */
static uintptr_t reach_of(const nw_attached_list_t *ranges, size_t count)
{
    return count > 0 ? ranges->items[count - 1].reach : 0;
}

static void update_reaches(nw_attached_list_t *ranges, size_t first)
{
    for (size_t i = first; i < ranges->count; i++) {
        nw_attached_t *range = &ranges->items[i];
        const uintptr_t end = range->size > 0 ? (uintptr_t)range->base + range->size : 0;
        range->reach = nw_max_size(end, reach_of(ranges, i));
    }
}

/* A range may run on into the ranges that follow without a gap. */
static bool covers(const nw_attached_list_t *ranges, uint64_t address, size_t size)
{
    const size_t count = count_up_to(ranges, address);
    if (count == 0 || address + size < address)
        return false;
    for (size_t next = count; reach_of(ranges, next) < address + size; next++)
        if (next == ranges->count || (uintptr_t)ranges->items[next].base > reach_of(ranges, next))
            return false;
    return true;
}

char *nw_attached_find(const nw_region_t *region, uint64_t address, size_t size)
{
    if (!covers(&region->members[region->rank].attached, address, size))
        return NULL;
    return (char *)(uintptr_t)address; // NOLINT(performance-no-int-to-ptr): the origin sent it
}

static bool refresh_copy(nw_member_t *member)
{
    const nw_control_t *control = member->part.control;
    nw_attached_list_t *copy = &member->attached;
    const uint64_t version = control->attached.version;
    if (version == copy->version)
        return true;
    const size_t count = control->attached.count;
    nw_attached_t *items = version % 2 == 0 && count > 0 ? malloc(count * sizeof *items) : NULL;
    nw_btl_endpoint_t *endpoint = member->peer->endpoint;
    const bool has_read = items && endpoint->ops->read(endpoint, items, control->attached.address,
                                                       count * sizeof *items);
    atomic_thread_fence(memory_order_acquire); /* the items are read before the version */
    if (!has_read || control->attached.version != version) {
        free(items);
        return false;
    }
    free(copy->items);
    *copy = (nw_attached_list_t){items, count, version};
    return true;
}

bool nw_attached_is_known(nw_member_t *member, uint64_t address, size_t size)
{
    nw_engine_lock();
    const bool is_known = refresh_copy(member) && covers(&member->attached, address, size);
    nw_engine_unlock();
    return is_known;
}

static nw_attached_list_t *begin_change(nw_region_t *region)
{
    nw_engine_lock();
    region->control->attached.version++;
    atomic_thread_fence(memory_order_release); /* the version is odd before an item changes */
    return &region->members[region->rank].attached;
}

static void end_change(const nw_region_t *region, const nw_attached_list_t *ranges)
{
    region->control->attached.address = (uintptr_t)ranges->items;
    region->control->attached.count = ranges->count;
    region->control->attached.version++;
    nw_engine_unlock();
}

static bool overlaps(const nw_attached_list_t *ranges, uintptr_t address, size_t size)
{
    return size > 0 && reach_of(ranges, count_up_to(ranges, address + size - 1)) > address;
}

static nw_result_t insert(nw_attached_list_t *ranges, char *base, size_t size, bool may_overlap)
{
    const size_t index = count_up_to(ranges, (uintptr_t)base);
    if (!may_overlap && overlaps(ranges, (uintptr_t)base, size))
        return NW_FAIL(NW_ERR_RANGE, "the %zu bytes at %p overlap memory that is attached already",
                       size, (void *)base);
    nw_attached_t *items = realloc(ranges->items, (ranges->count + 1) * sizeof *items);
    if (!items)
        return NW_FAIL(NW_ERR_NO_MEMORY, "no memory to attach another range");
    memmove(&items[index + 1], &items[index], (ranges->count++ - index) * sizeof *items);
    items[index] = (nw_attached_t){.base = base, .size = size};
    ranges->items = items;
    update_reaches(ranges, index);
    return NW_OK;
}

/* Of the ranges that start at one address, the last to come goes first. */
static nw_result_t take_out(nw_attached_list_t *ranges, const char *base)
{
    const size_t next = count_up_to(ranges, (uintptr_t)base);
    if (next == 0 || ranges->items[next - 1].base != base)
        return NW_FAIL(NW_ERR_RANGE, "no attached range starts at %p", (const void *)base);
    memmove(&ranges->items[next - 1], &ranges->items[next],
            (ranges->count-- - next) * sizeof *ranges->items);
    update_reaches(ranges, next - 1);
    return NW_OK;
}

nw_result_t nw_attached_add(nw_region_t *region, void *base, size_t size)
{
    if ((!base && size > 0) || size > UINTPTR_MAX - (uintptr_t)base)
        return NW_FAIL(NW_ERR_ARGUMENT, "there cannot be %zu bytes at %p", size, base);
    nw_attached_list_t *ranges = begin_change(region);
    const nw_result_t result = insert(ranges, base, size, region->has_loose_ranges);
    end_change(region, ranges);
    return result;
}

nw_result_t nw_attached_remove(nw_region_t *region, const void *base)
{
    nw_attached_list_t *ranges = begin_change(region);
    const nw_result_t result = take_out(ranges, base);
    end_change(region, ranges);
    return result;
}
