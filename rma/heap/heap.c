#include "rma/heap/heap.h"

#include "base/error.h"
#include "base/pages.h"
#include "rma/lifecycle.h"
#include "rma/region/memory.h"
#include "rma/state.h"
#include "rma/sync/barrier.h"

#include <nearwire/coll.h>

#include <stdlib.h>
#include <string.h>

enum {
    SMALLEST_GROWTH = 64 << 10
};

nw_result_t nw_heap_refuse_null(void)
{
    return NW_FAIL(NW_ERR_ARGUMENT, "the heap, or the address for a result, is NULL");
}

/* Collective. The least of a value and the least of its complement give its range. */
static nw_result_t check_alike(nw_comm_t *comm, uint64_t first, uint64_t second)
{
    uint64_t least[] = {first, ~first, second, ~second};
    const nw_result_t result =
        nw_allreduce(comm, least, least, NW_COUNT_OF(least), NW_UINT64, NW_MIN);
    if (result == NW_OK && (least[0] != ~least[1] || least[2] != ~least[3]))
        return NW_FAIL(NW_ERR_ARGUMENT,
                       "the ranks of a symmetric heap must pass the same sizes and blocks");
    return result;
}

void nw_heap_delete(nw_heap_t *heap)
{
    nw_engine_lock();
    nw_list_remove(&heap->link);
    nw_engine_unlock();
    nw_ranges_destroy(&heap->ranges);
    free(heap);
}

/* Each rank moves the start of its part to where its own address has the largest alignment. */
static nw_result_t align_parts(nw_heap_t *heap, uint32_t *shifts)
{
    nw_region_t *region = heap->region;
    const nw_part_t *own = &region->members[region->rank].part;
    const uint32_t shift = (uint32_t)(-(uintptr_t)own->data % NW_HEAP_ALIGNMENT_MAX);
    const nw_result_t result = nw_allgather(heap->comm, &shift, shifts, sizeof shift);
    if (result != NW_OK)
        return result;
    for (int rank = 0; rank < region->size; rank++) {
        nw_part_t *part = &region->members[rank].part;
        part->size = 0;
        if (part->data)
            part->data += shifts[rank];
    }
    heap->base = own->data;
    return NW_OK;
}

static nw_result_t new_heap(nw_comm_t *comm, const nw_heap_options_t *options, nw_heap_t **heap)
{
    if (options->capacity == 0 || options->capacity > PTRDIFF_MAX / 2)
        return NW_FAIL(NW_ERR_ARGUMENT, "a heap cannot have %zu bytes", options->capacity);
    *heap = malloc(sizeof **heap);
    if (*heap) {
        **heap = (nw_heap_t){NW_LIST_INIT((*heap)->link), .comm = comm, .options = *options};
        (*heap)->options.capacity = nw_whole_pages(options->capacity);
    }
    if (!*heap || !nw_ranges_init(&(*heap)->ranges, (*heap)->options.capacity))
        return NW_FAIL(NW_ERR_NO_MEMORY, "no memory for a heap's records");
    return nw_win_new(comm->size, &(*heap)->win);
}

/* On failure there is no region. */
static nw_result_t open_region(nw_heap_t *heap)
{
    nw_result_t result = check_alike(heap->comm, heap->options.capacity, 0);
    if (result != NW_OK)
        return result;
    uint32_t *shifts = malloc((size_t)heap->comm->size * sizeof *shifts);
    if (!shifts)
        result = NW_FAIL(NW_ERR_NO_MEMORY, "no memory for a list of ranks");
    const nw_region_options_t options = {
        {.kind = NW_WIN_ALLOCATED, .size = heap->options.capacity + NW_HEAP_ALIGNMENT_MAX},
        .grows = true,
        .wakes_target = true};
    result = nw_region_create(heap->comm, &options, result, &heap->region);
    if (result == NW_OK && shifts)
        result = align_parts(heap, shifts);
    free(shifts);
    if (result != NW_OK && heap->region)
        nw_region_free(heap->region);
    return result;
}

