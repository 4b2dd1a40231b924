#include "rma/regions.h"

#include "base/error.h"

#include <stdlib.h>
#include <string.h>

static size_t count_up_to(const nw_win_t *win, uintptr_t address)
{
    size_t low = 0;
    for (size_t high = win->region_count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if ((uintptr_t)win->regions[middle].base <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The highest end of the first `count` regions. */
static uintptr_t reach_of(const nw_win_t *win, size_t count)
{
    return count > 0 ? win->regions[count - 1].reach : 0;
}

static void update_reaches(nw_win_t *win, size_t first)
{
    for (size_t i = first; i < win->region_count; i++) {
        nw_region_t *region = &win->regions[i];
        const uintptr_t end = region->size > 0 ? (uintptr_t)region->base + region->size : 0;
        region->reach = nw_max_size(end, reach_of(win, i));
    }
}

/* A range may run on into the regions that follow without a gap. */
char *nw_regions_find(const nw_win_t *win, uint64_t address, size_t size)
{
    const size_t count = count_up_to(win, address);
    if (count == 0 || address + size < address)
        return NULL;
    for (size_t next = count; reach_of(win, next) < address + size; next++)
        if (next == win->region_count || (uintptr_t)win->regions[next].base > reach_of(win, next))
            return NULL;
    return (char *)(uintptr_t)address; // NOLINT(performance-no-int-to-ptr): the origin sent it
}

/* The owner changes a base only while its size is 0. */
bool nw_regions_are_published(const nw_control_t *control, uint64_t address, size_t size)
{
    for (size_t i = 0; i < NW_PUBLISHED_REGIONS; i++) {
        const uint64_t room = control->regions[i].size;
        const uint64_t within = address - control->regions[i].base;
        if (within < room && size <= room - within && control->regions[i].size == room)
            return true;
    }
    return false;
}

static void unpublish(nw_control_t *control, const nw_region_t *region)
{
    for (size_t i = 0; i < NW_PUBLISHED_REGIONS; i++) {
        if (control->regions[i].base == (uintptr_t)region->base &&
            control->regions[i].size == region->size) {
            control->regions[i].size = 0;
            return;
        }
    }
}

static void publish(nw_control_t *control, const char *base, size_t size)
{
    for (size_t i = 0; i < NW_PUBLISHED_REGIONS; i++) {
        if (control->regions[i].size == 0) {
            control->regions[i].base = (uintptr_t)base;
            control->regions[i].size = size;
            return;
        }
    }
}

static bool overlaps(const nw_win_t *win, uintptr_t address, size_t size)
{
    return size > 0 && reach_of(win, count_up_to(win, address + size - 1)) > address;
}

static nw_result_t insert(nw_win_t *win, char *base, size_t size)
{
    const size_t index = count_up_to(win, (uintptr_t)base);
    if (nw_win_enforces(win, NW_RULE_RANGES) && overlaps(win, (uintptr_t)base, size))
        return NW_FAIL(NW_ERR_RANGE, "the %zu bytes at %p overlap memory that is attached already",
                       size, (void *)base);
    nw_region_t *regions = realloc(win->regions, (win->region_count + 1) * sizeof *regions);
    if (!regions)
        return NW_FAIL(NW_ERR_NO_MEMORY, "no memory to attach another range");
    memmove(&regions[index + 1], &regions[index], (win->region_count++ - index) * sizeof *regions);
    regions[index] = (nw_region_t){.base = base, .size = size};
    win->regions = regions;
    update_reaches(win, index);
    publish(win->control, base, size);
    return NW_OK;
}

/* Of the regions that start at one address, the last to come goes first. */
static nw_result_t take_out(nw_win_t *win, const char *base)
{
    const size_t next = count_up_to(win, (uintptr_t)base);
    if (next == 0 || win->regions[next - 1].base != base)
        return NW_FAIL(NW_ERR_RANGE, "no attached range starts at %p", (const void *)base);
    unpublish(win->control, &win->regions[next - 1]);
    memmove(&win->regions[next - 1], &win->regions[next],
            (win->region_count-- - next) * sizeof *win->regions);
    update_reaches(win, next - 1);
    return NW_OK;
}

static nw_result_t check(const nw_win_t *win)
{
    if (!win)
        return nw_win_refuse_null();
    if (win->kind != NW_WIN_DYNAMIC)
        return NW_FAIL(NW_ERR_ARGUMENT, "only a dynamic window has memory attached");
    return NW_OK;
}

nw_result_t nw_win_attach(nw_win_t *win, void *base, size_t size)
{
    nw_result_t result = check(win);
    if (result != NW_OK)
        return result;
    if ((!base && size > 0) || size > UINTPTR_MAX - (uintptr_t)base)
        return NW_FAIL(NW_ERR_ARGUMENT, "there cannot be %zu bytes at %p", size, base);
    nw_engine_lock();
    result = insert(win, base, size);
    nw_engine_unlock();
    return result;
}

nw_result_t nw_win_detach(nw_win_t *win, const void *base)
{
    nw_result_t result = check(win);
    if (result != NW_OK)
        return result;
    nw_engine_lock();
    result = take_out(win, base);
    nw_engine_unlock();
    return result;
}
