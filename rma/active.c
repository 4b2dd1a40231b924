#include "rma/active.h"

#include "base/error.h"
#include "p2p/outbox.h"
#include "rma/origin.h"
#include "rma/signals.h"

static nw_member_t *member_after(nw_win_t *win, unsigned distance)
{
    const unsigned rank = (unsigned)win->rank + distance;
    return &win->members[rank - (rank < (unsigned)win->size ? 0 : (unsigned)win->size)];
}

/* For every round at once, since this member may never come to another fence. */
NW_COLD static void pass_on_failure(nw_win_t *win)
{
    win->failed_fence = win->fences;
    const nw_fence_round_t *round = win->control->rounds;
    for (unsigned distance = 1; distance < (unsigned)win->size; distance *= 2, round++)
        nw_signal_raise(win, member_after(win, distance), &round->failed_at, win->failed_fence);
}

/* A dissemination barrier: in round k each member signals the one 2^k after it. One that misses a
 * signal passes the failure along, so that nobody waits for it and all hear of it. */
NW_INLINE nw_result_t meet(nw_win_t *win, const char *call)
{
    for (int rank = 0; NW_UNLIKELY(nw_p2p()->backlogged_peers > 0) && rank < win->size; rank++)
        nw_outbox_flush(win->members[rank].peer);
    nw_result_t result = nw_origin_settle(win, 0, win->size, false);
    const uint64_t fence = ++win->fences;
    const unsigned size = (unsigned)win->size;
    const nw_fence_round_t *round = win->control->rounds;
    for (unsigned distance = 1; distance < size && NW_LIKELY(win->failed_fence == 0);
         distance *= 2, round++) {
        const nw_result_t sent =
            nw_signal_raise(win, member_after(win, distance), &round->reached, fence);
        if (NW_UNLIKELY(sent == NW_ERR_NO_MEMORY))
            result = sent;
        const nw_awaited_signal_t arrival = {&round->reached, fence,
                                             member_after(win, size - distance), &round->failed_at};
        if (NW_UNLIKELY(!nw_signal_await(arrival, call)))
            pass_on_failure(win);
    }
    return NW_UNLIKELY(win->failed_fence != 0) ? nw_win_blame(win) : result;
}

nw_result_t nw_win_meet(nw_win_t *win, const char *call)
{
    return meet(win, call);
}

nw_result_t nw_win_fence(nw_win_t *win, bool is_last)
{
    if (NW_UNLIKELY(!win))
        return nw_win_refuse_null();
    if (NW_UNLIKELY(nw_win_has_chosen_targets(win) || win->is_posted) &&
        nw_win_enforces(win, NW_RULE_EPOCHS))
        return NW_FAIL(NW_ERR_STATE, "a fence cannot come inside a lock, a start or a post");
    nw_count_one_sided();
    nw_win_set_epoch(win, is_last ? NW_EPOCH_NONE : NW_EPOCH_FENCE);
    return meet(win, "fence");
}

static nw_result_t check_group(const nw_win_t *win, const int *ranks, int count)
{
    if (!win)
        return nw_win_refuse_null();
    if (count < 0 || (count > 0 && !ranks))
        return NW_FAIL(NW_ERR_ARGUMENT, "the list of ranks is NULL, or its length is negative");
    for (int i = 0; i < count; i++)
        if (!nw_win_has_rank(win, ranks[i]))
            return nw_win_refuse_rank(win, ranks[i]);
    nw_count_one_sided();
    return NW_OK;
}

/* An origin that has gone is reported by the wait. */
nw_result_t nw_win_post(nw_win_t *win, const int *origins, int count)
{
    nw_result_t result = check_group(win, origins, count);
    if (result != NW_OK)
        return result;
    if (win->is_posted)
        return NW_FAIL(NW_ERR_STATE, "the window is posted already: wait first");
    win->is_posted = true;
    for (int i = 0; i < count; i++) {
        nw_member_t *origin = &win->members[origins[i]];
        if (origin->is_exposed_to)
            continue;
        origin->is_exposed_to = true;
        if (nw_signal_raise(win, origin, &win->control->pairs[win->rank].posts, ++origin->posts) ==
            NW_ERR_NO_MEMORY)
            result = NW_ERR_NO_MEMORY;
    }
    return result;
}

