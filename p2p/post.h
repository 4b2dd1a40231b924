/* Starts a send or a receive whose arguments have been checked, for the public calls and for the
 * collectives. The request has been initialised with its buffer. Needs the engine's lock. */
#ifndef NW_P2P_POST_H
#define NW_P2P_POST_H

#include "p2p/core/flow.h"
#include "p2p/eager/send.h"
#include "p2p/matching/match.h"
#include "p2p/peer_end.h"

NW_INLINE nw_envelope_t nw_envelope_to(const nw_comm_t *comm, int dest, int source, int tag)
{
    return (nw_envelope_t){source, tag,
                           nw_wire_context((uint32_t)comm->key, comm->generations[dest])};
}

NW_INLINE void nw_count_send(nw_peer_t *peer, size_t size)
{
    peer->bytes_sent += size;
    atomic_store_explicit(&nw_engine.has_sent, true, memory_order_relaxed);
}

/* The eager fast path, without a request. Anything unusual returns false. */
NW_INLINE bool nw_post_small(nw_peer_t *peer, nw_envelope_t envelope, const void *data, size_t size)
{
    nw_btl_endpoint_t *const to = peer->endpoint;
    const nw_btl_header_t header = nw_header_of_message(NW_AM_EAGER, envelope, size);
    const unsigned obstacles = peer->obstacles & ~(unsigned)NW_PEER_IS_UNWATCHED;
    bool is_sent = false;
    if (NW_UNLIKELY(obstacles != 0))
        is_sent = obstacles == NW_PEER_IS_SELF && size <= peer->small_limit &&
                  nw_eager_deliver_to_self(peer, header, data, size);
    else if (NW_LIKELY(size <= NW_BTL_SHORT_MAX))
        is_sent = to->ops->send_short(to, header, data, size);
    else
        is_sent = size <= peer->small_limit && to->ops->send_small(to, header, data, size);
    if (NW_LIKELY(is_sent)) {
        nw_count_send(peer, size);
        nw_flow_count_eager(size);
    }
    return is_sent;
}

/* Its counterpart, for a message of exactly that size which is the peer's next. No posted or
 * unexpected one may have that envelope. */
NW_INLINE bool nw_take_small(const nw_peer_t *peer, nw_envelope_t envelope, void *to, size_t size)
{
    nw_btl_endpoint_t *const from = peer->endpoint;
    return size <= NW_BTL_SMALL_MAX && from && from->ops->take_small &&
           from->ops->take_small(from, nw_header_of_message(NW_AM_EAGER, envelope, size), to, size);
}

/* With `needs_fin` the send completes only once the receiver has answered. */
void nw_post_send(nw_request_t *request, const nw_comm_t *comm, int dest, nw_envelope_t envelope,
                  bool needs_fin);

/* For a message that has waited for this receive. */
void nw_post_accept(nw_message_t *message, nw_request_t *request);

NW_INLINE void nw_post_receive(nw_request_t *request, nw_comm_t *comm, int source,
                               nw_envelope_t wanted)
{
    nw_message_t *message = nw_unexpected_find(wanted);
    if (message) {
        nw_unexpected_remove(message);
        nw_post_accept(message, request);
        return;
    }
    request->peer = source == NW_ANY_SOURCE ? NULL : comm->peers[source];
    request->status = (nw_status_t){.source = source, .tag = wanted.tag};
    const int gone = nw_ended_source(comm, source);
    if (NW_UNLIKELY(gone >= 0))
        nw_receive_fail(request, comm, gone);
    else
        nw_posted_add(request, wanted);
}

/* Whether the peer is on this node, and cannot yet find all that has been sent to it. */
NW_INLINE bool nw_needs_marker(const nw_peer_t *peer)
{
    return (peer->obstacles & NW_PEER_HAS_BACKLOG) && nw_area_of(peer);
}

/* Makes a new request one that completes when the sends before it have left. That needs no call
 * from the peer. */
void nw_post_marker(nw_request_t *request, nw_peer_t *peer);

/* Takes the lock. Waits for a marker, if the peer needs one. */
void nw_flush_peer(nw_peer_t *peer);

/* As nw_cancel. */
void nw_post_cancel(nw_request_t *request);

#endif
