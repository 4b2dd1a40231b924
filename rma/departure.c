#include "rma/departure.h"

#include "base/clock.h"
#include "base/error.h"
#include "rma/ticket_lock.h"

void nw_win_note_departures(nw_win_t *win)
{
    for (int rank = 0; rank < win->size; rank++) {
        nw_member_t *member = &win->members[rank];
        if (member->peer->state == NW_PEER_ALIVE || nw_member_is_gone(member))
            continue;
        member->is_gone = true;
        win->gone_members++;
        nw_ticket_lock_note_departure(win, member);
        /* A living member may have learnt of it too, and never come to the fence. */
        for (int round = 0; member->peer->state == NW_PEER_DEAD && round < NW_FENCE_ROUNDS; round++)
            win->control->rounds[round].failed_at = UINT64_MAX;
    }
}

nw_result_t nw_member_blame(const nw_member_t *member)
{
    nw_peer_explain_end(member->peer);
    return NW_ERR_PEER_GONE;
}

void nw_member_expect(nw_member_t *member)
{
    nw_engine_lock();
    nw_peer_watch(member->peer);
    member->is_expected = true;
    nw_engine_unlock();
}

void nw_win_expect_all(nw_win_t *win)
{
    for (int rank = 0; rank < win->size; rank++)
        if (!win->members[rank].is_expected)
            nw_member_expect(&win->members[rank]);
}

/* Another member may have passed the failure on before this rank has noticed its cause. */
static void await_departure(nw_win_t *win)
{
    const uint64_t deadline = nw_clock_now() + NW_SECOND;
    const struct timespec pause = nw_clock_timespec(NW_MILLISECOND);
    if (win->gone_members == 0)
        nw_win_expect_all(win);
    while (win->gone_members == 0 && nw_clock_now() < deadline)
        if (!nw_progress())
            nanosleep(&pause, NULL);
}

/* A death explains more than the ranks that have finalized because of it. */
nw_result_t nw_win_blame(nw_win_t *win)
{
    await_departure(win);
    const nw_member_t *gone = NULL;
    for (const nw_member_t *member = win->members; member < &win->members[win->size]; member++)
        if (nw_member_is_gone(member) && (!gone || gone->peer->state != NW_PEER_DEAD))
            gone = member;
    if (gone)
        return nw_member_blame(gone);
    return NW_FAIL(NW_ERR_PEER_GONE, "a member of the window has died, or finalized too early");
}
