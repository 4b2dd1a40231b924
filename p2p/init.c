/* Starts and ends the protocol, and with it the job. */
#include "base/error.h"
#include "p2p/comm.h"
#include "p2p/departure.h"
#include "p2p/guest.h"
#include "p2p/match.h"
#include "p2p/outbox.h"
#include "p2p/pending.h"
#include "p2p/transfer.h"

#include <stdlib.h>

nw_peer_t *nw_peers;
const nw_guest_t *nw_guest;

static unsigned users;
static bool has_left;

static bool is_owing(void)
{
    for (int rank = 0; rank < nw_job.size; rank++)
        if (!nw_outbox_is_empty(&nw_peers[rank].outbox) ||
            !nw_transfers_are_done(&nw_peers[rank].transfers))
            return true;
    return nw_guest && nw_guest->is_owing();
}

static const nw_job_client_t client = {
    .deliver = nw_deliver,
    .peer_gone = nw_departure_of,
    .is_owing = is_owing,
    .describe = nw_pending_describe,
};

static nw_result_t open_peers(void)
{
    nw_peers = calloc((size_t)nw_job.size, sizeof *nw_peers);
    if (!nw_peers)
        return NW_FAIL(NW_ERR_NO_MEMORY, "no memory for %d peers", nw_job.size);
    for (int rank = 0; rank < nw_job.size; rank++) {
        nw_peer_t *peer = &nw_peers[rank];
        peer->endpoint = nw_job.routes[rank].endpoint;
        peer->obstacles = peer->endpoint ? 0 : NW_PEER_IS_UNREACHABLE;
        peer->rank = rank;
        nw_outbox_init(&peer->outbox);
        nw_transfers_init(&peer->transfers);
        nw_list_init(&peer->throttled);
    }
    return NW_OK;
}

static void close_peers(void)
{
    for (int rank = 0; nw_peers && rank < nw_job.size; rank++) {
        nw_peer_t *peer = &nw_peers[rank];
        if (peer->endpoint && rank != nw_job.rank)
            nw_job.stats.bytes[peer->endpoint->transport] += peer->bytes_sent;
        nw_tuner_destroy(&peer->tuner);
    }
    free(nw_peers);
    nw_peers = NULL;
}

static void leave(void)
{
    if (nw_guest)
        nw_guest->close();
    nw_comms_close();
    nw_matching_close();
    nw_requests_close();
    close_peers();
    nw_job_leave();
}

static nw_result_t join(void)
{
    nw_result_t result = nw_job_join(&client);
    if (result != NW_OK)
        return result;
    nw_matching_open();
    result = open_peers();
    if (result == NW_OK)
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
    const bool is_done = !is_owing();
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
    nw_label_push(&label, "finalize");
    nw_job_wait(is_settled, NULL);
    nw_label_pop(&label);
    nw_job_stop_serving();
    leave();
    has_left = true;
    return NW_OK;
}
