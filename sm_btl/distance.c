/* Measures whether a peer's CPU shares a cache with this one. The ranks' bindings give only the
 * first guess: ranks move, and a hypervisor moves the CPUs themselves. */
#include "base/clock.h"
#include "sm_btl/state.h"

enum {
    BYTES_BETWEEN_PROBES = 128 << 10,
    /* A probe takes as long as copying 8 KiB, so they are fewer while the latest has confirmed. */
    BYTES_BETWEEN_CONFIRMATIONS = 2 << 20,
    /* Noise only ever slows a fetch, so a few fast ones among the latest are proof. */
    FETCHES_REMEMBERED = 6,
    FAST_FETCHES_WHEN_NEAR = 2,
    /* A load this quick hit a prefetched line and proves nothing, unless all do: then the two ranks
     * share a core. */
    HIT_NANOSECONDS = 15,
    HITS_ON_ONE_CORE = 8,
};

static bool seems_far(const nw_sm_endpoint_t *peer)
{
    const unsigned fast = ~peer->slow_fetches & ((1U << FETCHES_REMEMBERED) - 1);
    return __builtin_popcount(fast) < FAST_FETCHES_WHEN_NEAR;
}

/* Times a load of the ring's `freed`, which the peer writes and this rank reads once a lap. If it
 * has changed since this rank last read it, the line came from the peer's cache. */
static void sample(nw_sm_endpoint_t *peer, const nw_spsc_t *queue)
{
    uint64_t miss = 0;
    uint64_t hit = 0;
    const uint32_t count = nw_timed_load(&queue->freed, &miss);
    if (count == peer->sampled_count || count + NW_SM_RING_SLOTS == queue->room_until)
        return;
    nw_timed_load(&queue->freed, &hit);
    peer->sampled_count = count;
    peer->hits_in_a_row = miss < hit + HIT_NANOSECONDS ? peer->hits_in_a_row + 1 : 0;
    if (peer->hits_in_a_row > 0 && peer->hits_in_a_row < HITS_ON_ONE_CORE) {
        peer->is_distance_confirmed &= !seems_far(peer);
        return;
    }
    const bool is_slow = miss > hit + NW_SLOW_FETCH;
    peer->slow_fetches = peer->slow_fetches << 1 | is_slow;
    peer->is_distance_confirmed = is_slow == seems_far(peer);
}

bool nw_sm_is_far(nw_btl_endpoint_t *endpoint, size_t bytes)
{
    nw_sm_endpoint_t *peer = nw_sm_endpoint_of(endpoint);
    peer->bytes_until_probe -= (ptrdiff_t)bytes;
    if (NW_UNLIKELY(peer->bytes_until_probe < 0) && peer->ring) {
        sample(peer, nw_sm_ring_queue(peer->ring));
        peer->bytes_until_probe =
            peer->is_distance_confirmed ? BYTES_BETWEEN_CONFIRMATIONS : BYTES_BETWEEN_PROBES;
    }
    return seems_far(peer);
}

void nw_sm_adopt_distance(nw_btl_endpoint_t *endpoint, bool is_far)
{
    nw_sm_endpoint_t *const peer = nw_sm_endpoint_of(endpoint);
    peer->is_distance_confirmed &= is_far == seems_far(peer);
    peer->slow_fetches = is_far ? ~0U : 0;
}
