#include "rma/access/update.h"

#include "base/clock.h"
#include "base/copy.h"
#include "base/error.h"
#include "base/reduce.h"
#include "rma/access/burst.h"
#include "rma/access/mapped.h"
#include "rma/access/offer.h"
#include "rma/access/path.h"
#include "rma/completion/origin.h"
#include "rma/region/liveness.h"

enum {
    SPINS_BETWEEN_POLLS = 64,
    SMALLEST_CLAIMED = 2 << 10,
};

/* Longer than the lock is held, unless the holder loses its CPU. */
static const uint64_t longest_pause = 50 * NW_MICROSECOND;

/* An update, or what is left of it. */
typedef struct work {
    nw_access_t rest;
    size_t done;
    size_t size;
    const struct iovec *block; /* the next one, if a vectored layout is updated in place */
    size_t within;             /* how much of it is done */
} work_t;

bool nw_region_has_lost(const nw_region_t *region, nw_update_lock_t *lock)
{
    uint32_t holder = lock->holder;
    if (holder == 0 || !nw_member_has_ended(&region->members[nw_update_holder_rank(holder)]))
        return false;
    if (!nw_update_holder_has_word(holder))
        return lock->holder == holder;
    atomic_compare_exchange_strong(&lock->holder, &holder, 0);
    return false;
}

NW_INLINE bool try_lock(const nw_region_t *region, nw_update_lock_t *lock, bool is_word)
{
    return nw_update_try_lock(lock, nw_update_holder(region->rank, is_word), &region->update_locks);
}

static bool try_own_lock(const nw_region_t *region, bool is_word)
{
    nw_update_lock_t *lock = &region->control->update_lock;
    bool is_taken = try_lock(region, lock, is_word);
    if (!is_taken && !atomic_load_explicit(&lock->is_wanted, memory_order_relaxed)) {
        atomic_store_explicit(&lock->is_wanted, true, memory_order_relaxed);
        for (const uint64_t end = nw_clock_now() + longest_pause;
             !is_taken && nw_clock_now() < end;)
            is_taken = lock->holder == 0 && try_lock(region, lock, is_word);
    }
    atomic_store_explicit(&lock->is_wanted, !is_taken, memory_order_relaxed);
    return is_taken;
}

/* The lock is held so briefly that nobody sleeps for it. Its holder may be stopped all the same, so
 * all other work goes on meanwhile. */
NW_OUT_OF_LINE static nw_result_t await_lock(nw_region_t *region, nw_update_lock_t *lock,
                                             bool is_word)
{
    for (unsigned spins = 1; lock->holder != 0 || !try_lock(region, lock, is_word); spins++) {
        if (spins % SPINS_BETWEEN_POLLS != 0)
            continue;
        if (nw_region_has_lost(region, lock))
            return nw_region_explain_end(region);
        nw_progress();
    }
    return NW_OK;
}

NW_INLINE nw_result_t take_lock(nw_region_t *region, nw_update_lock_t *lock, bool is_word)
{
    return NW_LIKELY(try_lock(region, lock, is_word)) ? NW_OK : await_lock(region, lock, is_word);
}

NW_COLD static void yield_to_owner(const nw_update_lock_t *lock)
{
    const uint64_t end = nw_clock_now() + longest_pause;
    while (lock->is_wanted && nw_clock_now() < end)
        continue;
}

NW_INLINE void drop_lock(const nw_region_t *region, nw_update_lock_t *lock, bool was_word)
{
    nw_update_unlock(lock, nw_update_holder(region->rank, was_word));
    if (NW_UNLIKELY(atomic_load_explicit(&lock->is_wanted, memory_order_relaxed)) &&
        lock != &region->control->update_lock)
        yield_to_owner(lock);
}

/* A guess: the target uses its memory between active epochs, and other origins' updates take it. */
NW_INLINE bool are_lines_elsewhere(const nw_region_t *region, const nw_update_lock_t *lock)
{
    const uint32_t last = atomic_load_explicit(&lock->last_holder, memory_order_relaxed);
    return atomic_load_explicit(&region->is_in_active_epoch, memory_order_relaxed) ||
           nw_update_holder_rank(last) != region->rank;
}

