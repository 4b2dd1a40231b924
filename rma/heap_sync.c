/* Waiting on a heap's words, and the lock that is built on it: a queue in which each rank waits for
 * the one before it. Ranks are stored plus 1, so that 0 means none. */
#include "base/error.h"
#include "rma/departure.h"
#include "rma/heap.h"

typedef struct watch {
    const nw_win_t *win;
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
    const bool is_any_gone = watch->win->gone_members > 0;
    watch->has_held = watch->has_held || holds(watch);
    return watch->has_held || is_any_gone;
}

static nw_result_t await(nw_heap_t *heap, const int64_t *word, nw_comparison_t comparison,
                         int64_t value, const char *call)
{
    watch_t watch = {heap->win, word, comparison, value, false};
    if (!heap->expects_all)
        nw_win_expect_all(heap->win);
    heap->expects_all = true;
    nw_progress_watch(call, -1, is_over, &watch);
    return watch.has_held ? NW_OK : nw_win_blame(heap->win);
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

static int64_t own_name(const nw_heap_t *heap)
{
    return heap->win->rank + 1;
}

/* Replaces the last in the queue: if it is `*expected`, or with NULL whoever it is. That word is
 * kept by a rank that differs from lock to lock. */
static nw_result_t replace_last(nw_heap_t *heap, const nw_heap_lock_t *lock,
                                const int64_t *expected, int64_t desired, int64_t *found)
{
    const size_t offset = nw_heap_offset(heap, &lock->last);
    const int home = (int)(offset / NW_CACHE_LINE % (size_t)heap->win->size);
    const nw_result_t result =
        expected
            ? nw_compare_and_swap(heap->win, home, offset, expected, &desired, found, sizeof *found)
            : nw_fetch_and_op(heap->win, home, offset, &desired, found, NW_INT64, NW_REPLACE);
    return result == NW_OK ? nw_win_flush(heap->win, home) : result;
}

static nw_result_t tell(nw_heap_t *heap, int64_t name, const int64_t *word)
{
    const int64_t own = own_name(heap);
    return nw_put(heap->win, (int)name - 1, nw_heap_offset(heap, word), &own, sizeof own);
}

static nw_result_t get_ready(const nw_heap_t *heap, nw_heap_lock_t *lock)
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
    nw_result_t result = get_ready(heap, lock);
    if (result != NW_OK)
        return result;
    result = replace_last(heap, lock, NULL, own_name(heap), &previous);
    if (result == NW_OK && previous != 0)
        result = tell(heap, previous, &lock->next);
    if (result == NW_OK && previous != 0)
        result = await(heap, &lock->is_granted, NW_NOT_EQUAL, 0, "heap lock");
    lock->is_held = result == NW_OK;
    return result;
}

nw_result_t nw_heap_try_lock(nw_heap_t *heap, nw_heap_lock_t *lock, bool *is_taken)
{
    const int64_t nobody = 0;
    int64_t previous = 0;
    nw_result_t result = is_taken ? get_ready(heap, lock) : nw_heap_refuse_null();
    if (result != NW_OK || !is_taken)
        return result;
    result = replace_last(heap, lock, &nobody, own_name(heap), &previous);
    if (result == NW_OK && previous != 0 && heap->win->gone_members > 0)
        result = nw_win_blame(heap->win);
    *is_taken = result == NW_OK && previous == 0;
    lock->is_held = *is_taken;
    return result;
}

static nw_result_t pass_on(nw_heap_t *heap, nw_heap_lock_t *lock)
{
    const int64_t own = own_name(heap);
    int64_t last = 0;
    nw_result_t result = NW_OK;
    if (__atomic_load_n(&lock->next, __ATOMIC_RELAXED) == 0)
        result = replace_last(heap, lock, &own, 0, &last);
    if (result != NW_OK || last == own)
        return result;
    result = await(heap, &lock->next, NW_NOT_EQUAL, 0, "heap unlock");
    return result == NW_OK ? tell(heap, lock->next, &lock->is_granted) : result;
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
    const nw_result_t passed = pass_on(heap, lock);
    return passed != NW_OK ? passed : flushed;
}
