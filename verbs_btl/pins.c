#include "verbs_btl/pins.h"

#include "base/pages.h"

#include <errno.h>
#include <search.h>
#include <stdlib.h>
#include <sys/resource.h>

enum {
    /* They are searched one by one, for messages that take microseconds. */
    MOST_CACHED = 512
};

typedef struct stable_range {
    nw_pages_t bytes; /* not whole pages */
    bool is_one_buffer;
} stable_range_t;

static nw_verbs_pin_t *pin_of(nw_list_t *link)
{
    return NW_CONTAINER_OF(link, nw_verbs_pin_t, link);
}

static size_t size_of(nw_pages_t pages)
{
    return pages.end - pages.start;
}

static size_t cost_of(const nw_verbs_pin_t *pin)
{
    return pin->is_stable ? 0 : size_of(pin->pages);
}

static nw_pages_t whole_pages(nw_pages_t bytes)
{
    const size_t page = nw_page_size();
    return (nw_pages_t){bytes.start / page * page, nw_round_up(bytes.end, page)};
}

/* Ranges that overlap count as equal. */
static int compare_ranges(const void *one, const void *other)
{
    const nw_pages_t *left = one;
    const nw_pages_t *right = other;
    return (left->start >= right->end) - (left->end <= right->start);
}

static void destroy(nw_verbs_pin_t *pin)
{
    for (size_t i = 0; i < NW_VERBS_RAILS_MAX && pin->regions[i]; i++)
        nw_ibv.dereg_mr(pin->regions[i]);
    free(pin);
}

static void evict(nw_pins_t *pins, nw_verbs_pin_t *pin)
{
    nw_list_remove(&pin->link);
    pins->cached_count--;
    pins->cached_bytes -= cost_of(pin);
    if (pin->users == 0)
        destroy(pin);
}

static void evict_overlapping(nw_pins_t *pins, nw_pages_t pages, bool is_stable)
{
    NW_LIST_FOR_EACH(link, &pins->cache) {
        nw_verbs_pin_t *pin = pin_of(link);
        if (pin->is_stable == is_stable && compare_ranges(&pin->pages, &pages) == 0)
            evict(pins, pin);
    }
}

static void on_change(void *pins, nw_pages_t changed)
{
    evict_overlapping(pins, changed, false);
}

static bool evict_oldest_unused(nw_pins_t *pins)
{
    NW_LIST_FOR_EACH(link, &pins->cache) {
        if (pin_of(link)->users == 0) {
            evict(pins, pin_of(link));
            return true;
        }
    }
    return false;
}

void nw_pins_init(nw_pins_t *pins, const nw_rail_t *rails, size_t rail_count, size_t limit)
{
    /* Adapters charge their queues to the same limit. */
    struct rlimit lockable;
    if (geteuid() != 0 && getrlimit(RLIMIT_MEMLOCK, &lockable) == 0)
        limit = nw_min_size(limit, lockable.rlim_cur / 2);
    *pins = (nw_pins_t){.rails = rails,
                        .rail_count = rail_count,
                        .limit = limit,
                        .cache = NW_LIST_INIT(pins->cache)};
}

/* On an older kernel, copy-on-write after a fork separates the program from its pinned pages. */
void nw_pins_start(nw_pins_t *pins)
{
    if (pins->is_started)
        return;
    pins->is_started = true;
    pins->is_safe = nw_ibv.is_fork_initialized() != IBV_FORK_DISABLED;
    pins->is_caching = pins->is_safe && pins->limit > 0 && nw_mappings_open();
}

void nw_pins_close(nw_pins_t *pins)
{
    if (!pins->rails)
        return;
    if (pins->is_caching)
        nw_mappings_close();
    tdestroy(pins->stable_ranges, free);
    NW_LIST_FOR_EACH(link, &pins->cache)
        destroy(pin_of(link));
}

bool nw_pins_prune(nw_pins_t *pins)
{
    return pins->is_caching && nw_mappings_collect(on_change, pins);
}

static bool register_on_rail(nw_pins_t *pins, nw_verbs_pin_t *pin, size_t rail)
{
    const int access = IBV_ACCESS_REMOTE_READ |
                       (pin->is_writable ? IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE : 0);
    void *start = (void *)pin->pages.start; // NOLINT(performance-no-int-to-ptr): it was a pointer
    do
        pin->regions[rail] =
            nw_ibv.reg_mr(pins->rails[rail].domain, start, size_of(pin->pages), access);
    while (!pin->regions[rail] && errno == ENOMEM && evict_oldest_unused(pins));
    if (pin->regions[rail])
        pin->base.key.words[rail] = pin->regions[rail]->rkey;
    return pin->regions[rail];
}