/* Lines that are fetched and then written would otherwise be asked of their owner twice. */
NW_INLINE bool gains_from_claim(const nw_region_t *region, const nw_update_lock_t *lock,
                                nw_update_t update, const void *result, size_t size)
{
    return result && size > SMALLEST_CLAIMED && update.action != NW_ACTION_KEEP &&
           are_lines_elsewhere(region, lock);
}

static void claim_lines(const char *place, size_t size)
{
    for (size_t offset = 0; offset < size; offset += NW_CACHE_LINE)
        __builtin_prefetch(place + offset, 1);
}

/* With plain loads and stores. `earlier` may be NULL. Says whether it has stored to `place`. */
NW_INLINE bool apply(const nw_region_t *region, nw_update_t update, void *place,
                     const void *operand, void *earlier, size_t size)
{
    if (earlier)
        nw_store(earlier, place, size);
    switch ((nw_action_t)update.action) {
    case NW_ACTION_COMBINE:
        nw_combiners[update.type][update.op](place, place, operand, size);
        break;
    case NW_ACTION_REPLACE:
        nw_store(place, operand, size);
        break;
    case NW_ACTION_COMPARE:
        /* A put may land between two reads, so what is compared is what was fetched. */
        if (memcmp(earlier ? earlier : place, operand, size) != 0)
            return false;
        nw_store(place, (const char *)operand + size, size);
        break;
    case NW_ACTION_CUSTOM:
        region->custom(update.code, place, operand, size);
        break;
    case NW_ACTION_KEEP:
        return false;
    }
    return true;
}

/* One update by the CPU's own atomic instructions, for each width of word. */
#define DEFINE_WORD_UPDATE(name, word_t)                                                           \
    NW_INLINE void name(const nw_region_t *region, nw_update_t update, void *place,                \
                        const void *operand, void *result)                                         \
    {                                                                                              \
        _Atomic(word_t) *word = place;                                                             \
        word_t old = 0;                                                                            \
        if (update.action != NW_ACTION_KEEP)                                                       \
            memcpy(&old, operand, sizeof old);                                                     \
        if (update.action == NW_ACTION_COMBINE && update.op == NW_SUM && update.type < NW_FLOAT && \
            update.unit == sizeof old) {                                                           \
            old = atomic_fetch_add(word, old);                                                     \
        } else if (update.action == NW_ACTION_REPLACE) {                                           \
            old = atomic_exchange(word, old);                                                      \
        } else {                                                                                   \
            if (update.action != NW_ACTION_COMPARE)                                                \
                old = *word;                                                                       \
            for (word_t new = old; apply(region, update, &new, operand, NULL, sizeof new) &&       \
                                   !atomic_compare_exchange_strong(word, &old, new);)              \
                new = old;                                                                         \
        }                                                                                          \
        if (result)                                                                                \
            memcpy(result, &old, sizeof old);                                                      \
    }

DEFINE_WORD_UPDATE(update_32_bits, uint32_t)
DEFINE_WORD_UPDATE(update_64_bits, uint64_t)

NW_INLINE uint64_t sum_of_words(nw_type_t type, uint64_t word, const void *operand)
{
    union {
        uint64_t integer;
        double real;
    } sum = {word}, term;
    memcpy(&term, operand, sizeof term);
    if (type == NW_DOUBLE)
        sum.real += term.real;
    else
        sum.integer += term.integer;
    return sum.integer;
}

/* Under the lock. One store, and none if nothing changes, so that neither this rank's death nor a
 * poll that adds 0 can spoil the word. */
NW_INLINE void apply_to_word(const nw_region_t *region, nw_update_t update, void *place,
                             const void *operand, void *result, size_t size)
{
    uint64_t old = 0;
    nw_store(&old, place, size);
    uint64_t new = old;
    if (update.action == NW_ACTION_COMBINE && update.op == NW_SUM && update.unit == sizeof new)
        new = sum_of_words((nw_type_t)update.type, old, operand);
    else
        apply(region, update, &new, operand, NULL, size);
    if (new != old)
        nw_store(place, &new, size);
    if (result)
        nw_store(result, &old, size);
}

NW_INLINE void apply_under_lock(const nw_region_t *region, nw_update_t update, void *place,
                                const void *operand, void *result, size_t size, bool has_word)
{
    if (has_word && size == sizeof(uint64_t))
        apply_to_word(region, update, place, operand, result, sizeof(uint64_t));
    else if (has_word)
        apply_to_word(region, update, place, operand, result, sizeof(uint32_t));
    else
        apply(region, update, place, operand, result, size);
}

