/* Buffers are cut from arenas: segments that this rank exports, and reserves as they fill. A very
 * large buffer has an arena to itself, so that freeing it returns its memory. Peers map an arena
 * whole, so arenas start small and double: under ulimit -v, addresses are as scarce as memory. */
#include "job/alloc.h"

#include "base/error.h"
#include "base/pages.h"
#include "base/ranges.h"
#include "job/networks.h"
#include "shmem/capacity.h"
#include "shmem/order.h"

#include <nearwire/alloc.h>

#include <stdlib.h>

enum {
    SMALLEST_ARENA = 1 << 20,
    LARGEST_ARENA = 64 << 20,
    LARGEST_POOLED = LARGEST_ARENA / 4,
};

typedef struct arena {
    nw_list_t link;
    nw_segment_t *segment;
    int slot; /* among the exports; -1 once the job has ended */
    size_t reserved;
    nw_ranges_t ranges;
} arena_t;

static arena_t *arena_at(nw_list_t *link)
{
    return NW_CONTAINER_OF(link, arena_t, link);
}

static void destroy(arena_t *arena)
{
    if (arena->slot >= 0)
        nw_sm_withdraw(nw_engine.sm, arena->slot);
    nw_list_remove(&arena->link);
    nw_ranges_destroy(&arena->ranges);
    nw_segment_detach(arena->segment);
    free(arena);
}

static bool is_plentiful(size_t size)
{
    return size < nw_memory_available() / 2;
}

static void *take(arena_t *arena, size_t size)
{
    nw_range_t *range = nw_ranges_take(&arena->ranges, size, nw_page_size());
    if (!range)
        return NULL;
    const size_t end = range->offset + size;
    if (end > arena->reserved &&
        !(is_plentiful(end - arena->reserved) &&
          nw_segment_reserve(arena->segment, arena->reserved, end - arena->reserved) == NW_OK)) {
        nw_ranges_give_back(&arena->ranges, range);
        return NULL;
    }
    arena->reserved = nw_max_size(arena->reserved, end);
    return (char *)nw_segment_base(arena->segment) + range->offset;
}

static size_t capacity_for(size_t size)
{
    if (size > LARGEST_POOLED)
        return size;
    size_t total = 0;
    NW_LIST_FOR_EACH(link, &nw_engine.arenas.list)
        total += nw_segment_size(arena_at(link)->segment);
    return nw_max_size(nw_max_size(size, SMALLEST_ARENA), nw_min_size(total, LARGEST_ARENA));
}

static void *take_from_new(nw_backing_t backing, size_t size)
{
    const size_t capacity = capacity_for(size);
    arena_t *arena = malloc(sizeof *arena);
    if (!arena)
        return NULL;
    *arena = (arena_t){.slot = -1};
    nw_list_append(&nw_engine.arenas.list, &arena->link);
    if (nw_ranges_init(&arena->ranges, capacity) &&
        nw_segment_create(backing, nw_engine.settings.shmem_dir, capacity, &arena->segment) ==
            NW_OK)
        arena->slot = nw_sm_export(nw_engine.sm, arena->segment);
    void *buffer = arena->slot >= 0 ? take(arena, size) : NULL;
    if (!buffer)
        destroy(arena);
    return buffer;
}

/* Peers attach when they first need to, so the name must stay. A memfd's dies with its process. */
static void *take_shared(size_t size)
{
    const nw_settings_t *settings = &nw_engine.settings;
    void *buffer = NULL;
    NW_LIST_FOR_EACH(link, &nw_engine.arenas.list)
        if (!buffer && size <= LARGEST_POOLED)
            buffer = take(arena_at(link), size);
    if (buffer || !is_plentiful(size))
        return buffer;
    if (nw_choices_contain(&settings->shmem, NW_BACKING_MEMFD))
        buffer = take_from_new(NW_BACKING_MEMFD, size);
    for (size_t i = 0; i < settings->shmem.count && !buffer; i++) {
        const nw_backing_t backing = settings->shmem.order[i];
        if (backing != NW_BACKING_MEMFD &&
            (backing != NW_BACKING_MMAP || nw_directory_is_memory(settings->shmem_dir)))
            buffer = take_from_new(backing, size);
    }
    return buffer;
}

