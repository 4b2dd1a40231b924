#include "rma/sync/barrier.h"

#include "p2p/post.h"
#include "rma/completion/origin.h"
#include "rma/sync/signal.h"

static nw_member_t *member_after(nw_region_t *region, unsigned distance)
{
    const unsigned rank = (unsigned)region->rank + distance;
    return &region->members[rank - (rank < (unsigned)region->size ? 0 : (unsigned)region->size)];
}

/* For every round at once, since this member may never come to another barrier. */
NW_COLD static void pass_on_failure(nw_region_t *region)
{
    region->failed_barrier = region->barriers;
    const nw_barrier_round_t *round = region->control->rounds;
    for (unsigned distance = 1; distance < (unsigned)region->size; distance *= 2, round++)
        nw_signal_raise(region, member_after(region, distance), &round->failed_at,
                        region->failed_barrier);
}

nw_result_t nw_region_barrier(nw_region_t *region, const char *call)
{
    for (int rank = 0; NW_UNLIKELY(nw_p2p()->backlogged_peers > 0) && rank < region->size; rank++)
        nw_flush_peer(region->members[rank].peer);
    nw_result_t result = nw_origin_complete(region, 0, region->size, false);
    const uint64_t barrier = ++region->barriers;
    const unsigned size = (unsigned)region->size;
    const nw_barrier_round_t *round = region->control->rounds;
    for (unsigned distance = 1; distance < size && NW_LIKELY(region->failed_barrier == 0);
         distance *= 2, round++) {
        const nw_result_t sent =
            nw_signal_raise(region, member_after(region, distance), &round->reached, barrier);
        if (NW_UNLIKELY(sent == NW_ERR_NO_MEMORY))
            result = sent;
        const nw_awaited_signal_t arrival = {
            &round->reached, barrier, member_after(region, size - distance), &round->failed_at};
        if (NW_UNLIKELY(!nw_signal_await(arrival, call)))
            pass_on_failure(region);
    }
    return NW_UNLIKELY(region->failed_barrier != 0) ? nw_region_explain_end(region) : result;
}