static nw_awaited_signal_t completion_of(const nw_win_t *win, nw_member_t *origin)
{
    return (nw_awaited_signal_t){&win->control->pairs[origin->rank].completions, origin->posts,
                                 origin, NULL};
}

static nw_result_t check_posted(const nw_win_t *win)
{
    if (!win)
        return nw_win_refuse_null();
    return win->is_posted ? NW_OK : NW_FAIL(NW_ERR_STATE, "there is no post to wait for");
}

nw_result_t nw_win_wait(nw_win_t *win)
{
    nw_result_t result = check_posted(win);
    if (result != NW_OK)
        return result;
    for (nw_member_t *origin = win->members; origin < &win->members[win->size]; origin++) {
        if (origin->is_exposed_to && !nw_signal_await(completion_of(win, origin), "window wait"))
            result = nw_member_blame(origin);
        origin->is_exposed_to = false;
    }
    win->is_posted = false;
    return result;
}

nw_result_t nw_win_test(nw_win_t *win, bool *done)
{
    if (!done)
        return NW_FAIL(NW_ERR_ARGUMENT, "the flag's address is NULL");
    const nw_result_t result = check_posted(win);
    if (result != NW_OK)
        return result;
    nw_progress();
    *done = true;
    for (int rank = 0; rank < win->size && *done; rank++) {
        nw_awaited_signal_t completion = completion_of(win, &win->members[rank]);
        *done = !win->members[rank].is_exposed_to || nw_signal_is_decided(&completion);
    }
    return *done ? nw_win_wait(win) : NW_OK;
}

static nw_result_t start(nw_win_t *win, const int *targets, int count, bool awaits_posts)
{
    nw_result_t result = check_group(win, targets, count);
    if (result != NW_OK)
        return result;
    if (nw_win_enforces(win, NW_RULE_EPOCHS) ? nw_win_has_chosen_targets(win) : win->is_started)
        return NW_FAIL(NW_ERR_STATE, "a start cannot come inside a lock or another start");
    nw_win_set_epoch(win, NW_EPOCH_NONE);
    win->is_started = true;
    for (int i = 0; i < count; i++) {
        nw_member_t *target = &win->members[targets[i]];
        if (target->epoch == NW_EPOCH_START)
            continue;
        target->epoch = NW_EPOCH_START;
        const nw_awaited_signal_t post = {&win->control->pairs[target->rank].posts,
                                          ++target->starts, target, NULL};
        if (awaits_posts && !nw_signal_await(post, "window start"))
            result = NW_ERR_PEER_GONE;
    }
    if (result == NW_OK)
        return NW_OK;
    /* The other targets would wait for ever. */
    nw_win_complete(win);
    return nw_win_blame(win);
}

nw_result_t nw_win_start(nw_win_t *win, const int *targets, int count)
{
    return start(win, targets, count, true);
}

nw_result_t nw_win_start_unchecked(nw_win_t *win, const int *targets, int count)
{
    return start(win, targets, count, false);
}

nw_result_t nw_win_complete(nw_win_t *win)
{
    if (!win)
        return nw_win_refuse_null();
    if (!win->is_started)
        return NW_FAIL(NW_ERR_STATE, "there is no start to complete");
    nw_result_t result = nw_origin_settle(win, 0, win->size, false);
    for (nw_member_t *target = win->members; target < &win->members[win->size]; target++) {
        if (target->epoch != NW_EPOCH_START)
            continue;
        target->epoch = NW_EPOCH_NONE;
        const nw_signal_t *completions = &win->control->pairs[win->rank].completions;
        const nw_result_t sent = nw_member_is_gone(target)
                                     ? nw_member_blame(target)
                                     : nw_signal_raise(win, target, completions, target->starts);
        if (sent != NW_OK)
            result = sent;
    }
    win->is_started = false;
    return result;
}
