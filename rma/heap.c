#include "rma/heap.h"

#include "base/error.h"
#include "base/pages.h"
#include "rma/active.h"
#include "rma/memory.h"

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

static void free_heap(nw_heap_t *heap)
{
    nw_ranges_destroy(&heap->ranges);
    free(heap);
}

/* Each rank moves the start of its part to where its own address has the largest alignment. */
static nw_result_t align_parts(nw_heap_t *heap, uint32_t *shifts)
{
    nw_win_t *win = heap->win;
    const uint32_t own =
        (uint32_t)(-(uintptr_t)nw_win_base(win, win->rank) % NW_HEAP_ALIGNMENT_MAX);
    const nw_result_t result = nw_allgather(heap->comm, &own, shifts, sizeof own);
    if (result != NW_OK)
        return result;
    for (int rank = 0; rank < win->size; rank++) {
        nw_member_t *member = &win->members[rank];
        member->size = 0;
        if (member->data)
            member->data += shifts[rank];
    }
    heap->base = nw_win_base(win, win->rank);
    return nw_win_lock_all(win, NW_LOCK_UNCHECKED);
}

static nw_result_t begin(const nw_heap_options_t *options, nw_heap_t **heap)
{
    if (options->capacity == 0 || options->capacity > PTRDIFF_MAX / 2)
        return NW_FAIL(NW_ERR_ARGUMENT, "a heap cannot have %zu bytes", options->capacity);
    *heap = calloc(1, sizeof **heap);
    if (*heap) {
        (*heap)->options = *options;
        (*heap)->options.capacity = nw_whole_pages(options->capacity);
    }
    if (!*heap || !nw_ranges_init(&(*heap)->ranges, (*heap)->options.capacity))
        return NW_FAIL(NW_ERR_NO_MEMORY, "no memory for a heap's records");
    return NW_OK;
}

/* On failure there is no window. */
static nw_result_t open_window(nw_heap_t *heap)
{
    nw_result_t result = check_alike(heap->comm, heap->options.capacity, 0);
    if (result == NW_OK)
        result = nw_win_create_for_heap(heap->comm, heap->options.capacity + NW_HEAP_ALIGNMENT_MAX,
                                        &heap->win);
    if (result != NW_OK)
        return result;
    uint32_t *shifts = malloc((size_t)heap->comm->size * sizeof *shifts);
    if (!shifts)
        result = NW_FAIL(NW_ERR_NO_MEMORY, "no memory for a list of ranks");
    result = nw_agree(heap->comm, result);
    if (result == NW_OK && shifts)
        result = align_parts(heap, shifts);
    free(shifts);
    if (result != NW_OK)
        nw_win_free(heap->win);
    return result;
}

nw_result_t nw_heap_create(nw_comm_t *comm, const nw_heap_options_t *options, nw_heap_t **heap)
{
    if (heap)
        *heap = NULL;
    if (!comm)
        return nw_comm_refuse(comm, 0);
    nw_heap_t *made = NULL;
    const nw_result_t own = options && heap ? begin(options, &made) : nw_heap_refuse_null();
    nw_result_t result = nw_agree(comm, own);
    if (result == NW_OK && own == NW_OK) {
        made->comm = comm;
        result = open_window(made);
    }
    if (result == NW_OK && own == NW_OK) {
        made->win->heap = made;
        made->win->free_heap = free_heap;
        *heap = made;
    } else if (made) {
        free_heap(made);
    }
    return result;
}

nw_result_t nw_heap_destroy(nw_heap_t *heap)
{
    return nw_win_free(nw_heap_window(heap));
}

nw_result_t nw_heap_barrier(nw_heap_t *heap)
{
    return heap ? nw_win_meet(heap->win, "heap barrier") : nw_heap_refuse_null();
}

static nw_result_t prepare_up_to(nw_heap_t *heap, size_t end)
{
    if (end <= heap->prepared)
        return NW_OK;
    const size_t size =
        nw_min_size(nw_round_up(end, SMALLEST_GROWTH), heap->options.capacity) - heap->prepared;
    const nw_result_t result = nw_win_reserve(heap->win, heap->prepared, size);
    if (result != NW_OK)
        return result;
    if (heap->options.prepare &&
        !heap->options.prepare(heap->options.context, heap->base + heap->prepared, size))
        return NW_FAIL(NW_ERR_NO_MEMORY, "the heap's hook could not prepare %zu more bytes", size);
    heap->prepared += size;
    nw_engine_lock();
    heap->win->reserved = heap->prepared;
    nw_engine_unlock();
    return NW_OK;
}

/* Makes a range ready, and zeroes it from byte `kept` on. */
static nw_result_t furnish(nw_heap_t *heap, const nw_range_t *range, size_t size, size_t kept)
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
static nw_result_t admit(nw_heap_t *heap, const nw_range_t *range, size_t size, nw_result_t own)
{
    const nw_result_t result = nw_agree(heap->comm, own);
    nw_member_t *members = heap->win->members;
    if (result == NW_OK && range && range->offset + size > members->size)
        for (int rank = 0; rank < heap->win->size; rank++)
            members[rank].size = range->offset + size;
    return result;
}

/* Collective. The new block starts with `kept` bytes from `old`. */
static nw_result_t place(nw_heap_t *heap, size_t size, size_t alignment, const void *old,
                         size_t kept, void **block)
{
    nw_range_t *range = nw_ranges_take(&heap->ranges, size, alignment);
    const nw_result_t own = furnish(heap, range, size, kept);
    if (own == NW_OK && kept > 0)
        memcpy(heap->base + range->offset, old, kept);
    const nw_result_t result = admit(heap, range, size, own);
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
        result = admit(heap, range, size, furnish(heap, range, size, old_size));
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
