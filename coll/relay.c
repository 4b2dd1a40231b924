#include "coll/relay.h"

#include "base/error.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    TAG = INT_MIN
};

/* Asks the transport, because the news of a failure can overtake the job's own. */
static const nw_peer_t *find_member(const nw_comm_t *comm, nw_fate_t fate)
{
    for (int rank = 0; rank < comm->size; rank++) {
        const nw_btl_endpoint_t *endpoint = comm->peers[rank]->endpoint;
        if (endpoint && endpoint->ops->fate(endpoint) == fate)
            return comm->peers[rank];
    }
    return NULL;
}

nw_result_t nw_blame_member(const nw_comm_t *comm)
{
    const nw_peer_t *dead = find_member(comm, NW_FATE_DIED);
    if (dead)
        return NW_FAIL(NW_ERR_PEER_GONE, "rank %d died, or exited without finalizing", dead->rank);
    const nw_peer_t *left = find_member(comm, NW_FATE_LEFT);
    if (left)
        return NW_FAIL(NW_ERR_PEER_GONE, "rank %d has already finalized", left->rank);
    return NW_FAIL(NW_ERR_PEER_GONE, "a collective on this communicator failed on another rank");
}

nw_result_t nw_blame_sizes(int rank, size_t theirs, size_t ours)
{
    return NW_FAIL(NW_ERR_TRUNCATED,
                   "the ranks' collectives differ: rank %d sent %zu bytes where %zu were due", rank,
                   theirs, ours);
}

/* The text of the first failure, which the steps after it overwrite. */
static _Thread_local char cause[160];

static void note(nw_relay_t *relay, nw_result_t result)
{
    if (NW_LIKELY(result == NW_OK) || relay->result != NW_OK)
        return;
    relay->result = result == NW_ERR_PEER_GONE ? nw_blame_member(relay->comm) : result;
    snprintf(cause, sizeof cause, "%s", nw_last_error());
}

void nw_relay_start_send(nw_relay_t *relay, int to, const void *data, size_t size)
{
    if (size > 0)
        note(relay,
             nw_isend(relay->comm, to, TAG, data, relay->result == NW_OK ? size : 0, &relay->send));
}

void nw_relay_start_receive(nw_relay_t *relay, int from, void *data, size_t size)
{
    if (nw_innermost_label)
        nw_label_set_peer(nw_innermost_label, relay->comm->peers[from]->rank);
    relay->expected = relay->result == NW_OK ? size : 0;
    if (size > 0)
        note(relay, nw_irecv(relay->comm, from, TAG, data, relay->expected, &relay->receive));
}

static void finish_receive(nw_relay_t *relay)
{
    nw_status_t status;
    nw_wait(&relay->receive, &status);
    if (relay->result != NW_OK || (status.result == NW_OK && status.size == relay->expected))
        return;
    if (status.result == NW_ERR_PEER_GONE || status.size == 0)
        note(relay, NW_ERR_PEER_GONE);
    else
        note(relay, nw_blame_sizes(status.source, status.size, relay->expected));
}

bool nw_relay_finish(nw_relay_t *relay)
{
    if (relay->receive)
        finish_receive(relay);
    if (relay->send)
        note(relay, nw_wait(&relay->send, NULL));
    if (NW_UNLIKELY(relay->result != NW_OK))
        nw_set_error("%s", cause);
    return relay->result == NW_OK;
}

bool nw_relay_send(nw_relay_t *relay, int to, const void *data, size_t size)
{
    nw_relay_start_send(relay, to, data, size);
    return nw_relay_finish(relay);
}

bool nw_relay_receive(nw_relay_t *relay, int from, void *data, size_t size)
{
    nw_relay_start_receive(relay, from, data, size);
    return nw_relay_finish(relay);
}

void *nw_relay_allocate(nw_relay_t *relay, size_t size)
{
    void *memory = malloc(size);
    if (!memory)
        note(relay, NW_FAIL(NW_ERR_NO_MEMORY, "no memory for %zu bytes in a collective", size));
    return memory;
}
