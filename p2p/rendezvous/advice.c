#include "p2p/rendezvous/advice.h"

/* What the copies' times leave out. A pull may take the sender's lines. Where those leave the cache
 * anyway, staging drives the program's data out as well. */
static const float surcharge_on_taking_lines = 1.4F;
static const float surcharge_on_large_staging = 1.2F;
static const float cost_of_the_impossible = 1e3F;

static bool is_peer_far(const nw_peer_t *peer)
{
    return peer->endpoint->ops->is_far(peer->endpoint, 0);
}

/* A pull that is level with staging near can take twice as long far, and ranks move. */
static nw_bandit_t *bandit_for(nw_peer_t *peer, size_t size, bool is_far)
{
    if (peer->route.is_crowded || peer->number == nw_engine.rank ||
        !nw_tuner_allows(NW_STRATEGY_PULL) || !nw_tuner_allows_staging())
        return NULL;
    return nw_tuner_bandit(&peer->tuner, is_far ? NW_WORK_FAR_SEND : NW_WORK_NEAR_SEND, size);
}

nw_advice_t nw_advise(nw_peer_t *peer, size_t size, bool may_be_eager)
{
    const bool is_far = is_peer_far(peer);
    /* A send that waits for room comes here again and again, and would use up the turns. */
    nw_bandit_t *const bandit =
        peer->obstacles & NW_PEER_HAS_BACKLOG ? NULL : bandit_for(peer, size, is_far);
    if (!bandit)
        return (nw_advice_t){0};
    const nw_arm_t arm = nw_bandit_next(bandit);
    const bool wants_time = arm == NW_ARM_KERNEL || nw_bandit_wants_cost(bandit);
    return (nw_advice_t){(uint8_t)arm, may_be_eager && wants_time, wants_time, is_far};
}

static float surcharge(nw_arm_t arm, size_t size, bool is_far)
{
    if (nw_single_copy_takes_lines(size, is_far))
        return arm == NW_ARM_KERNEL ? surcharge_on_taking_lines : 1;
    return arm == NW_ARM_STAGING ? surcharge_on_large_staging : 1;
}

void nw_advice_learn(const nw_request_t *send, uint32_t receivers_time)
{
    const nw_advice_t advice = send->send.advice;
    const size_t size = send->data.layout.size;
    nw_bandit_t *const bandit =
        advice.wants_time ? bandit_for(send->peer, size, advice.is_far) : NULL;
    if (!bandit)
        return;
    const bool has_staged = send->send.offset > 0;
    const nw_arm_t arm = has_staged ? NW_ARM_STAGING : NW_ARM_KERNEL;
    const float cost = ((float)receivers_time + (float)send->send.copy_time) / (float)size;
    if (advice.is_binding && advice.arm == NW_ARM_KERNEL && arm != NW_ARM_KERNEL)
        nw_bandit_record(bandit, NW_ARM_KERNEL, cost_of_the_impossible);
    else
        nw_bandit_record(bandit, arm, surcharge(arm, size, advice.is_far) * cost);
}

bool nw_is_pull_advised(const nw_message_t *message)
{
    nw_peer_t *const peer = message->peer;
    /* An RTS may come before this rank has sent its own, so the last transfer counts too. */
    const bool is_exchange = message->transfer.has_crossed || peer->transfers.was_exchange;
    if (!message->advice.is_binding && !is_exchange)
        return false;
    /* A rank that pulled while its peer staged would make two of the three copies. So the lower
     * one's advice holds for both directions. */
    if (message->advice.is_binding || peer->number < nw_engine.rank)
        return message->advice.arm == NW_ARM_KERNEL;
    const nw_bandit_t *const bandit = bandit_for(peer, message->size, is_peer_far(peer));
    return bandit && bandit->running == NW_ARM_KERNEL;
}
