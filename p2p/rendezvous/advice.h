/* Chooses between staging and a pull where traffic goes both ways. Needs the engine's lock.
 *
 * Both CPUs are busy then, so the way wins whose copies take them less time together. A pull does
 * where the kernel is quick, and the bytes are in the receiver's cache from the last time, or fit
 * in none. The sender holds the bandit: its RTS advises a way, and the FIN brings the time. */
#ifndef NW_P2P_RENDEZVOUS_ADVICE_H
#define NW_P2P_RENDEZVOUS_ADVICE_H

#include "base/clock.h"
#include "p2p/core/message.h"

/* For a send of contiguous memory to a rank on this node, which that rank cannot map. One that may
 * be eager gets binding advice, or none if it is to be so. */
nw_advice_t nw_advise(nw_peer_t *peer, size_t size, bool may_be_eager);
void nw_advice_learn(const nw_request_t *send, uint32_t receivers_time);

/* For the receiver. */
bool nw_is_pull_advised(const nw_message_t *message);

static inline uint64_t nw_advice_start_timing(nw_advice_t advice)
{
    return advice.wants_time ? nw_clock_now() : 0;
}

static inline void nw_advice_add_time(uint32_t *sum, uint64_t start)
{
    if (start > 0)
        *sum = (uint32_t)nw_min_size(*sum + (nw_clock_now() - start), UINT32_MAX);
}

#endif
