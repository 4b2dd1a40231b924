/* Active target synchronisation: fences, and post, start, complete and wait. */
#include "base/error.h"
#include "rma/access/burst.h"
#include "rma/completion/origin.h"
#include "rma/sync/barrier.h"
#include "rma/sync/signal.h"
#include "rma/window/window.h"

nw_result_t nw_win_fence(nw_win_t *win, bool is_last)
{
    if (NW_UNLIKELY(!win))
        return nw_win_refuse_null();
    if (NW_UNLIKELY(nw_win_has_chosen_targets(win) || win->is_posted) &&
        nw_win_enforces(win, NW_RULE_EPOCHS))
        return NW_FAIL(NW_ERR_STATE, "a fence cannot come inside a lock, a start or a post");
    nw_count_one_sided();
    nw_win_begin_epoch(win, is_last ? NW_EPOCH_PASSIVE : NW_EPOCH_FENCE);
    return nw_region_barrier(win->region, "fence");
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

/* The signals that `writer` raises in this rank's control block. */
static const nw_pair_signals_t *signals_of(const nw_win_t *win, int writer)
{
    return &win->region->control->pairs[writer];
}

/* An origin that has ended is reported by the wait. */
nw_result_t nw_win_post(nw_win_t *win, const int *origins, int count)
{
    nw_result_t result = check_group(win, origins, count);
    if (result != NW_OK)
        return result;
    if (win->is_posted)
        return NW_FAIL(NW_ERR_STATE, "the window is posted already: wait first");
    win->is_posted = true;
    for (int i = 0; i < count; i++) {
        nw_epochs_t *epochs = &win->epochs[origins[i]];
        if (epochs->is_posted)
            continue;
        epochs->is_posted = true;
        if (nw_signal_raise(win->region, &win->region->members[origins[i]],
                            &signals_of(win, win->region->rank)->posts,
                            ++epochs->posts) == NW_ERR_NO_MEMORY)
            result = NW_ERR_NO_MEMORY;
    }
    return result;
}

static nw_awaited_signal_t completion_of(const nw_win_t *win, int origin)
{
    return (nw_awaited_signal_t){&signals_of(win, origin)->completions, win->epochs[origin].posts,
                                 &win->region->members[origin], NULL};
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
    for (int rank = 0; rank < win->size; rank++) {
        if (win->epochs[rank].is_posted &&
            !nw_signal_await(completion_of(win, rank), "window wait"))
            result = nw_member_explain_end(&win->region->members[rank]);
        win->epochs[rank].is_posted = false;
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
        nw_awaited_signal_t completion = completion_of(win, rank);
        *done = !win->epochs[rank].is_posted || nw_signal_is_decided(&completion);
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
    nw_win_begin_epoch(win, NW_EPOCH_START);
    win->is_started = true;
    for (int i = 0; i < count; i++) {
        nw_epochs_t *epochs = &win->epochs[targets[i]];
        if (epochs->is_started)
            continue;
        epochs->is_started = true;
        const nw_awaited_signal_t post = {&signals_of(win, targets[i])->posts, ++epochs->starts,
                                          &win->region->members[targets[i]], NULL};
        if (awaits_posts && !nw_signal_await(post, "window start"))
            result = NW_ERR_PEER_GONE;
    }
    if (result == NW_OK)
        return NW_OK;
    /* The other targets would wait for ever. */
    nw_win_complete(win);
    return nw_region_explain_end(win->region);
}

nw_result_t nw_win_start(nw_win_t *win, const int *targets, int count)
{
    return start(win, targets, count, true);
}

nw_result_t nw_win_start_unchecked(nw_win_t *win, const int *targets, int count)
{
    return start(win, targets, count, false);
}

/* A burst is not waited for: the signal follows it. Its acknowledgement comes later. */
static nw_result_t complete_access(nw_win_t *win, nw_member_t *target)
{
    nw_region_t *const region = win->region;
    const nw_signal_t *const completions = &signals_of(win, region->rank)->completions;
    const uint64_t count = win->epochs[target->rank].starts;
    const nw_result_t result =
        nw_origin_complete(region, target->rank, target->rank + 1, nw_has_bursts(region, target));
    if (nw_member_has_ended(target))
        return nw_member_explain_end(target);
    const bool has_burst = target->completion.is_busy;
    const nw_result_t sent = has_burst ? nw_signal_send(region, target, completions, count)
                                       : nw_signal_raise(region, target, completions, count);
    if (has_burst)
        nw_origin_hurry(region, target);
    return sent != NW_OK ? sent : result;
}

nw_result_t nw_win_complete(nw_win_t *win)
{
    if (!win)
        return nw_win_refuse_null();
    if (!win->is_started)
        return NW_FAIL(NW_ERR_STATE, "there is no start to complete");
    nw_result_t result =
        win->region->has_bursts ? NW_OK : nw_origin_complete(win->region, 0, win->size, false);
    for (int rank = 0; rank < win->size; rank++) {
        nw_member_t *target = &win->region->members[rank];
        if (!win->epochs[rank].is_started)
            continue;
        win->epochs[rank].is_started = false;
        const nw_result_t sent = complete_access(win, target);
        if (sent != NW_OK)
            result = sent;
    }
    win->is_started = false;
    return result;
}
