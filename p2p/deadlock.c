#include "p2p/deadlock.h"

#include "base/clock.h"
#include "p2p/buffering.h"
#include "p2p/flow.h"
#include "p2p/match.h"
#include "p2p/replies.h"

static const uint64_t patience_with_polling = NW_SECOND;

static nw_list_t withheld = NW_LIST_INIT(withheld);
static atomic_bool is_watching;

/* A time in which the bytes held have not fallen. */
static struct {
    uint64_t since;
    size_t held;
    bool has_given_way;
} stall;

static struct {
    int missing_answers;
    nw_activity_t most_active;
} survey;

static void start_stall(void)
{
    stall.since = nw_clock_now();
    stall.held = nw_flow_held();
    stall.has_given_way = false;
    survey.most_active = NW_ACTIVITY_COMPUTING; /* which voids one that is under way */
}

static void take_in_withheld(void)
{
    while (!nw_list_is_empty(&withheld) && nw_flow_has_room()) {
        nw_message_t *message = NW_CONTAINER_OF(withheld.next, nw_message_t, reply_link);
        if (!nw_buffer_start(message))
            return;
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
    survey.missing_answers = 0;
    survey.most_active = NW_ACTIVITY_BLOCKED;
    for (int i = 0; i < nw_peer_count; i++) {
        nw_peer_t *peer = nw_peers[i];
        if (is_worth_asking(peer) && !peer->owes_answer)
            nw_reply_signal(peer, NW_FRAME_QUERY, 0);
        peer->owes_answer = is_worth_asking(peer);
        survey.missing_answers += peer->owes_answer;
    }
}

static bool awaits_only_throttled(void)
{
    nw_list_t posted = NW_LIST_INIT(posted);
    nw_posted_list(&posted);
    NW_LIST_FOR_EACH(link, &posted) {
        const nw_peer_t *source = NW_CONTAINER_OF(link, nw_request_t, link)->peer;
        if (!source || nw_list_is_empty(&source->throttled))
            return false;
    }
    return !nw_list_is_empty(&posted);
}

static bool is_stuck(nw_activity_t activity)
{
    return activity == NW_ACTIVITY_BLOCKED ||
           (activity == NW_ACTIVITY_POLLING &&
            (stall.has_given_way || nw_clock_now() - stall.since > patience_with_polling));
}

/* Messages that come and go, such as a heartbeat's, do not end a stall. */
static bool has_received(void)
{
    return nw_flow_held() < stall.held;
}

void nw_deadlock_on_answer(nw_peer_t *peer, nw_activity_t activity)
{
    survey.missing_answers -= peer->owes_answer;
    peer->owes_answer = false;
    if (activity > survey.most_active)
        survey.most_active = activity;
    if (nw_list_is_empty(&withheld) || nw_flow_has_room() || has_received())
        return;
    if ((survey.missing_answers == 0 && is_stuck(survey.most_active)) ||
        (peer->number == nw_job.rank && is_stuck(activity) && awaits_only_throttled())) {
        stall.held = nw_flow_held();
        nw_flow_give_way();
        take_in_withheld();
        stall.has_given_way = true;
    }
}

/* Once the limit has given way, a flood that reaches it again need not wait for the caretaker. */
void nw_deadlock_watch(nw_message_t *message)
{
    const bool is_first = nw_list_is_empty(&withheld);
    nw_list_append(&withheld, &message->reply_link);
    is_watching = true;
    if (!is_first)
        return;
    if (!stall.has_given_way || has_received())
        start_stall();
    else if (nw_flow_has_room())
        take_in_withheld();
    else
        start_survey();
    stall.held = nw_flow_held();
}

void nw_deadlock_check(void)
{
    if (!is_watching)
        return;
    nw_lock_borrow(&nw_job.lock);
    is_watching = !nw_list_is_empty(&withheld) || (stall.has_given_way && !has_received());
    if (has_received())
        start_stall();
    else if (nw_flow_has_room())
        take_in_withheld();
    else if (!nw_list_is_empty(&withheld))
        start_survey();
    nw_job_wake();
    nw_job_unlock();
}