static nw_verbs_pin_t *create(nw_pins_t *pins, nw_pages_t pages, bool is_writable)
{
    nw_verbs_pin_t *pin = malloc(sizeof *pin);
    if (!pin)
        return NULL;
    *pin = (nw_verbs_pin_t){
        .link = NW_LIST_INIT(pin->link), .pages = pages, .is_writable = is_writable, .users = 1};
    for (size_t rail = 0; rail < pins->rail_count; rail++) {
        if (!register_on_rail(pins, pin, rail)) {
            destroy(pin);
            return NULL;
        }
    }
    pins->registrations++;
    return pin;
}

static nw_verbs_pin_t *find(nw_pins_t *pins, nw_pages_t pages, bool is_writable, bool is_stable)
{
    NW_LIST_FOR_EACH(link, &pins->cache) {
        nw_verbs_pin_t *pin = pin_of(link);
        if (pin->pages.start > pages.start || pin->pages.end < pages.end ||
            (is_writable && !pin->is_writable) || pin->is_stable != is_stable)
            continue;
        if (pin->is_stable || nw_mappings_confirm(&pin->watch))
            return pin;
        evict(pins, pin);
    }
    return NULL;
}

static bool make_room(nw_pins_t *pins, size_t size)
{
    while (pins->cached_count == MOST_CACHED || size > pins->limit - pins->cached_bytes)
        if (!evict_oldest_unused(pins))
            return false;
    return true;
}

/* The watch begins before the pages are pinned, so no change falls between the two. */
static nw_verbs_pin_t *add(nw_pins_t *pins, nw_pages_t pages, bool is_writable, bool is_stable)
{
    nw_watch_t watch = {0};
    const bool is_kept = is_stable ? make_room(pins, 0)
                                   : nw_mappings_watch(pages, &watch, on_change, pins) &&
                                         make_room(pins, size_of(pages));
    nw_verbs_pin_t *pin = create(pins, pages, is_writable);
    if (pin && is_kept) {
        pin->is_stable = is_stable;
        pin->watch = watch;
        pins->cached_count++;
        pins->cached_bytes += cost_of(pin);
        nw_list_append(&pins->cache, &pin->link);
    }
    return pin;
}

static nw_verbs_pin_t *take_through_cache(nw_pins_t *pins, nw_pages_t pages, bool is_writable,
                                          bool is_stable)
{
    nw_verbs_pin_t *pin = find(pins, pages, is_writable, is_stable);
    if (!pin)
        return add(pins, pages, is_writable, is_stable);
    pin->users++;
    nw_list_move(&pins->cache, &pin->link);
    return pin;
}

static stable_range_t *find_stable_range(const nw_pins_t *pins, nw_pages_t bytes)
{
    stable_range_t *const *node = tfind(&bytes, &pins->stable_ranges, compare_ranges);
    const bool covers =
        node && (*node)->bytes.start <= bytes.start && bytes.end <= (*node)->bytes.end;
    return covers ? *node : NULL;
}

nw_verbs_pin_t *nw_pins_take(nw_pins_t *pins, void *base, size_t size, nw_pin_use_t use)
{
    nw_pins_start(pins);
    if (!pins->is_safe)
        return NULL;
    const nw_pages_t bytes = {(uintptr_t)base, (uintptr_t)base + size};
    const nw_pages_t pages = whole_pages(bytes);
    stable_range_t *range = find_stable_range(pins, bytes);
    if (range) {
        nw_verbs_pin_t *whole =
            range->is_one_buffer ? take_through_cache(pins, whole_pages(range->bytes), true, true)
                                 : NULL;
        range->is_one_buffer = whole != NULL; /* each failed try empties the cache */
        return whole ? whole : take_through_cache(pins, pages, true, true);
    }
    if (size_of(pages) > pins->limit || !nw_pins_prune(pins))
        return create(pins, bytes, use != NW_PIN_SOURCE);
    return take_through_cache(pins, pages, use != NW_PIN_SOURCE, false);
}

/* Without memory for the record, the range is treated like any other. */
void nw_pins_add_stable_range(nw_pins_t *pins, void *start, size_t size, bool is_one_buffer)
{
    stable_range_t *range = malloc(sizeof *range);
    if (!range)
        return;
    *range = (stable_range_t){{(uintptr_t)start, (uintptr_t)start + size}, is_one_buffer};
    stable_range_t *const *node = tsearch(range, &pins->stable_ranges, compare_ranges);
    if (!node || *node != range)
        free(range);
}

void nw_pins_remove_stable_range(nw_pins_t *pins, void *start)
{
    stable_range_t *range =
        find_stable_range(pins, (nw_pages_t){(uintptr_t)start, (uintptr_t)start + 1});
    if (!range)
        return;
    evict_overlapping(pins, range->bytes, true);
    tdelete(range, &pins->stable_ranges, compare_ranges);
    free(range);
}

void nw_pins_give_back(nw_verbs_pin_t *pin)
{
    if (--pin->users == 0 && nw_list_is_empty(&pin->link))
        destroy(pin);
}
