#include "rma/region/liveness.h"

#include "base/clock.h"
#include "base/error.h"

nw_result_t nw_member_explain_end(const nw_member_t *member)
{
    nw_peer_explain_end(member->peer);
    return NW_ERR_PEER_GONE;
}

void nw_member_watch(nw_member_t *member)
{
    nw_engine_lock();
    nw_peer_watch(member->peer);
    member->is_watched = true;
    nw_engine_unlock();
}

void nw_region_watch_all(nw_region_t *region)
{
    for (int rank = 0; rank < region->size; rank++)
        if (!region->members[rank].is_watched)
            nw_member_watch(&region->members[rank]);
}

/* Another member may have passed the failure on before this rank has noticed its cause. */
static void await_an_end(nw_region_t *region)
{
    const uint64_t deadline = nw_clock_now() + NW_SECOND;
    const struct timespec pause = nw_clock_timespec(NW_MILLISECOND);
    if (region->ended_members == 0)
        nw_region_watch_all(region);
    while (region->ended_members == 0 && nw_clock_now() < deadline)
        if (!nw_progress())
            nanosleep(&pause, NULL);
}

/* A death explains more than the ranks that have finalized because of it. */
nw_result_t nw_region_explain_end(nw_region_t *region)
{
    await_an_end(region);
    const nw_member_t *ended = NULL;
    for (const nw_member_t *member = region->members; member < &region->members[region->size];
         member++)
        if (nw_member_has_ended(member) && (!ended || ended->peer->state != NW_PEER_DEAD))
            ended = member;
    if (ended)
        return nw_member_explain_end(ended);
    return NW_FAIL(NW_ERR_PEER_GONE, "a member of the window has died, or finalized too early");
}
