/* Epochs in which the target takes no part, and completion within an epoch. */
#include "base/clock.h"
#include "base/error.h"
#include "rma/departure.h"
#include "rma/origin.h"
#include "rma/path.h"
#include "rma/ticket_lock.h"

enum {
    FLUSHES_BETWEEN_POLLS = 16,
};

/* A program may poll a window in a loop that waits for nothing else. */
static void make_some_progress(nw_win_t *win)
{
    const unsigned count = atomic_load_explicit(&win->flushes, memory_order_relaxed) + 1;
    atomic_store_explicit(&win->flushes, count, memory_order_relaxed);
    if (count % FLUSHES_BETWEEN_POLLS == 0)
        nw_progress();
}

static nw_result_t complete(nw_win_t *win, int first, int end, bool results_only)
{
    nw_count_one_sided();
    make_some_progress(win);
    const nw_result_t result = nw_origin_settle(win, first, end, results_only);
    if (!results_only)
        atomic_thread_fence(memory_order_seq_cst);
    if (NW_UNLIKELY(atomic_load_explicit(&win->gone_members, memory_order_relaxed) > 0))
        for (const nw_member_t *target = &win->members[first]; target < &win->members[end];
             target++)
            if (nw_member_is_gone(target) && nw_member_is_open(win, target))
                return nw_member_blame(target);
    return result;
}

static nw_result_t flush(nw_win_t *win, int rank, bool results_only)
{
    if (win && rank == NW_ALL_TARGETS) {
        if (nw_win_epoch(win) == NW_EPOCH_NONE && !nw_win_has_chosen_targets(win))
            return NW_FAIL(NW_ERR_STATE, "no epoch is open, so there is nothing to flush");
        return complete(win, 0, win->size, results_only);
    }
    const nw_result_t result = nw_win_check_epoch(win, rank);
    return result == NW_OK ? complete(win, rank, rank + 1, results_only) : result;
}

nw_result_t nw_win_flush(nw_win_t *win, int rank)
{
    return flush(win, rank, false);
}

nw_result_t nw_win_flush_local(nw_win_t *win, int rank)
{
    return flush(win, rank, true);
}

void nw_win_sync(nw_win_t *win)
{
    if (win)
        make_some_progress(win);
    atomic_thread_fence(memory_order_seq_cst);
}

/* Whether this rank may not add a lock of that mode to those that it has on `target`. */
static bool cannot_nest(const nw_win_t *win, const nw_member_t *target, nw_lock_mode_t mode)
{
    return target->locks > 0 && (mode == NW_LOCK_EXCLUSIVE || nw_win_enforces(win, NW_RULE_LOCKS));
}

static nw_result_t check_lock(const nw_win_t *win, int first, int end, nw_lock_mode_t mode)
{
    if ((unsigned)mode > NW_LOCK_UNCHECKED)
        return NW_FAIL(NW_ERR_ARGUMENT, "%d is not a mode of locking", (int)mode);
    if (win->is_started && nw_win_enforces(win, NW_RULE_EPOCHS))
        return NW_FAIL(NW_ERR_STATE, "a lock cannot come inside a start: complete first");
    for (int rank = first; rank < end; rank++)
        if (cannot_nest(win, &win->members[rank], mode))
            return NW_FAIL(NW_ERR_STATE, "this process has locked rank %d already", rank);
    return NW_OK;
}

/* Nested locks share one hold of the target's. */
static nw_result_t acquire(nw_win_t *win, nw_member_t *target, nw_lock_mode_t mode,
                           uint64_t patience)
{
    if (target->locks == 0)
        target->lock_mode = NW_LOCK_UNCHECKED;
    if (mode != NW_LOCK_UNCHECKED && target->lock_mode == NW_LOCK_UNCHECKED) {
        const nw_result_t result = nw_ticket_lock_acquire(win, target, mode, patience);
        if (result != NW_OK)
            return result;
        target->lock_mode = mode;
    }
    target->locks++;
    return NW_OK;
}

static bool ends_hold(const nw_member_t *target)
{
    return target->locks == 1 && target->lock_mode != NW_LOCK_UNCHECKED;
}

