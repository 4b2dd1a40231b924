#include "p2p/rendezvous/advice.h"

bool nw_advises_pull(nw_peer_t *peer, size_t size)
{
    nw_contest_t *const contest = nw_tuner_contest(&peer->tuner, NW_WORK_SEND, size);
    if (!contest || peer->route.is_crowded || !nw_tuner_allows(NW_STRATEGY_PULL))
        return false;
    const float staging_cost = nw_sm_staging_cost(peer->endpoint);
    if (staging_cost == 0)
        return false;
    nw_contest_record(contest, NW_WAY_STAGED, staging_cost);
    if (nw_contest_next(contest) == NW_WAY_STAGED)
        return false;
    nw_sm_bypass_staging(peer->endpoint, size);
    return true;
}

void nw_advice_learn(nw_peer_t *peer, size_t size, float pull_cost)
{
    nw_contest_t *const contest = nw_tuner_contest(&peer->tuner, NW_WORK_SEND, size);
    if (contest)
        nw_contest_record(contest, NW_WAY_KERNEL, pull_cost);
}

/* A rank that pulled while its peer staged would make two copies of three. So the lower one's advice
 * holds for both directions. */
bool nw_exchange_is_pulled(const nw_message_t *message)
{
    nw_peer_t *const peer = message->peer;
    if (peer->number < nw_engine.rank)
        return message->advice == NW_PULL_IN_EXCHANGE;
    const nw_contest_t *const contest = nw_tuner_contest(&peer->tuner, NW_WORK_SEND, message->size);
    return contest && contest->running == NW_WAY_KERNEL && nw_sm_staging_cost(peer->endpoint) > 0;
}
