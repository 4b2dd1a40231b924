/* Address-ordered first fit, which keeps the memory in use compact. */
#include "base/ranges.h"

#include "base/compiler.h"

#include <search.h>
#include <stdlib.h>

static int compare(const void *a, const void *b)
{
    const size_t first = ((const nw_range_t *)a)->offset;
    const size_t second = ((const nw_range_t *)b)->offset;
    return (first > second) - (first < second);
}

static nw_range_t *if_free(const nw_ranges_t *ranges, nw_list_t *in_order)
{
    if (in_order == &ranges->all)
        return NULL;
    nw_range_t *range = NW_CONTAINER_OF(in_order, nw_range_t, in_order);
    return range->alignment == 0 ? range : NULL;
}

static nw_range_t *add_free(nw_ranges_t *ranges, nw_list_t *next, size_t offset, size_t size)
{
    nw_range_t *range = malloc(sizeof *range);
    if (!range)
        return NULL;
    *range = (nw_range_t){.offset = offset, .size = size};
    nw_list_append(next, &range->in_order);
    nw_list_append(&ranges->free, &range->among_free);
    return range;
}

/* Returns the free range that follows the first `size` bytes. */
static nw_range_t *split(nw_ranges_t *ranges, nw_range_t *range, size_t size)
{
    nw_range_t *rest =
        add_free(ranges, range->in_order.next, range->offset + size, range->size - size);
    if (rest)
        range->size = size;
    return rest;
}

static void absorb_next(nw_ranges_t *ranges, nw_range_t *range)
{
    nw_range_t *next = if_free(ranges, range->in_order.next);
    if (!next)
        return;
    range->size += next->size;
    nw_list_unlink(&next->in_order);
    nw_list_unlink(&next->among_free);
    free(next);
}

static void merge(nw_ranges_t *ranges, nw_range_t *range)
{
    absorb_next(ranges, range);
    nw_range_t *previous = if_free(ranges, range->in_order.previous);
    if (previous)
        absorb_next(ranges, previous);
}

bool nw_ranges_init(nw_ranges_t *ranges, size_t size)
{
    *ranges = (nw_ranges_t){NW_LIST_INIT(ranges->all), NW_LIST_INIT(ranges->free), NULL};
    return add_free(ranges, &ranges->all, 0, size) != NULL;
}

static size_t padding(const nw_range_t *range, size_t alignment)
{
    return -range->offset & (alignment - 1);
}

nw_range_t *nw_ranges_take(nw_ranges_t *ranges, size_t size, size_t alignment)
{
    nw_range_t *best = NULL;
    NW_LIST_FOR_EACH(link, &ranges->free) {
        nw_range_t *range = NW_CONTAINER_OF(link, nw_range_t, among_free);
        if (size <= range->size && padding(range, alignment) <= range->size - size &&
            (!best || range->offset < best->offset))
            best = range;
    }
    if (best && padding(best, alignment) > 0)
        best = split(ranges, best, padding(best, alignment));
    if (!best)
        return NULL;
    if ((size < best->size && !split(ranges, best, size)) ||
        !tsearch(best, &ranges->taken, compare)) {
        merge(ranges, best);
        return NULL;
    }
    best->alignment = alignment;
    nw_list_remove(&best->among_free);
    return best;
}

bool nw_ranges_resize(nw_ranges_t *ranges, nw_range_t *range, size_t size)
{
    nw_range_t *next = if_free(ranges, range->in_order.next);
    if (!next)
        return size == range->size || (size < range->size && split(ranges, range, size));
    const size_t room = range->size + next->size;
    if (size == room) {
        absorb_next(ranges, range);
    } else if (size < room) {
        range->size = size;
        next->offset = range->offset + size;
        next->size = room - size;
    }
    return size <= room;
}

nw_range_t *nw_ranges_find(const nw_ranges_t *ranges, size_t offset)
{
    nw_range_t *const *node = tfind(&(nw_range_t){.offset = offset}, &ranges->taken, compare);
    return node ? *node : NULL;
}

void nw_ranges_give_back(nw_ranges_t *ranges, nw_range_t *range)
{
    tdelete(range, &ranges->taken, compare);
    range->alignment = 0;
    nw_list_append(&ranges->free, &range->among_free);
    merge(ranges, range);
}

void nw_ranges_destroy(nw_ranges_t *ranges)
{
    NW_LIST_FOR_EACH(link, &ranges->free)
        free(NW_CONTAINER_OF(link, nw_range_t, among_free));
    tdestroy(ranges->taken, free);
}
