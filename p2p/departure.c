#include "p2p/departure.h"

#include "base/error.h"
#include "p2p/guest.h"
#include "p2p/match.h"
#include "p2p/outbox.h"
#include "p2p/transfer.h"

int nw_death_count;

void nw_departure_explain_fate(const nw_peer_t *peer, nw_fate_t fate)
{
    const char *how = "finalized, or freed the communicator, without receiving the message";
    if (fate == NW_FATE_DIED)
        how = "died, or exited without finalizing";
    else if (fate == NW_FATE_LEFT)
        how = "has already finalized";
    if (fate != NW_FATE_ALIVE && peer->endpoint->trouble)
        how = peer->endpoint->trouble;
    char name[NW_ROUTE_NAME_MAX];
    nw_set_error("%s %s", nw_route_name(peer->route, name), how);
}

void nw_departure_explain(const nw_peer_t *peer)
{
    nw_departure_explain_fate(peer, peer->fate);
}

NW_OUT_OF_LINE bool nw_departure_watch_for(nw_peer_t *peer)
{
    if (peer->obstacles & NW_PEER_IS_UNWATCHED)
        peer->endpoint->ops->expect(peer->endpoint);
    peer->obstacles &= ~(unsigned)NW_PEER_IS_UNWATCHED;
    return peer->obstacles & NW_PEER_IS_GONE;
}

int nw_departure_for_wildcard(nw_comm_t *comm)
{
    int dead = -1;
    int unreported = -1;
    bool is_any_alive = false;
    for (int rank = 0; rank < comm->size; rank++) {
        const nw_peer_t *peer = comm->peers[rank];
        is_any_alive |= peer->fate == NW_FATE_ALIVE && peer->number != nw_job.rank;
        if (is_any_alive && comm->deaths_reported == nw_death_count)
            return -1;
        if (peer->fate == NW_FATE_DIED)
            dead = rank;
        if (peer->death_number > comm->deaths_reported &&
            (unreported < 0 || peer->death_number < comm->peers[unreported]->death_number))
            unreported = rank;
    }
    if (unreported >= 0) {
        comm->deaths_reported = comm->peers[unreported]->death_number;
        return unreported;
    }
    comm->deaths_reported = nw_death_count;
    return is_any_alive ? -1 : dead;
}

void nw_departure_fail_receive(nw_request_t *request, const nw_comm_t *comm, int rank)
{
    request->peer = comm->peers[rank];
    request->status.source = rank;
    nw_request_fail(request, NW_ERR_PEER_GONE);
}

/* All that are waiting hear of the same death. The communicator's receives leave the list. */
static void fail_wildcards(nw_list_t *wildcards, nw_comm_t *comm)
{
    bool is_first = true;
    int rank = -1;
    NW_LIST_FOR_EACH(link, wildcards) {
        nw_request_t *request = NW_CONTAINER_OF(link, nw_request_t, link);
        if (request->posted.entry.key.context != comm->key)
            continue;
        if (is_first)
            rank = nw_departure_for_wildcard(comm);
        is_first = false;
        nw_list_remove(link);
        if (rank >= 0) {
            nw_posted_remove(request);
            nw_departure_fail_receive(request, comm, rank);
        }
    }
}

/* Nothing tells any more who the members of a freed communicator were, so any death counts. */
static void fail_orphans(nw_list_t *wildcards, nw_peer_t *dead)
{
    NW_LIST_FOR_EACH(link, wildcards) {
        nw_request_t *request = NW_CONTAINER_OF(link, nw_request_t, link);
        nw_posted_remove(request);
        request->peer = dead;
        nw_request_fail(request, NW_ERR_PEER_GONE);
    }
}

static void fail_receives(nw_peer_t *peer)
{
    nw_list_t posted = NW_LIST_INIT(posted);
    nw_posted_list(&posted);
    NW_LIST_FOR_EACH(link, &posted) {
        nw_request_t *request = NW_CONTAINER_OF(link, nw_request_t, link);
        if (request->peer)
            nw_list_remove(link);
        if (request->peer == peer) {
            nw_posted_remove(request);
            nw_request_fail(request, NW_ERR_PEER_GONE);
        }
    }
    if (nw_death_count > 0)
        NW_LIST_FOR_EACH(link, &nw_comms)
            fail_wildcards(&posted, NW_CONTAINER_OF(link, nw_comm_t, link));
    if (peer->fate == NW_FATE_DIED)
        fail_orphans(&posted, peer);
}

/* A message that stays unfinished keeps its place, as an offer that can no longer be taken up. */
static void fail_incoming(nw_incoming_t *incoming)
{
    if (incoming->request)
        nw_request_fail(incoming->request, NW_ERR_PEER_GONE);
    if (incoming->message)
        incoming->message->offer.is_pushed = false;
    *incoming = (nw_incoming_t){0};
}

void nw_departure_of(int number, nw_fate_t fate)
{
    nw_peer_t *peer = nw_peers[number];
    peer->obstacles |= NW_PEER_IS_GONE;
    peer->fate = fate;
    if (fate == NW_FATE_DIED) {
        peer->death_number = ++nw_death_count;
        NW_LIST_FOR_EACH(link, &nw_comms)
            nw_comm_note_deaths(NW_CONTAINER_OF(link, nw_comm_t, link));
    }
    fail_incoming(&peer->incoming);
    nw_transfers_abandon(peer);
    nw_outbox_abandon(peer);
    fail_receives(peer);
    if (nw_guest)
        nw_guest->peer_gone(peer);
}
