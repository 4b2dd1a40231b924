/* Chooses how a frame travels, and posts work. */
#include "verbs_btl/state.h"

#include <string.h>

enum {
    /* Datagrams always complete, so this share of the buffers cannot be held up by a peer. */
    SHARE_KEPT_FOR_DATAGRAMS = 4
};

bool nw_verbs_post(nw_verbs_slot_t *slot, size_t rail, struct ibv_send_wr *work)
{
    nw_verbs_peer_t *peer = slot->peer;
    nw_verbs_t *verbs = peer->verbs;
    nw_verbs_connection_t *connection = &peer->connections[rail];
    struct ibv_send_wr *refused = NULL;
    work->wr_id = (uintptr_t)slot;
    const int error = ibv_post_send(
        slot->use == NW_WORK_DATAGRAM ? verbs->datagram_qp : connection->qp, work, &refused);
    if (NW_UNLIKELY(error != 0)) {
        nw_pool_give_back(&verbs->pool, slot);
        nw_remote_lose(&peer->remote, "is cut off: the RDMA device refuses to send: %s",
                       strerror(error));
        return false;
    }
    connection->posted[slot->use]++;
    verbs->rails[rail].posted++;
    return true;
}

void nw_verbs_post_packet(nw_verbs_slot_t *slot, size_t size)
{
    const nw_verbs_peer_t *peer = slot->peer;
    const nw_verbs_t *verbs = peer->verbs;
    struct ibv_sge packet = {(uintptr_t)slot->bytes, (uint32_t)size, verbs->pool.region->lkey};
    struct ibv_send_wr work = {
        .sg_list = &packet,
        .num_sge = 1,
        .opcode = IBV_WR_SEND,
        .send_flags = size <= verbs->rails->inline_size ? IBV_SEND_INLINE : 0,
        .wr.ud = {peer->path, peer->address.datagram_qp, peer->address.qkey},
    };
    nw_verbs_post(slot, 0, &work);
}

/* Per-peer quota: a peer may hold fewer buffers than are free, so stopped ones cannot take all. */
static bool has_credit(const nw_verbs_peer_t *peer)
{
    const nw_verbs_slots_t *buffers = &peer->verbs->pool.buffered;
    const unsigned posted = peer->connections->posted[NW_WORK_FRAME];
    return posted < NW_VERBS_FRAME_CREDITS &&
           buffers->free_count > posted + buffers->count / SHARE_KEPT_FOR_DATAGRAMS;
}

static void send_on_connection(nw_verbs_peer_t *peer, nw_verbs_record_t record,
                               const nw_btl_payload_t *payload, size_t size)
{
    nw_verbs_slot_t *slot = nw_verbs_slots_take(&peer->verbs->pool.buffered, NW_WORK_FRAME, peer);
    record.sender = peer->verbs->address.id;
    record.number = peer->next_number++;
    nw_btl_payload_copy(payload, mempcpy(slot->bytes, &record, sizeof record), size);
    nw_verbs_post_packet(slot, sizeof record + size);
    peer->verbs->stats.on_connections++;
}

static bool is_open(nw_verbs_peer_t *peer)
{
    if (NW_UNLIKELY(!peer->remote.has_answered || peer->stage == NW_VERBS_UNUSED)) {
        peer->remote.has_frames_waiting = true;
        nw_verbs_connect(&peer->remote.base);
    }
    return peer->remote.has_answered && !peer->remote.is_lost && !peer->was_told_goodbye;
}

/* Frames are in flight on RC or on UD, never both, which bounds reordering at the receiver. */
static bool send_frame(nw_verbs_peer_t *peer, nw_btl_header_t header,
                       const nw_btl_payload_t *payload, size_t *size)
{
    const nw_verbs_record_t record = {.kind = NW_VERBS_FRAME, .header = header};
    if (peer->stage == NW_VERBS_CONNECTED && has_credit(peer)) {
        if (peer->window.count > 0)
            return false;
        *size = nw_min_size(*size, NW_VERBS_PAYLOAD_MAX);
        send_on_connection(peer, record, payload, *size);
        return true;
    }
    if (peer->connections->posted[NW_WORK_FRAME] > 0)
        return false;
    const size_t room = nw_verbs_datagram_room(peer);
    *size = nw_min_size(*size, room);
    return room > 0 && nw_verbs_send_datagram(peer, record, payload, *size);
}

/* NULL unless the peer has fallen back. */
static nw_btl_endpoint_t *standby_in_use(const nw_verbs_peer_t *peer)
{
    return peer->has_fallen_back ? &peer->remote.standby->base : NULL;
}

bool nw_verbs_send_short(nw_btl_endpoint_t *endpoint, nw_btl_header_t header, const void *payload,
                         size_t size)
{
    nw_verbs_peer_t *peer = nw_verbs_peer_of(endpoint);
    const nw_btl_payload_t whole = {.source = nw_without_const(payload), .size = size};
    if (NW_LIKELY(is_open(peer)))
        return send_frame(peer, header, &whole, &size);
    nw_btl_endpoint_t *standby = standby_in_use(peer);
    return standby && standby->ops->send_short(standby, header, payload, size);
}

size_t nw_verbs_send(nw_btl_endpoint_t *endpoint, nw_btl_header_t header,
                     const nw_btl_payload_t *payload)
{
    nw_verbs_peer_t *peer = nw_verbs_peer_of(endpoint);
    size_t size = payload->size - payload->offset;
    if (NW_LIKELY(is_open(peer)))
        return send_frame(peer, header, payload, &size) ? size : 0;
    nw_btl_endpoint_t *standby = standby_in_use(peer);
    return standby ? standby->ops->send(standby, header, payload) : 0;
}
