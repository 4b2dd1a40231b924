/* Passive target synchronisation: locks, and flushes within any epoch. */
#include "base/clock.h"
#include "base/error.h"
#include "base/tally.h"
#include "rma/access/burst.h"
#include "rma/completion/origin.h"
#include "rma/region/liveness.h"
#include "rma/sync/ticket_lock.h"
#include "rma/window/window.h"

enum {
    FLUSHES_BETWEEN_POLLS = 64,
};

/* A program may poll a window in a loop that waits for nothing else. */
NW_INLINE bool is_poll_next(const nw_win_t *win)
{
    return nw_region_next_flush(win->region) % FLUSHES_BETWEEN_POLLS == 0;
}

static void make_some_progress(nw_win_t *win)
{
    if (nw_tally(&win->region->flushes) % FLUSHES_BETWEEN_POLLS == 0)
        nw_progress();
}

NW_INLINE nw_result_t complete(nw_win_t *win, int first, int end, bool results_only)
{
    nw_count_one_sided();
    make_some_progress(win);
    const nw_result_t result = win->region->has_bursts && !nw_origin_is_idle(win->region)
                                   ? nw_burst_complete(win->region, first, end, results_only)
                                   : nw_origin_complete(win->region, first, end, results_only);
    if (!results_only)
        atomic_thread_fence(memory_order_seq_cst);
    if (NW_UNLIKELY(atomic_load_explicit(&win->region->ended_members, memory_order_relaxed) > 0))
        for (int rank = first; rank < end; rank++)
            if (nw_member_has_ended(&win->region->members[rank]) && nw_win_may_access(win, rank))
                return nw_member_explain_end(&win->region->members[rank]);
    return result;
}

NW_OUT_OF_LINE static nw_result_t flush_any(nw_win_t *win, int rank, bool results_only)
{
    if (win && rank == NW_ALL_TARGETS) {
        if (!nw_win_is_fenced(win) && !nw_win_has_chosen_targets(win))
            return NW_FAIL(NW_ERR_STATE, "no epoch is open, so there is nothing to flush");
        return complete(win, 0, win->size, results_only);
    }
    return nw_win_may_access(win, rank) ? complete(win, rank, rank + 1, results_only)
                                        : nw_win_refuse_access(win, rank);
}

/* Most flushes and unlocks follow loads and stores, and have nothing to wait for or to report. Then
 * this does all but the fence. */
NW_INLINE bool complete_at_once(nw_win_t *win)
{
    if (NW_UNLIKELY(!nw_origin_is_idle(win->region) ||
                    atomic_load_explicit(&win->region->ended_members, memory_order_relaxed) > 0 ||
                    is_poll_next(win)))
        return false;
    nw_tally(&win->region->flushes);
    nw_count_one_sided();
    return true;
}

