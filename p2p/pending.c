#include "p2p/pending.h"

#include "p2p/api/probe.h"
#include "p2p/matching/match.h"
#include "p2p/rendezvous/buffering.h"

#include <stdio.h>

/* A send, a receive or an unexpected message. */
typedef struct operation {
    nw_pending_kind_t kind;
    const nw_comm_t *comm; /* NULL if it has been freed, or not made yet */
    const nw_peer_t *peer; /* NULL for any */
    int comm_rank;
    int tag;
} operation_t;

typedef struct survey {
    nw_snapshot_t *snapshot;
    const void *awaited;        /* may be a request */
    bool needs_all;             /* requests, since the wait is not known to be for one */
    bool is_listing;            /* false in the first walk, which only seeks the awaited one */
    const nw_comm_t *last_comm; /* saves most searches */
} survey_t;

static bool has_context(const nw_comm_t *comm, uint64_t context)
{
    return comm && ((comm->key ^ context) & NW_CONTEXT_MAX) == 0;
}

static const nw_comm_t *find_comm(survey_t *survey, uint64_t context)
{
    if (has_context(survey->last_comm, context))
        return survey->last_comm;
    NW_LIST_FOR_EACH(link, &nw_p2p()->comms)
        if (has_context(NW_CONTAINER_OF(link, nw_comm_t, link), context))
            return survey->last_comm = NW_CONTAINER_OF(link, nw_comm_t, link);
    return NULL;
}

/* Returns its index in the snapshot, or -1. */
static int list_comm(nw_snapshot_t *snapshot, const nw_comm_t *comm)
{
    const uint32_t context = comm->key & NW_CONTEXT_MAX;
    for (uint32_t i = 0; i < snapshot->comm_count; i++)
        if (snapshot->comms[i].context == context)
            return (int)i;
    if (snapshot->comm_count == NW_PS_COMM_MAX)
        return -1;
    nw_ps_comm_t *entry = &snapshot->comms[snapshot->comm_count];
    *entry = (nw_ps_comm_t){context, nw_world_rank_of(comm->peers[0]->number), comm->size, ""};
    const nw_host_view_t *view = nw_engine.inquiry.view;
    const char *name = view && comm->owner ? view->name_comm(comm->owner) : NULL;
    snprintf(entry->name, sizeof entry->name, "%.*s", NW_COMM_NAME_MAX - 1, name ? name : "");
    return (int)snapshot->comm_count++;
}

static bool is_hosts_own(const nw_comm_t *comm)
{
    return comm && nw_engine.host.is_preloaded && !comm->owner;
}

static nw_pending_t entry_for(nw_snapshot_t *snapshot, operation_t operation)
{
    const bool is_shown = operation.comm && !is_hosts_own(operation.comm);
    return (nw_pending_t){
        .kind = operation.kind,
        .peer = operation.peer ? nw_world_rank_of(operation.peer->number) : NW_ANY_SOURCE,
        .tag = is_hosts_own(operation.comm) ? NW_INTERNAL_TAG : operation.tag,
        .count = 1,
        .comm = is_shown ? list_comm(snapshot, operation.comm) : -1,
        .comm_rank = operation.comm_rank,
    };
}

/* A wildcard needs any one member. This rank is waiting, so it counts only if it is alone. */
static void need_peers(nw_snapshot_t *snapshot, operation_t operation)
{
    const nw_comm_t *comm = operation.comm;
    if (operation.peer)
        nw_snapshot_need(snapshot, operation.peer->number);
    else if (!comm)
        snapshot->flags |= NW_PS_IS_MOVING;
    else
        for (int rank = 0; rank < comm->size; rank++)
            if (comm->peers[rank]->number != nw_engine.rank || comm->size == 1)
                nw_snapshot_need(snapshot, comm->peers[rank]->number);
}

static void set_awaited(nw_snapshot_t *snapshot, operation_t operation)
{
    snapshot->awaited = entry_for(snapshot, operation);
    snapshot->flags |= NW_PS_IS_BLOCKED;
    need_peers(snapshot, operation);
}

void nw_pending_await_member(nw_snapshot_t *snapshot, const nw_comm_t *comm, const nw_peer_t *peer)
{
    set_awaited(snapshot, (operation_t){NW_PENDING_RECEIVE, comm, peer, -1, NW_INTERNAL_TAG});
}

static void await_probe(nw_snapshot_t *snapshot, const nw_probe_t *probe)
{
    const nw_peer_t *peer =
        probe->source == NW_ANY_SOURCE ? NULL : probe->comm->peers[probe->source];
    set_awaited(snapshot,
                (operation_t){NW_PENDING_RECEIVE, probe->comm, peer, probe->source, probe->tag});
}

/* Whether it stays as it is until a peer makes the matching call. */
static bool awaits_match(const nw_request_t *request)
{
    const nw_request_state_t state = nw_request_state(request);
    return state == NW_REQUEST_POSTED || (state == NW_REQUEST_UNMATCHED && !request->is_cancelled);
}