static void *take_private(size_t size)
{
    void *buffer = NULL;
    return posix_memalign(&buffer, NW_CACHE_LINE, nw_max_size(size, 1)) == 0 ? buffer : NULL;
}

static void *take_any(size_t size)
{
    pthread_mutex_lock(&nw_engine.arenas.mutex);
    const bool is_large = nw_engine.arenas.is_open && size > nw_engine.settings.eager_limit;
    void *buffer = is_large && nw_engine.arenas.is_sharing
                       ? take_shared(nw_round_up(size, nw_page_size()))
                       : NULL;
    if (!buffer)
        buffer = take_private(size);
    if (buffer && is_large)
        nw_networks_add_stable_range(buffer, size, true);
    pthread_mutex_unlock(&nw_engine.arenas.mutex);
    return buffer;
}

void *nw_alloc(size_t size)
{
    void *buffer = size <= PTRDIFF_MAX ? take_any(size) : NULL;
    if (!buffer)
        nw_set_error("no memory for a buffer of %zu bytes", size);
    return buffer;
}

/* One empty arena is kept, for programs that allocate and free in a loop: the largest that holds
 * little memory. Returns the one that must go now that `emptied` is empty, or NULL. */
static arena_t *find_surplus(arena_t *emptied)
{
    if (emptied->slot < 0 || emptied->reserved > LARGEST_POOLED)
        return emptied;
    NW_LIST_FOR_EACH(link, &nw_engine.arenas.list) {
        arena_t *kept = arena_at(link);
        if (kept != emptied && nw_ranges_are_all_free(&kept->ranges))
            return nw_segment_size(kept->segment) < nw_segment_size(emptied->segment) ? kept
                                                                                      : emptied;
    }
    return NULL;
}

static bool give_back(const void *buffer)
{
    NW_LIST_FOR_EACH(link, &nw_engine.arenas.list) {
        arena_t *arena = arena_at(link);
        const size_t offset = (uintptr_t)buffer - (uintptr_t)nw_segment_base(arena->segment);
        if (offset >= nw_segment_size(arena->segment))
            continue;
        nw_range_t *range = nw_ranges_find(&arena->ranges, offset);
        if (!range)
            nw_warn("%p is freed twice, or is not the start of a buffer from nw_alloc", buffer);
        else
            nw_ranges_give_back(&arena->ranges, range);
        arena_t *surplus = nw_ranges_are_all_free(&arena->ranges) ? find_surplus(arena) : NULL;
        if (surplus)
            destroy(surplus);
        return true;
    }
    return false;
}

void nw_free(void *buffer)
{
    pthread_mutex_lock(&nw_engine.arenas.mutex);
    if (nw_engine.arenas.is_open)
        nw_networks_remove_stable_range(buffer);
    const bool was_shared = give_back(buffer);
    pthread_mutex_unlock(&nw_engine.arenas.mutex);
    if (!was_shared)
        free(buffer);
}

void nw_arenas_open(void)
{
    pthread_mutex_lock(&nw_engine.arenas.mutex);
    nw_engine.arenas.is_open = true;
    nw_engine.arenas.is_sharing = nw_sm_has_neighbours(nw_engine.sm);
    pthread_mutex_unlock(&nw_engine.arenas.mutex);
}

void nw_arenas_close(void)
{
    pthread_mutex_lock(&nw_engine.arenas.mutex);
    nw_engine.arenas.is_open = false;
    NW_LIST_FOR_EACH(link, &nw_engine.arenas.list) {
        arena_t *arena = arena_at(link);
        nw_sm_withdraw(nw_engine.sm, arena->slot);
        arena->slot = -1;
        nw_segment_unlink(arena->segment);
        if (nw_ranges_are_all_free(&arena->ranges))
            destroy(arena);
    }
    pthread_mutex_unlock(&nw_engine.arenas.mutex);
}