/* A release by command follows the accesses, and shares their confirmation. */
static nw_result_t release(nw_win_t *win, int first, int end)
{
    nw_result_t failure = NW_OK;
    for (nw_member_t *target = &win->members[first]; target < &win->members[end]; target++) {
        if (target->control || !ends_hold(target))
            continue;
        nw_command_t unlock = {.kind = NW_COMMAND_UNLOCK, .value = target->lock_mode};
        const nw_result_t result = nw_origin_send(win, target, &unlock, NULL, NULL);
        if (result != NW_OK)
            failure = result;
    }
    const nw_result_t result = complete(win, first, end, false);
    for (nw_member_t *target = &win->members[first]; target < &win->members[end]; target++) {
        if (target->control && ends_hold(target))
            nw_ticket_lock_release(win, target->control, &win->members[win->rank],
                                   target->lock_mode);
        target->locks--;
    }
    return result != NW_OK ? result : failure;
}

nw_result_t nw_win_lock(nw_win_t *win, int rank, nw_lock_mode_t mode)
{
    if (!nw_win_has_rank(win, rank))
        return nw_win_refuse_rank(win, rank);
    nw_result_t result = check_lock(win, rank, rank + 1, mode);
    if (result == NW_OK)
        result = acquire(win, &win->members[rank], mode, NW_ENDLESS_PATIENCE);
    if (result != NW_OK)
        return result;
    nw_win_set_epoch(win, NW_EPOCH_NONE);
    win->locks++;
    return NW_OK;
}

nw_result_t nw_win_unlock(nw_win_t *win, int rank)
{
    if (!nw_win_has_rank(win, rank))
        return nw_win_refuse_rank(win, rank);
    if (win->members[rank].locks == 0 ||
        (win->is_all_locked && nw_win_enforces(win, NW_RULE_LOCKS)))
        return NW_FAIL(NW_ERR_STATE, "this process has no lock of its own on rank %d", rank);
    const nw_result_t result = release(win, rank, rank + 1);
    win->locks--;
    return result;
}

/* Takes every lock or none. *blocker is then the rank whose lock it could not get. */
static nw_result_t try_to_acquire_all(nw_win_t *win, nw_lock_mode_t mode, uint64_t patience,
                                      int *blocker)
{
    for (int rank = 0; rank < win->size; rank++) {
        const bool must_wait = rank == 0 || mode == NW_LOCK_EXCLUSIVE;
        const nw_result_t result =
            acquire(win, &win->members[rank], mode, must_wait ? NW_ENDLESS_PATIENCE : patience);
        if (result != NW_OK) {
            release(win, 0, rank);
            *blocker = rank;
            return result;
        }
    }
    return NW_OK;
}

/* The writer that holds one lock may be waiting for another that this rank has taken, so it lets
 * all go and waits for that writer alone. Its patience doubles, or busy writers could starve it. */
static nw_result_t acquire_all(nw_win_t *win, nw_lock_mode_t mode)
{
    for (uint64_t patience = NW_MILLISECOND;; patience *= 2) {
        int blocker = 0;
        nw_result_t result = try_to_acquire_all(win, mode, patience, &blocker);
        if (result != NW_ERR_CANCELLED)
            return result;
        result = acquire(win, &win->members[blocker], mode, NW_ENDLESS_PATIENCE);
        if (result == NW_OK)
            result = release(win, blocker, blocker + 1);
        if (result != NW_OK)
            return result;
    }
}

nw_result_t nw_win_lock_all(nw_win_t *win, nw_lock_mode_t mode)
{
    if (!win)
        return nw_win_refuse_null();
    nw_result_t result = check_lock(win, 0, win->size, mode);
    if (result == NW_OK)
        result = acquire_all(win, mode);
    if (result != NW_OK)
        return result;
    nw_win_set_epoch(win, NW_EPOCH_NONE);
    win->is_all_locked = true;
    win->locks += win->size;
    return NW_OK;
}

static bool has_locked_all(const nw_win_t *win)
{
    for (int rank = 0; rank < win->size; rank++)
        if (win->members[rank].locks == 0)
            return false;
    return win->is_all_locked || !nw_win_enforces(win, NW_RULE_LOCKS);
}

nw_result_t nw_win_unlock_all(nw_win_t *win)
{
    if (!win)
        return nw_win_refuse_null();
    if (!has_locked_all(win))
        return NW_FAIL(NW_ERR_STATE, "this process has not locked all ranks");
    const nw_result_t result = release(win, 0, win->size);
    win->is_all_locked = false;
    win->locks -= win->size;
    return result;
}
