/* Waiting on a heap's words, and the MCS queue lock that is built on it. Ranks are stored plus 1,
 * so that 0 means none. */
#include "base/error.h"
#include "rma/heap/heap.h"
#include "rma/region/liveness.h"

typedef struct watch {
    const nw_region_t *region;
    const int64_t *word;
    nw_comparison_t comparison;
    int64_t value;
    bool has_held;
} watch_t;

static bool holds(const watch_t *watch)
{
    /* Pairs with the fence in the writer's flush. */
    const int64_t word = __atomic_load_n(watch->word, __ATOMIC_ACQUIRE);
    switch (watch->comparison) {
    case NW_EQUAL:
        return word == watch->value;
    case NW_NOT_EQUAL:
        return word != watch->value;
    case NW_LESS:
        return word < watch->value;
    case NW_LESS_OR_EQUAL:
        return word <= watch->value;
    case NW_GREATER:
        return word > watch->value;
    default:
        return word >= watch->value;
    }
}

/* The word is read last, in case its writer went right after writing it. */
static bool is_over(void *context)
{
    watch_t *watch = context;
    const bool has_any_ended = watch->region->ended_members > 0;
    watch->has_held = watch->has_held || holds(watch);
    return watch->has_held || has_any_ended;
}

static nw_result_t await(nw_heap_t *heap, const int64_t *word, nw_comparison_t comparison,
                         int64_t value, const char *call)
{
    watch_t watch = {heap->region, word, comparison, value, false};
    if (!heap->watches_all)
        nw_region_watch_all(heap->region);
    heap->watches_all = true;
    nw_progress_watch(call, -1, is_over, &watch);
    return watch.has_held ? NW_OK : nw_region_explain_end(heap->region);
}

static nw_result_t check_words(const nw_heap_t *heap, const void *first, size_t size)
{
    if (!heap)
        return nw_heap_refuse_null();
    const size_t offset = nw_heap_offset(heap, first);
    if (offset % sizeof(int64_t) != 0 || offset + size > heap->used)
        return NW_FAIL(NW_ERR_ARGUMENT, "%p is not an aligned word of this rank's heap", first);
    return NW_OK;
}

nw_result_t nw_heap_wait_until(nw_heap_t *heap, const int64_t *word, nw_comparison_t comparison,
                               int64_t value)
{
    if ((unsigned)comparison > NW_GREATER_OR_EQUAL)
        return NW_FAIL(NW_ERR_ARGUMENT, "%d is not an nw_comparison_t", (int)comparison);
    const nw_result_t result = check_words(heap, word, sizeof *word);
    return result == NW_OK ? await(heap, word, comparison, value, "heap wait") : result;
}

static int64_t own_id(const nw_heap_t *heap)
{
    return heap->region->rank + 1;
}

/* Replaces the last in the queue: if it is `*expected`, or with NULL whoever it is. That word is
 * kept by a rank that differs from lock to lock. */
static nw_result_t swap_tail(nw_heap_t *heap, const nw_heap_lock_t *lock, const int64_t *expected,
                             int64_t desired, int64_t *found)
{
    const size_t offset = nw_heap_offset(heap, &lock->last);
    const int home = (int)(offset / NW_CACHE_LINE % (size_t)heap->region->size);
    const nw_result_t result =
        expected
            ? nw_compare_and_swap(heap->win, home, offset, expected, &desired, found, sizeof *found)
            : nw_fetch_and_op(heap->win, home, offset, &desired, found, NW_INT64, NW_REPLACE);
    return result == NW_OK ? nw_win_flush(heap->win, home) : result;
}

static nw_result_t signal_rank(nw_heap_t *heap, int64_t id, const int64_t *word)
{
    const int64_t own = own_id(heap);
    return nw_put(heap->win, (int)id - 1, nw_heap_offset(heap, word), &own, sizeof own);
}

static nw_result_t prepare_lock(const nw_heap_t *heap, nw_heap_lock_t *lock)
{
    const nw_result_t result = check_words(heap, lock, sizeof *lock);
    if (result != NW_OK)
        return result;
    if (lock->is_held)
        return NW_FAIL(NW_ERR_STATE, "this rank holds the lock already");
    lock->next = 0;
    lock->is_granted = 0;
    return NW_OK;
}

nw_result_t nw_heap_lock(nw_heap_t *heap, nw_heap_lock_t *lock)
{
    int64_t previous = 0;
    nw_result_t result = prepare_lock(heap, lock);
    if (result != NW_OK)
        return result;
    result = swap_tail(heap, lock, NULL, own_id(heap), &previous);
    if (result == NW_OK && previous != 0)
        result = signal_rank(heap, previous, &lock->next);
    if (result == NW_OK && previous != 0)
        result = await(heap, &lock->is_granted, NW_NOT_EQUAL, 0, "heap lock");
    lock->is_held = result == NW_OK;
    return result;
}

nw_result_t nw_heap_try_lock(nw_heap_t *heap, nw_heap_lock_t *lock, bool *is_taken)
{
    const int64_t nobody = 0;
    int64_t previous = 0;
    nw_result_t result = is_taken ? prepare_lock(heap, lock) : nw_heap_refuse_null();
    if (result != NW_OK || !is_taken)
        return result;
    result = swap_tail(heap, lock, &nobody, own_id(heap), &previous);
    if (result == NW_OK && previous != 0 && heap->region->ended_members > 0)
        result = nw_region_explain_end(heap->region);
    *is_taken = result == NW_OK && previous == 0;
    lock->is_held = *is_taken;
    return result;
}

static nw_result_t hand_over(nw_heap_t *heap, nw_heap_lock_t *lock)
{
    const int64_t own = own_id(heap);
    int64_t last = 0;
    nw_result_t result = NW_OK;
    if (__atomic_load_n(&lock->next, __ATOMIC_RELAXED) == 0)
        result = swap_tail(heap, lock, &own, 0, &last);
    if (result != NW_OK || last == own)
        return result;
    result = await(heap, &lock->next, NW_NOT_EQUAL, 0, "heap unlock");
    return result == NW_OK ? signal_rank(heap, lock->next, &lock->is_granted) : result;
}

nw_result_t nw_heap_unlock(nw_heap_t *heap, nw_heap_lock_t *lock)
{
    const nw_result_t result = check_words(heap, lock, sizeof *lock);
    if (result != NW_OK)
        return result;
    if (!lock->is_held)
        return NW_FAIL(NW_ERR_STATE, "this rank does not hold the lock");
    lock->is_held = false;
    const nw_result_t flushed = nw_win_flush(heap->win, NW_ALL_TARGETS);
    const nw_result_t passed = hand_over(heap, lock);
    return passed != NW_OK ? passed : flushed;
}