/* A custom function must run exactly once, so it cannot be in a compare-and-swap loop. */
NW_INLINE bool is_word(nw_update_t update, const void *place, size_t size)
{
    return (size == sizeof(uint64_t) || size == sizeof(uint32_t)) &&
           ((uintptr_t)place & (size - 1)) == 0 && update.action != NW_ACTION_CUSTOM;
}

NW_INLINE bool try_update_word(const nw_region_t *region, const nw_update_lock_t *lock, void *place,
                               size_t size, nw_update_t update, const void *operand, void *result)
{
    nw_update_lock_t *own = &region->control->update_lock;
    if (!nw_update_try_lock_shared(lock, own))
        return false;
    if (size == sizeof(uint64_t))
        update_64_bits(region, update, place, operand, result);
    else
        update_32_bits(region, update, place, operand, result);
    nw_update_unlock_shared(own);
    return true;
}

bool nw_region_try_update_own(const nw_region_t *region, void *place, size_t size,
                              nw_update_t update, const void *operand, void *result)
{
    nw_update_lock_t *lock = &region->control->update_lock;
    const bool has_word = is_word(update, place, size);
    if (has_word && try_update_word(region, lock, place, size, update, operand, result)) {
        if (atomic_load_explicit(&lock->is_wanted, memory_order_relaxed))
            atomic_store_explicit(&lock->is_wanted, false, memory_order_relaxed);
        return true;
    }
    if (!try_own_lock(region, has_word))
        return false;
    apply_under_lock(region, update, place, operand, result, size, has_word);
    nw_update_unlock(lock, nw_update_holder(region->rank, has_word));
    return true;
}

static size_t next_piece(const work_t *work)
{
    const size_t left = work->size - work->done;
    const size_t most = NW_UPDATE_PIECE;
    return left <= most ? left : most - most % work->rest.update.unit;
}

static void advance(work_t *work, size_t size)
{
    work->done += size;
    nw_access_advance(&work->rest, size);
}

/* Of each element, from the first byte that has changed to the last. */
static bool write_changes(const nw_path_t *path, size_t within, const char *before,
                          const char *after, size_t size, size_t unit)
{
    for (size_t start = 0; start < size; start += unit) {
        size_t first = start;
        size_t end = start + unit;
        while (first < end && before[first] == after[first])
            first++;
        while (end > first && before[end - 1] == after[end - 1])
            end--;
        if (first < end && !nw_path_write(path, within + first, after + first, end - first))
            return false;
    }
    return true;
}

/* The transport fails from its first write on, if at all, so no element is updated twice. */
NW_OUT_OF_LINE static bool update_a_copy_with_gaps(const nw_region_t *region, const nw_path_t *path,
                                                   const work_t *work, size_t size)
{
    alignas(NW_CACHE_LINE) char before[NW_UPDATE_PIECE];
    alignas(NW_CACHE_LINE) char after[NW_UPDATE_PIECE];
    if (!nw_path_read(path, work->done, before, size))
        return false;
    nw_copy(after, before, size);
    apply(region, work->rest.update, after, work->rest.operand, work->rest.result, size);
    return write_changes(path, work->done, before, after, size, work->rest.update.unit);
}

NW_OUT_OF_LINE static bool update_a_copy(const nw_region_t *region, const nw_path_t *path,
                                         const work_t *work, size_t size)
{
    alignas(NW_CACHE_LINE) char copy[NW_UPDATE_PIECE];
    const bool needs_earlier = work->rest.result || work->rest.update.action != NW_ACTION_REPLACE;
    if (needs_earlier && !nw_path_read(path, work->done, copy, size))
        return false;
    /* Writing back what a failed comparison has read would undo a put made since. */
    const bool has_stored =
        apply(region, work->rest.update, copy, work->rest.operand, work->rest.result, size);
    return !has_stored || nw_path_write(path, work->done, copy, size);
}

bool nw_region_try_update_own_scattered(const nw_region_t *region, const nw_layout_t *places,
                                        const nw_access_t *access)
{
    if (!try_own_lock(region, false))
        return false;
    update_a_copy(region, &(nw_path_t){NW_PATH_SCATTERED, .places = places},
                  &(work_t){.rest = *access}, places->size);
    nw_update_unlock(&region->control->update_lock, nw_update_holder(region->rank, false));
    return true;
}

