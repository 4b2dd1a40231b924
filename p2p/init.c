/* Starts and ends the protocol, and with it the job. */
#include "base/error.h"
#include "p2p/alloc.h"
#include "p2p/comm.h"
#include "p2p/deadlock.h"
#include "p2p/deliver.h"
#include "p2p/departure.h"
#include "p2p/guest.h"
#include "p2p/match.h"
#include "p2p/pending.h"

const nw_guest_t *nw_guest;

static unsigned users;
static bool has_left;

static const nw_job_client_t client = {
    .reserve_peer = nw_peers_reserve,
    .add_peer = nw_peers_add,
    .deliver = nw_deliver,
    .deliver_rest = nw_deliver_rest,
    .peer_gone = nw_departure_of,
    .tend = nw_deadlock_check,
    .describe = nw_pending_describe,
};

static void count_bytes_sent(void)
{
    for (int i = 0; i < nw_peer_count; i++)
        if (nw_peers[i]->endpoint && i != nw_job.rank)
            nw_job.stats.bytes[nw_peers[i]->endpoint->transport] += nw_peers[i]->bytes_sent;
}

static void leave(void)
{
    if (nw_guest)
        nw_guest->close();
    nw_arenas_close();
    nw_comms_close();
    nw_matching_close();
    count_bytes_sent();
    nw_peers_close();
    nw_requests_close();
    nw_job_leave();
}

static nw_result_t join(void)
{
    nw_result_t result = nw_job_join(&client);
    if (result != NW_OK) {
        nw_peers_close();
        return result;
    }
    nw_tuners_open();
    nw_matching_open();
    nw_arenas_open();
    result = nw_comms_open();
    if (result == NW_OK)
        result = nw_job_serve();
    if (result != NW_OK)
        leave();
    return result;
}

nw_result_t nw_init(void)
{
    if (has_left)
        return NW_FAIL(NW_ERR_STATE, "this process has finalized, and cannot join the job again");
    const nw_result_t result = users == 0 ? join() : NW_OK;
    if (result == NW_OK)
        users++;
    return result;
}

static bool is_settled(void *unused)
{
    (void)unused;
    nw_job_lock();
    const bool is_done = !nw_peers_are_owed() && !(nw_guest && nw_guest->is_owing()) &&
                         nw_list_is_empty(&nw_job.deferred);
    nw_job_unlock();
    return is_done;
}

/* Their buffers may be gone already. */
static void cancel_receives(void)
{
    nw_list_t posted = NW_LIST_INIT(posted);
    nw_posted_list(&posted);
    NW_LIST_FOR_EACH(link, &posted)
        nw_posted_remove(NW_CONTAINER_OF(link, nw_request_t, link));
}

nw_result_t nw_finalize(void)
{
    if (users == 0)
        return NW_FAIL(NW_ERR_STATE, "nw_finalize has no nw_init to match");
    if (--users > 0)
        return NW_OK;
    /* Refusing answers every offer, so ranks that finalize never wait for each other's receives. */
    nw_job_lock();
    cancel_receives();
    nw_messages_refuse();
    nw_job_unlock();
    nw_label_t label;
    nw_label_push(&label, "finalize", -1);
    nw_job_wait(is_settled, NULL);
    nw_label_pop(&label);
    nw_job_stop_serving();
    leave();
    has_left = true;
    return NW_OK;
}