/* A marker has no envelope, and a receive that has matched no longer has one. */
static operation_t operation_of(survey_t *survey, nw_pending_kind_t kind,
                                const nw_request_t *request)
{
    operation_t operation = {kind, NULL, request->peer, request->status.source,
                             request->role == NW_ROLE_MESSAGE ? request->status.tag
                                                              : NW_INTERNAL_TAG};
    if (nw_request_state(request) == NW_REQUEST_POSTED)
        operation.comm = find_comm(survey, request->posted.entry.key.context);
    else if (kind == NW_PENDING_SEND && request->role != NW_ROLE_MARKER)
        operation.comm = find_comm(survey, request->send.envelope.context);
    return operation;
}

/* A nonblocking collective goes on during any wait, so its steps' peers are always needed. */
static void add_request(survey_t *survey, nw_pending_kind_t kind, const nw_request_t *request)
{
    nw_snapshot_t *snapshot = survey->snapshot;
    if (!survey->is_listing) {
        if (request == survey->awaited)
            set_awaited(snapshot, operation_of(survey, kind, request));
        return;
    }
    const operation_t operation = operation_of(survey, kind, request);
    const nw_pending_t entry = entry_for(snapshot, operation);
    nw_snapshot_add(snapshot, entry);
    if (survey->needs_all || nw_pending_is_internal(&entry))
        need_peers(snapshot, operation);
    if (!awaits_match(request))
        snapshot->flags |= NW_PS_IS_MOVING;
}

static void add_requests(survey_t *survey, nw_pending_kind_t kind, nw_list_t *requests)
{
    NW_LIST_FOR_EACH(link, requests)
        add_request(survey, kind, NW_CONTAINER_OF(link, nw_request_t, link));
}

static void add_all_requests(survey_t *survey)
{
    nw_list_t posted = NW_LIST_INIT(posted);
    nw_posted_list(&posted);
    add_requests(survey, NW_PENDING_RECEIVE, &posted);
    for (int i = 0; i < nw_engine.route_count; i++) {
        nw_peer_t *peer = nw_peer_at(i);
        if (peer->incoming.request)
            add_request(survey, NW_PENDING_RECEIVE, peer->incoming.request);
        add_requests(survey, NW_PENDING_SEND, &peer->outbox.unanswered);
        add_requests(survey, NW_PENDING_SEND, &peer->outbox.cancels);
        add_requests(survey, NW_PENDING_SEND, &peer->outbox.cleared);
        add_requests(survey, NW_PENDING_SEND, &peer->outbox.stalled);
        add_requests(survey, NW_PENDING_SEND, &peer->outbox.queued);
    }
}

static void add_messages(survey_t *survey, nw_pending_kind_t kind, nw_list_t *messages)
{
    NW_LIST_FOR_EACH(link, messages) {
        const nw_message_t *message = NW_CONTAINER_OF(link, nw_message_t, link);
        const nw_envelope_t envelope = message->envelope;
        const operation_t operation = {
            kind, find_comm(survey, envelope.context), message->peer, envelope.source,
            nw_envelope_is_internal(envelope) ? NW_INTERNAL_TAG : envelope.tag};
        nw_snapshot_add(survey->snapshot, entry_for(survey->snapshot, operation));
        if (kind == NW_PENDING_RECEIVE)
            survey->snapshot->flags |= NW_PS_IS_MOVING;
    }
}

static void add_traffic(survey_t *survey, nw_peer_t *peer)
{
    if (peer->endpoint && peer->number != nw_engine.rank)
        survey->snapshot->bytes_sent[peer->endpoint->transport] += peer->bytes_sent;
    if (!nw_list_is_empty(&peer->outbox.replies))
        survey->snapshot->flags |= NW_PS_IS_MOVING;
    add_messages(survey, NW_PENDING_RECEIVE, &peer->transfers.single_copy);
    add_messages(survey, NW_PENDING_RECEIVE, &peer->transfers.staged);
    add_messages(survey, NW_PENDING_RECEIVE, &peer->transfers.rdma);
}

void nw_pending_describe(nw_snapshot_t *snapshot)
{
    const nw_waiter_t *waiter = nw_idle_waiter();
    survey_t survey = {.snapshot = snapshot, .awaited = waiter ? waiter->request : NULL};
    if (waiter && waiter->condition == nw_probe_look)
        await_probe(snapshot, waiter->context);
    else if (waiter)
        add_all_requests(&survey);

    survey.is_listing = true;
    survey.needs_all = snapshot->awaited.count == 0 && snapshot->awaited_peer < 0;
    add_all_requests(&survey);
    for (int i = 0; i < nw_engine.route_count; i++)
        add_traffic(&survey, nw_peer_at(i));
    add_messages(&survey, NW_PENDING_UNRECEIVED, &nw_p2p()->matching.arrivals);
    /* The limit on unexpected messages gives way by itself, and buffers fill by themselves. */
    if (!nw_list_is_empty(&nw_p2p()->stall.withheld) || nw_buffering_is_under_way())
        snapshot->flags |= NW_PS_IS_MOVING;
}
