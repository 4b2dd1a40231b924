#include "p2p/rendezvous/advice.h"

/* What the copies' times leave out. A sender that rewrites a pulled buffer has to get its lines
 * back from the receiver's cache. Those of a larger one have left it, but staging drives the
 * program's data out as well. */
static const float surcharge_on_small_pull = 1.4F;
static const float surcharge_on_large_staging = 1.2F;
static const float cost_of_the_impossible = 1e3F;

static nw_contest_t *contest_for(nw_peer_t *peer, size_t size)
{
    if (peer->route.is_crowded || !nw_tuner_allows(NW_STRATEGY_PULL) || !nw_tuner_allows_staging())
        return NULL;
    return nw_tuner_contest(&peer->tuner, NW_WORK_SEND, size);
}

nw_advice_t nw_advise(nw_peer_t *peer, size_t size, bool may_be_eager)
{
    nw_contest_t *const contest = contest_for(peer, size);
    if (!contest)
        return (nw_advice_t){0};
    const nw_way_t way = nw_contest_next(contest);
    const bool wants_time = way == NW_WAY_KERNEL || nw_contest_wants_cost(contest);
    return (nw_advice_t){(uint8_t)way, may_be_eager && wants_time, wants_time};
}

static float surcharge(nw_way_t way, size_t size)
{
    if (size < NW_SMALLEST_LEAVING_CORE)
        return way == NW_WAY_KERNEL ? surcharge_on_small_pull : 1;
    return way == NW_WAY_STAGED ? surcharge_on_large_staging : 1;
}

void nw_advice_learn(const nw_request_t *send, uint32_t receivers_time)
{
    const nw_advice_t advice = send->send.advice;
    const size_t size = send->data.layout.size;
    nw_contest_t *const contest = advice.wants_time ? contest_for(send->peer, size) : NULL;
    if (!contest)
        return;
    const nw_way_t way = send->send.offset > 0 ? NW_WAY_STAGED : NW_WAY_KERNEL;
    const float cost = ((float)receivers_time + (float)send->send.copy_time) / (float)size;
    if (advice.is_binding && advice.way == NW_WAY_KERNEL && way != NW_WAY_KERNEL)
        nw_contest_record(contest, NW_WAY_KERNEL, cost_of_the_impossible);
    else
        nw_contest_record(contest, way, surcharge(way, size) * cost);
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
        return message->advice.way == NW_WAY_KERNEL;
    const nw_contest_t *const contest = contest_for(peer, message->size);
    return contest && contest->running == NW_WAY_KERNEL;
}
