#include "p2p/pending.h"

#include "p2p/matching/match.h"

static void add_request(nw_snapshot_t *snapshot, nw_pending_kind_t kind,
                        const nw_request_t *request)
{
    nw_snapshot_add(snapshot, kind, request->peer ? request->peer->number : NW_ANY_SOURCE,
                    request->role == NW_ROLE_MESSAGE ? request->status.tag : NW_INTERNAL_TAG);
}

static void add_requests(nw_snapshot_t *snapshot, nw_pending_kind_t kind, nw_list_t *requests)
{
    NW_LIST_FOR_EACH(link, requests)
        add_request(snapshot, kind, NW_CONTAINER_OF(link, nw_request_t, link));
}

static void add_messages(nw_snapshot_t *snapshot, nw_pending_kind_t kind, nw_list_t *messages)
{
    NW_LIST_FOR_EACH(link, messages) {
        const nw_message_t *message = NW_CONTAINER_OF(link, nw_message_t, link);
        const nw_envelope_t envelope = message->envelope;
        nw_snapshot_add(snapshot, kind, message->peer->number,
                        nw_envelope_is_internal(envelope) ? NW_INTERNAL_TAG : envelope.tag);
    }
}

static void add_peer(nw_snapshot_t *snapshot, nw_peer_t *peer)
{
    if (peer->endpoint && peer->number != nw_engine.rank)
        snapshot->bytes_sent[peer->endpoint->transport] += peer->bytes_sent;
    if (peer->incoming.request)
        add_request(snapshot, NW_PENDING_RECEIVE, peer->incoming.request);
    add_messages(snapshot, NW_PENDING_RECEIVE, &peer->transfers.single_copy);
    add_messages(snapshot, NW_PENDING_RECEIVE, &peer->transfers.staged);
    add_messages(snapshot, NW_PENDING_RECEIVE, &peer->transfers.rdma);
    add_requests(snapshot, NW_PENDING_SEND, &peer->outbox.unanswered);
    add_requests(snapshot, NW_PENDING_SEND, &peer->outbox.cancels);
    add_requests(snapshot, NW_PENDING_SEND, &peer->outbox.cleared);
    add_requests(snapshot, NW_PENDING_SEND, &peer->outbox.stalled);
    add_requests(snapshot, NW_PENDING_SEND, &peer->outbox.queued);
}

void nw_pending_describe(nw_snapshot_t *snapshot)
{
    nw_list_t posted = NW_LIST_INIT(posted);
    nw_posted_list(&posted);
    add_requests(snapshot, NW_PENDING_RECEIVE, &posted);
    for (int i = 0; i < nw_engine.route_count; i++)
        add_peer(snapshot, nw_peer_at(i));
    add_messages(snapshot, NW_PENDING_UNRECEIVED, &nw_p2p()->matching.arrivals);
}