/* Block by block and in place, so that a place that comes twice is updated twice. */
NW_OUT_OF_LINE static void update_blocks(const nw_region_t *region, work_t *work, size_t size)
{
    nw_access_t access = work->rest;
    while (size > 0) {
        const size_t step = nw_min_size(work->block->iov_len - work->within, size);
        if (step > 0)
            apply(region, access.update, (char *)work->block->iov_base + work->within,
                  access.operand, access.result, step);
        nw_access_advance(&access, step);
        size -= step;
        work->within += step;
        if (work->within == work->block->iov_len) {
            work->block++;
            work->within = 0;
        }
    }
}

void nw_region_update_blocks(const nw_region_t *region, const struct iovec *blocks, size_t size,
                             const nw_access_t *access)
{
    update_blocks(region, &(work_t){*access, .size = size, .block = blocks}, size);
}

/* Leaves the rest of the work undone if the transport fails. */
static nw_result_t update_directly(nw_region_t *region, const nw_path_t *path, work_t *work)
{
    nw_update_lock_t *lock = &path->target->part.control->update_lock;
    const bool claims =
        path->kind == NW_PATH_MAPPED &&
        gains_from_claim(region, lock, work->rest.update, work->rest.result, work->size);
    while (work->done < work->size) {
        const size_t size = next_piece(work);
        const nw_result_t result = take_lock(region, lock, false);
        if (result != NW_OK)
            return result;
        if (claims)
            claim_lines(path->place + work->done, size);
        bool is_done = true;
        if (path->kind == NW_PATH_MAPPED)
            apply(region, work->rest.update, path->place + work->done, work->rest.operand,
                  work->rest.result, size);
        else if (work->block)
            update_blocks(region, work, size);
        else if (work->rest.update.has_gaps)
            is_done = update_a_copy_with_gaps(region, path, work, size);
        else
            is_done = update_a_copy(region, path, work, size);
        drop_lock(region, lock, false);
        if (!is_done)
            break;
        advance(work, size);
    }
    if (region->wakes_target)
        nw_member_wake(path->target);
    return NW_OK;
}

static nw_result_t update_mapped(nw_region_t *region, const nw_path_t *path, nw_win_range_t range,
                                 work_t *work)
{
    const nw_mapped_access_t access = nw_mapped_begin(region, path->target, range, &work->rest);
    advance(work, access.done);
    const nw_result_t result = update_directly(region, path, work);
    nw_turn_end(access.turn, access.surcharge);
    return result;
}

/* After an offer that it has missed. It must make the update if it has another window there. It had
 * better if it is about to poll, or if each element would take a system call. */
static bool is_for_owner(const nw_region_t *region, const nw_member_t *target, nw_update_t update)
{
    return target->part.control->is_aliased || nw_is_about_to_poll(region, target) ||
           (update.has_gaps && nw_has_bursts(region, target));
}

NW_OUT_OF_LINE static nw_result_t update_on_any_path(nw_region_t *region, int rank, size_t offset,
                                                     work_t *work)
{
    const bool joins_burst = nw_joins_burst(region, &region->members[rank], work->size);
    if (!joins_burst)
        nw_burst_settle(region, &region->members[rank]);
    nw_path_t path;
    nw_result_t result = nw_path_find(region, rank, offset, work->size, true, &path);
    if (result != NW_OK)
        return result;
    nw_count_one_sided();
    const nw_win_range_t range = {offset, work->size};
    if (joins_burst)
        return nw_burst_send(region, path.target, &range, 1, work->rest);
    if (path.kind == NW_PATH_MAPPED)
        return update_mapped(region, &path, range, work);
    if (path.kind == NW_PATH_TRANSPORT)
        advance(work, nw_offer_access(region, path.target, &range, 1, &work->rest));
    if (path.kind != NW_PATH_COMMANDS && !is_for_owner(region, path.target, work->rest.update))
        result = update_directly(region, &path, work);
    while (result == NW_OK && work->done < work->size) {
        nw_command_t command = {.kind = work->rest.result ? NW_COMMAND_FETCH : NW_COMMAND_UPDATE,
                                .size = (uint32_t)next_piece(work),
                                .offset = offset + work->done,
                                .update = work->rest.update};
        result =
            nw_origin_send(region, path.target, &command, work->rest.operand, work->rest.result);
        advance(work, command.size);
    }
    return result;
}

