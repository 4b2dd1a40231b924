#include "p2p/peer_end.h"

#include "p2p/eager/receive.h"
#include "p2p/matching/match.h"
#include "p2p/outbox.h"
#include "p2p/rendezvous/accept.h"

int nw_take_dead_source(nw_comm_t *comm)
{
    int dead = -1;
    int unreported = -1;
    bool is_any_alive = false;
    for (int rank = 0; rank < comm->size; rank++) {
        const nw_peer_t *peer = comm->peers[rank];
        is_any_alive |= peer->state == NW_PEER_ALIVE && peer->number != nw_engine.rank;
        if (is_any_alive && comm->deaths_reported == nw_p2p()->death_count)
            return -1;
        if (peer->state == NW_PEER_DEAD)
            dead = rank;
        if (peer->death_number > comm->deaths_reported &&
            (unreported < 0 || peer->death_number < comm->peers[unreported]->death_number))
            unreported = rank;
    }
    if (unreported >= 0) {
        comm->deaths_reported = comm->peers[unreported]->death_number;
        return unreported;
    }
    comm->deaths_reported = nw_p2p()->death_count;
    return is_any_alive ? -1 : dead;
}

void nw_receive_fail(nw_request_t *request, const nw_comm_t *comm, int rank)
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
            rank = nw_take_dead_source(comm);
        is_first = false;
        nw_list_remove(link);
        if (rank >= 0) {
            nw_posted_remove(request);
            nw_receive_fail(request, comm, rank);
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
    if (nw_p2p()->death_count > 0)
        NW_LIST_FOR_EACH(link, &nw_p2p()->comms)
            fail_wildcards(&posted, NW_CONTAINER_OF(link, nw_comm_t, link));
    if (peer->state == NW_PEER_DEAD)
        fail_orphans(&posted, peer);
}

void nw_p2p_on_peer_end(nw_peer_t *peer)
{
    peer->obstacles |= NW_PEER_IS_GONE;
    peer->state = peer->route.state;
    if (peer->state == NW_PEER_DEAD) {
        peer->death_number = ++nw_p2p()->death_count;
        NW_LIST_FOR_EACH(link, &nw_p2p()->comms)
            nw_comm_note_deaths(NW_CONTAINER_OF(link, nw_comm_t, link));
    }
    nw_eager_abandon(peer);
    nw_transfers_abandon(peer);
    nw_outbox_abandon(peer);
    fail_receives(peer);
}