NW_INLINE nw_result_t flush(nw_win_t *win, int rank, bool results_only)
{
    if (NW_UNLIKELY(!nw_win_may_access(win, rank) || !complete_at_once(win)))
        return flush_any(win, rank, results_only);
    if (!results_only)
        atomic_thread_fence(memory_order_seq_cst);
    return NW_OK;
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
static bool cannot_nest(const nw_win_t *win, int target, nw_lock_mode_t mode)
{
    return win->epochs[target].locks > 0 &&
           (mode == NW_LOCK_EXCLUSIVE || nw_win_enforces(win, NW_RULE_LOCKS));
}

static nw_result_t check_lock(const nw_win_t *win, int first, int end, nw_lock_mode_t mode)
{
    if ((unsigned)mode > NW_LOCK_UNCHECKED)
        return NW_FAIL(NW_ERR_ARGUMENT, "%d is not a mode of locking", (int)mode);
    if (win->is_started && nw_win_enforces(win, NW_RULE_EPOCHS))
        return NW_FAIL(NW_ERR_STATE, "a lock cannot come inside a start: complete first");
    for (int rank = first; rank < end; rank++)
        if (cannot_nest(win, rank, mode))
            return NW_FAIL(NW_ERR_STATE, "this process has locked rank %d already", rank);
    return NW_OK;
}

/* Nested locks share one hold of the target's. */
static nw_result_t acquire(nw_win_t *win, int rank, nw_lock_mode_t mode, uint64_t timeout)
{
    nw_epochs_t *epochs = &win->epochs[rank];
    if (mode != NW_LOCK_UNCHECKED && !epochs->holds_lock) {
        const nw_result_t result =
            nw_ticket_lock_acquire(win->region, &win->region->members[rank], mode, timeout);
        if (result != NW_OK)
            return result;
        epochs->holds_lock = true;
        epochs->held_mode = mode;
    }
    epochs->locks++;
    return NW_OK;
}

static bool ends_hold(const nw_epochs_t *epochs)
{
    return epochs->locks == 1 && epochs->holds_lock;
}

NW_INLINE void drop_lock(nw_win_t *win, int rank)
{
    nw_region_t *region = win->region;
    nw_epochs_t *epochs = &win->epochs[rank];
    nw_control_t *control = region->members[rank].part.control;
    if (control && ends_hold(epochs))
        nw_ticket_lock_release(region, control, &region->members[region->rank], epochs->held_mode);
    if (--epochs->locks == 0)
        epochs->holds_lock = false;
}

/* A release by command follows the accesses, and shares their acknowledgement. */
static nw_result_t release(nw_win_t *win, int first, int end)
{
    nw_region_t *region = win->region;
    nw_result_t failure = NW_OK;
    for (int rank = first; rank < end; rank++) {
        if (region->members[rank].part.control || !ends_hold(&win->epochs[rank]))
            continue;
        nw_command_t unlock = {.kind = NW_COMMAND_UNLOCK, .mode = win->epochs[rank].held_mode};
        const nw_result_t result =
            nw_origin_send(region, &region->members[rank], &unlock, NULL, NULL);
        if (result != NW_OK)
            failure = result;
    }
    const nw_result_t result = complete(win, first, end, false);
    for (int rank = first; rank < end; rank++)
        drop_lock(win, rank);
    return result != NW_OK ? result : failure;
}

/* Threads lock different ranks at once, so this takes an atomic instruction. */
NW_INLINE void count_locks(nw_win_t *win, int change)
{
    if (nw_win_enforces(win, NW_RULE_EPOCHS))
        win->locks += change;
}

nw_result_t nw_win_lock(nw_win_t *win, int rank, nw_lock_mode_t mode)
{
    if (!nw_win_has_rank(win, rank))
        return nw_win_refuse_rank(win, rank);
    nw_result_t result = check_lock(win, rank, rank + 1, mode);
    if (result == NW_OK)
        result = acquire(win, rank, mode, NW_NO_TIMEOUT);
    if (result != NW_OK)
        return result;
    nw_win_begin_epoch(win, NW_EPOCH_PASSIVE);
    count_locks(win, 1);
    return NW_OK;
}

nw_result_t nw_win_unlock(nw_win_t *win, int rank)
{
    if (!nw_win_has_rank(win, rank))
        return nw_win_refuse_rank(win, rank);
    if (win->epochs[rank].locks == 0 || (win->is_all_locked && nw_win_enforces(win, NW_RULE_LOCKS)))
        return NW_FAIL(NW_ERR_STATE, "this process has no lock of its own on rank %d", rank);
    nw_result_t result = NW_OK;
    /* The release of a local lock is a fence itself. */
    if (win->region->members[rank].part.control && ends_hold(&win->epochs[rank]) &&
        complete_at_once(win))
        drop_lock(win, rank);
    else
        result = release(win, rank, rank + 1);
    count_locks(win, -1);
    return result;
}

/* Takes every lock or none. *blocker is then the rank whose lock it could not get. */
static nw_result_t try_to_acquire_all(nw_win_t *win, nw_lock_mode_t mode, uint64_t timeout,
                                      int *blocker)
{
    for (int rank = 0; rank < win->size; rank++) {
        const bool must_wait = rank == 0 || mode == NW_LOCK_EXCLUSIVE;
        const nw_result_t result = acquire(win, rank, mode, must_wait ? NW_NO_TIMEOUT : timeout);
        if (result != NW_OK) {
            release(win, 0, rank);
            *blocker = rank;
            return result;
        }
    }
    return NW_OK;
}

/* The writer that holds one lock may be waiting for another that this rank has taken, so it lets
 * all go and waits for that writer alone. Its timeout doubles, or busy writers could starve it. */
static nw_result_t acquire_all(nw_win_t *win, nw_lock_mode_t mode)
{
    for (uint64_t timeout = NW_MILLISECOND;; timeout *= 2) {
        int blocker = 0;
        nw_result_t result = try_to_acquire_all(win, mode, timeout, &blocker);
        if (result != NW_ERR_CANCELLED)
            return result;
        result = acquire(win, blocker, mode, NW_NO_TIMEOUT);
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
    nw_win_begin_epoch(win, NW_EPOCH_PASSIVE);
    win->is_all_locked = true;
    count_locks(win, win->size);
    return NW_OK;
}

static bool has_locked_all(const nw_win_t *win)
{
    for (int rank = 0; rank < win->size; rank++)
        if (win->epochs[rank].locks == 0)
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
    count_locks(win, -win->size);
    return result;
}
