#include "p2p/rendezvous/deadlock.h"

#include "p2p/core/control.h"
#include "p2p/core/flow.h"
#include "p2p/matching/match.h"
#include "p2p/rendezvous/accept.h"

static const uint64_t patience_with_polling = NW_SECOND;
static const uint64_t patience_with_computing = 10 * NW_SECOND;

static nw_stall_t *stall(void)
{
    return &nw_p2p()->stall;
}

static void start_stall(void)
{
    stall()->since = nw_clock_now();
    stall()->held = nw_p2p()->flow.held;
    stall()->has_given_way = false;
    stall()->most_active = NW_ACTIVITY_COMPUTING; /* which voids one that is under way */
}

/* With room to spare, the throttle would only make each send wait for the next check. */
static void take_in_withheld(void)
{
    nw_flow_end_throttling();
    while (!nw_list_is_empty(&stall()->withheld) && nw_flow_has_room()) {
        nw_message_t *message = NW_CONTAINER_OF(stall()->withheld.next, nw_message_t, reply_link);
        if (!nw_rendezvous_accept_into_buffer(message))
            return;
        message->held = sizeof *message + sizeof *message->buffer + message->size;
        nw_flow_hold(message->peer, message->held);
        nw_list_remove(&message->reply_link);
    }
}

/* Asking a rank on another node would open a connection. */
static bool is_worth_asking(const nw_peer_t *peer)
{
    const bool is_stranger = (peer->obstacles & NW_PEER_IS_UNWATCHED) && peer->bytes_sent == 0 &&
                             nw_list_is_empty(&peer->throttled);
    return !is_stranger && !(peer->obstacles & (NW_PEER_IS_GONE | NW_PEER_IS_UNREACHABLE));
}

/* One that has yet to answer the last survey is computing or stopped, and is not asked again. */
static void start_survey(void)
{
    stall()->missing_answers = 0;
    stall()->most_active = NW_ACTIVITY_BLOCKED;
    for (int i = 0; i < nw_engine.route_count; i++) {
        nw_peer_t *peer = nw_peer_at(i);
        if (is_worth_asking(peer) && !peer->owes_answer)
            nw_control_signal(peer, NW_AM_QUERY, 0);
        peer->owes_answer = is_worth_asking(peer);
        stall()->missing_answers += peer->owes_answer;
    }
}

typedef enum awaited {
    AWAITS_THROTTLED, /* every posted receive names such a sender */
    AWAITS_OTHERS,    /* every one names another */
    AWAITS_ANYONE,
} awaited_t;

static awaited_t find_awaited(void)
{
    size_t throttled = 0;
    size_t others = 0;
    nw_list_t posted = NW_LIST_INIT(posted);
    nw_posted_list(&posted);
    NW_LIST_FOR_EACH(link, &posted) {
        const nw_peer_t *source = NW_CONTAINER_OF(link, nw_request_t, link)->peer;
        if (!source)
            return AWAITS_ANYONE;
        (*(nw_list_is_empty(&source->throttled) ? &others : &throttled))++;
    }
    if ((throttled > 0) == (others > 0))
        return AWAITS_ANYONE;
    return throttled > 0 ? AWAITS_THROTTLED : AWAITS_OTHERS;
}

/* For a rank that is stuck itself. One that seems to compute may be waiting outside MPI. */
static bool need_not_ask_others(void)
{
    const awaited_t awaited = find_awaited();
    return awaited == AWAITS_THROTTLED ||
           (awaited == AWAITS_ANYONE && nw_clock_now() - stall()->since > patience_with_computing);
}

static bool is_stuck(nw_activity_t activity)
{
    return activity == NW_ACTIVITY_BLOCKED ||
           (activity == NW_ACTIVITY_POLLING &&
            (stall()->has_given_way || nw_clock_now() - stall()->since > patience_with_polling));
}

/* Messages that come and go, such as a heartbeat's, do not end a stall. */
static bool has_received(void)
{
    return nw_p2p()->flow.held < stall()->held;
}

static void count_answer(nw_peer_t *peer, nw_activity_t activity)
{
    stall()->missing_answers -= peer->owes_answer;
    peer->owes_answer = false;
    if (activity > stall()->most_active)
        stall()->most_active = activity;
    if (nw_list_is_empty(&stall()->withheld) || nw_flow_has_room() || has_received())
        return;
    if ((stall()->missing_answers == 0 && is_stuck(stall()->most_active)) ||
        (peer->number == nw_engine.rank && is_stuck(activity) && need_not_ask_others())) {
        start_stall();
        nw_flow_give_way();
        take_in_withheld();
        stall()->has_given_way = true;
    }
}

nw_delivery_t nw_deadlock_on_query(const nw_frame_t *frame)
{
    nw_control_signal(nw_peer_at(frame->peer), NW_AM_ANSWER, (uint8_t)nw_progress_activity());
    return NW_DELIVERY_TAKEN;
}

nw_delivery_t nw_deadlock_on_answer(const nw_frame_t *frame)
{
    count_answer(nw_peer_at(frame->peer), (nw_activity_t)nw_header_value(frame->header));
    return NW_DELIVERY_TAKEN;
}

/* Once the limit has given way, a flood that reaches it again need not wait for the progress
 * thread. */
void nw_deadlock_watch(nw_message_t *message)
{
    const bool is_first = nw_list_is_empty(&stall()->withheld);
    nw_list_append(&stall()->withheld, &message->reply_link);
    stall()->is_watched = true;
    if (!is_first)
        return;
    if (!stall()->has_given_way || has_received())
        start_stall();
    else if (nw_flow_has_room())
        take_in_withheld();
    else
        start_survey();
    stall()->held = nw_p2p()->flow.held;
}

void nw_deadlock_check(void)
{
    if (!stall()->is_watched)
        return;
    nw_lock_enter_keeping_bias(&nw_engine.lock);
    stall()->is_watched =
        !nw_list_is_empty(&stall()->withheld) || (stall()->has_given_way && !has_received());
    if (has_received())
        start_stall();
    else if (nw_flow_has_room())
        take_in_withheld();
    else if (!nw_list_is_empty(&stall()->withheld))
        start_survey();
    nw_engine_wake();
    nw_engine_unlock();
}