nw_result_t nw_heap_create(nw_comm_t *comm, const nw_heap_options_t *options, nw_heap_t **heap)
{
    if (heap)
        *heap = NULL;
    if (!comm)
        return nw_comm_refuse(comm, 0);
    nw_heap_t *made = NULL;
    const nw_result_t own =
        options && heap ? new_heap(comm, options, &made) : nw_heap_refuse_null();
    nw_result_t result = nw_agree(comm, own);
    if (result == NW_OK && own == NW_OK)
        result = open_region(made);
    if (result == NW_OK && own == NW_OK) {
        nw_win_open(made->win, made->region);
        nw_win_lock_all(made->win, NW_LOCK_UNCHECKED);
        nw_engine_lock();
        nw_list_append(&nw_engine.rma->heaps, &made->link);
        nw_engine_unlock();
        *heap = made;
    } else if (made) {
        nw_win_delete(made->win);
        nw_heap_delete(made);
    }
    return result;
}

nw_result_t nw_heap_destroy(nw_heap_t *heap)
{
    const nw_result_t result = nw_win_free(nw_heap_window(heap));
    if (heap)
        nw_heap_delete(heap);
    return result;
}

nw_result_t nw_heap_barrier(nw_heap_t *heap)
{
    return heap ? nw_region_barrier(heap->region, "heap barrier") : nw_heap_refuse_null();
}

static nw_result_t prepare_up_to(nw_heap_t *heap, size_t end)
{
    if (end <= heap->prepared)
        return NW_OK;
    const size_t size =
        nw_min_size(nw_round_up(end, SMALLEST_GROWTH), heap->options.capacity) - heap->prepared;
    const nw_result_t result = nw_region_reserve(heap->region, heap->prepared, size);
    if (result != NW_OK)
        return result;
    if (heap->options.prepare &&
        !heap->options.prepare(heap->options.context, heap->base + heap->prepared, size))
        return NW_FAIL(NW_ERR_NO_MEMORY, "the heap's hook could not prepare %zu more bytes", size);
    heap->prepared += size;
    nw_engine_lock();
    heap->region->usable = heap->prepared;
    nw_engine_unlock();
    return NW_OK;
}

/* Makes a range ready, and zeroes it from byte `kept` on. */
static nw_result_t prepare_block(nw_heap_t *heap, const nw_range_t *range, size_t size, size_t kept)
{
    if (!range)
        return NW_FAIL(NW_ERR_NO_MEMORY, "a heap of %zu bytes has no room for %zu more",
                       heap->options.capacity, size);
    const size_t start = range->offset + kept;
    const size_t end = range->offset + range->size;
    const nw_result_t result = prepare_up_to(heap, end);
    if (result != NW_OK)
        return result;
    if (start < nw_min_size(end, heap->used))
        memset(heap->base + start, 0, nw_min_size(end, heap->used) - start);
    heap->used = nw_max_size(heap->used, end);
    return NW_OK;
}

/* Collective. Accesses may reach what every rank has reserved, and no further. */
static nw_result_t publish_block(nw_heap_t *heap, const nw_range_t *range, size_t size,
                                 nw_result_t own)
{
    const nw_result_t result = nw_agree(heap->comm, own);
    nw_member_t *members = heap->region->members;
    if (result == NW_OK && range && range->offset + size > members->part.size)
        for (int rank = 0; rank < heap->region->size; rank++)
            members[rank].part.size = range->offset + size;
    return result;
}

/* Collective. The new block starts with `kept` bytes from `old`. */
static nw_result_t place(nw_heap_t *heap, size_t size, size_t alignment, const void *old,
                         size_t kept, void **block)
{
    nw_range_t *range = nw_ranges_take(&heap->ranges, size, alignment);
    const nw_result_t own = prepare_block(heap, range, size, kept);
    if (own == NW_OK && kept > 0)
        memcpy(heap->base + range->offset, old, kept);
    const nw_result_t result = publish_block(heap, range, size, own);
    if (range && result == NW_OK)
        *block = heap->base + range->offset;
    else if (range)
        nw_ranges_give_back(&heap->ranges, range);
    return result;
}