/* Where to update a mapped range, once the target's lock is taken for `holder`. */
NW_INLINE char *try_lock_at_once(const nw_region_t *region, int rank, size_t offset, size_t size,
                                 uint32_t holder)
{
    char *const place = nw_path_mapped(region, rank, offset, size);
    if (NW_UNLIKELY(!place || region->wakes_target ||
                    (nw_update_holder_has_word(holder) && (uintptr_t)place % size != 0)))
        return NULL;
    nw_update_lock_t *const lock = &region->members[rank].part.control->update_lock;
    return NW_LIKELY(!atomic_load_explicit(&lock->is_wanted, memory_order_relaxed) &&
                     nw_update_try_lock_unbiased(lock, holder))
               ? place
               : NULL;
}

inline bool nw_region_try_add(const nw_region_t *region, int rank, size_t offset, nw_type_t type,
                              const void *operand, void *result)
{
    const uint32_t holder = nw_update_holder(region->rank, true);
    char *const place = try_lock_at_once(region, rank, offset, sizeof(uint64_t), holder);
    if (!place)
        return false;
    const nw_update_t sum = {.type = (uint16_t)type,
                             .op = NW_SUM,
                             .action = NW_ACTION_COMBINE,
                             .unit = sizeof(uint64_t)};
    apply_to_word(region, sum, place, operand, result, sizeof(uint64_t));
    nw_update_unlock(&region->members[rank].part.control->update_lock, holder);
    nw_count_one_sided();
    return true;
}

inline bool nw_region_try_combine(const nw_region_t *region, int rank, size_t offset, size_t size,
                                  nw_combine_fn *combine, const void *operand)
{
    const uint32_t holder = nw_update_holder(region->rank, false);
    char *const place = try_lock_at_once(region, rank, offset, size, holder);
    if (!place)
        return false;
    nw_update_lock_t *const lock = &region->members[rank].part.control->update_lock;
    combine(place, place, operand, size);
    nw_update_unlock(lock, holder);
    nw_count_one_sided();
    return true;
}

nw_result_t nw_region_update(nw_region_t *region, int rank, size_t offset, size_t size,
                             nw_update_t update, const void *operand, void *result)
{
    char *place = nw_path_mapped(region, rank, offset, size);
    if (NW_UNLIKELY(!place || size == 0 || size > NW_UPDATE_PIECE))
        return update_on_any_path(region, rank, offset,
                                  &(work_t){{update, false, operand, result}, .size = size});
    nw_count_one_sided();
    const nw_member_t *target = &region->members[rank];
    nw_update_lock_t *lock = &target->part.control->update_lock;
    const bool has_word = is_word(update, place, size);
    if (!has_word || !try_update_word(region, lock, place, size, update, operand, result)) {
        const nw_result_t outcome = take_lock(region, lock, has_word);
        if (NW_UNLIKELY(outcome != NW_OK))
            return outcome;
        if (gains_from_claim(region, lock, update, result, size))
            claim_lines(place, size);
        apply_under_lock(region, update, place, operand, result, size, has_word);
        drop_lock(region, lock, has_word);
    }
    if (NW_UNLIKELY(region->wakes_target))
        nw_member_wake(target);
    return NW_OK;
}

static bool is_vector_of_elements(const nw_layout_t *places, size_t unit)
{
    if (places->kind != NW_LAYOUT_VECTORED)
        return false;
    size_t lengths = 0;
    const struct iovec *block = places->base;
    for (size_t left = places->size; left > 0; left -= block++->iov_len)
        lengths |= block->iov_len;
    return lengths % unit == 0; /* which is a power of two */
}

nw_result_t nw_region_update_scattered(nw_region_t *region, int rank, const nw_layout_t *places,
                                       nw_update_t update, const void *operand, void *result)
{
    nw_member_t *target = &region->members[rank];
    if (!target->part.data && rank != region->rank)
        return NW_FAIL(NW_ERR_ARGUMENT, "rank %d is not mapped here", rank);
    const nw_path_t path = {NW_PATH_SCATTERED, target, .places = places};
    work_t work = {{update, false, operand, result}, .size = places->size};
    if (is_vector_of_elements(places, update.unit))
        work.block = places->base;
    nw_count_one_sided();
    return update_directly(region, &path, &work);
}