nw_result_t nw_heap_alloc_aligned(nw_heap_t *heap, size_t size, size_t alignment, void **block)
{
    if (!heap || !block)
        return nw_heap_refuse_null();
    *block = NULL;
    const nw_result_t result = check_alike(heap->comm, size, alignment);
    if (result != NW_OK)
        return result;
    if (alignment == 0 || (alignment & (alignment - 1)) || alignment > NW_HEAP_ALIGNMENT_MAX)
        return NW_FAIL(NW_ERR_ARGUMENT, "the alignment must be a power of two up to %zu, not %zu",
                       NW_HEAP_ALIGNMENT_MAX, alignment);
    return size == 0 ? NW_OK
                     : place(heap, size, nw_max_size(alignment, NW_CACHE_LINE), NULL, 0, block);
}

nw_result_t nw_heap_alloc(nw_heap_t *heap, size_t size, void **block)
{
    return nw_heap_alloc_aligned(heap, size, NW_CACHE_LINE, block);
}

static nw_result_t resize(nw_heap_t *heap, nw_range_t *range, size_t size, void **block)
{
    const size_t old_size = range->size;
    const bool fits = nw_ranges_resize(&heap->ranges, range, size);
    nw_result_t result = nw_agree(heap->comm, fits ? NW_OK : NW_ERR_NO_MEMORY);
    const bool stays = result == NW_OK;
    if (stays)
        result = publish_block(heap, range, size, prepare_block(heap, range, size, old_size));
    if (result != NW_OK && fits)
        nw_ranges_resize(&heap->ranges, range, old_size);
    if (stays || result != NW_ERR_NO_MEMORY)
        return result;
    result = place(heap, size, range->alignment, *block, nw_min_size(size, old_size), block);
    if (result == NW_OK)
        nw_ranges_give_back(&heap->ranges, range);
    return result;
}

nw_result_t nw_heap_realloc(nw_heap_t *heap, size_t size, void **block)
{
    if (!heap || !block)
        return nw_heap_refuse_null();
    const size_t offset = nw_heap_offset(heap, *block);
    nw_result_t result = nw_heap_barrier(heap);
    /* NULL must differ from a stray pointer, whose offset is SIZE_MAX. */
    if (result == NW_OK)
        result = check_alike(heap->comm, size, *block ? offset : SIZE_MAX - 1);
    if (result != NW_OK)
        return result;
    if (!*block)
        return nw_heap_alloc(heap, size, block);
    nw_range_t *range = nw_ranges_find(&heap->ranges, offset);
    if (!range)
        return NW_FAIL(NW_ERR_ARGUMENT, "%p is not a block of this heap", *block);
    if (size > 0)
        return resize(heap, range, size, block);
    nw_ranges_give_back(&heap->ranges, range);
    *block = NULL;
    return NW_OK;
}

nw_result_t nw_heap_free(nw_heap_t *heap, void *block)
{
    return nw_heap_realloc(heap, 0, &block);
}

nw_win_t *nw_heap_window(const nw_heap_t *heap)
{
    return heap ? heap->win : NULL;
}

size_t nw_heap_offset(const nw_heap_t *heap, const void *own)
{
    if (!heap || (uintptr_t)own - (uintptr_t)heap->base >= heap->used)
        return SIZE_MAX;
    return (size_t)((const char *)own - heap->base);
}

void *nw_heap_peer(const nw_heap_t *heap, const void *own, int rank)
{
    const size_t offset = nw_heap_offset(heap, own);
    char *base = offset == SIZE_MAX ? NULL : nw_win_base(heap->win, rank);
    return base ? base + offset : NULL;
}
