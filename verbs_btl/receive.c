/* The poll: handles completions, and delivers records in order. */
#include "verbs_btl/state.h"

enum {
    ROUTING_HEADER_SIZE = 40
};

static nw_verbs_slot_t *slot_of(nw_list_t *link)
{
    return NW_CONTAINER_OF(link, nw_verbs_slot_t, link);
}

/* Records */

/* Returns false if the record is refused. */
static bool deliver(nw_verbs_peer_t *peer, const nw_verbs_slot_t *slot)
{
    const nw_verbs_record_t *record = slot->record;
    if (record->kind == NW_VERBS_FRAME &&
        nw_am_deliver(peer->verbs->options.am, &(nw_frame_t){.header = record->header,
                                                             .payload = record + 1,
                                                             .size = slot->payload_size,
                                                             .peer = peer->remote.number}) ==
            NW_DELIVERY_REFUSED)
        return false;
    peer->expected++;
    if (record->kind == NW_VERBS_CONNECT)
        nw_verbs_on_connect(peer, record);
    else if (record->kind == NW_VERBS_READY)
        nw_verbs_on_ready(peer, record);
    else if (record->kind == NW_VERBS_GOODBYE)
        nw_verbs_on_goodbye(peer);
    return true;
}

static void release(nw_verbs_t *verbs, nw_verbs_slot_t *slot)
{
    nw_list_unlink(&slot->link);
    verbs->held_count--;
    nw_pool_post_receive(&verbs->pool, slot);
}

void nw_verbs_drop_held(nw_verbs_peer_t *peer)
{
    NW_LIST_FOR_EACH(link, &peer->held)
        release(peer->verbs, slot_of(link));
}

/* Returns false if one is refused. */
static bool deliver_held(nw_verbs_peer_t *peer)
{
    NW_LIST_FOR_EACH(link, &peer->held) {
        if (slot_of(link)->record->number != peer->expected)
            break;
        if (!deliver(peer, slot_of(link)))
            return false;
        release(peer->verbs, slot_of(link));
    }
    return true;
}

/* Returns false for a duplicate. */
static bool hold(nw_verbs_peer_t *peer, nw_verbs_slot_t *slot)
{
    nw_list_t *before = peer->held.previous;
    for (; before != &peer->held; before = before->previous) {
        const int32_t ahead = (int32_t)(slot->record->number - slot_of(before)->record->number);
        if (ahead == 0)
            return false;
        if (ahead > 0)
            break;
    }
    nw_list_append(before->next, &slot->link);
    peer->verbs->held_count++;
    return true;
}

/* Returns whether it keeps the slot. A dropped datagram is retransmitted, so out-of-order ones are
 * never given the buffers that the missing ones need. */
static bool take_record(nw_verbs_peer_t *peer, nw_verbs_slot_t *slot, bool is_datagram)
{
    const nw_verbs_t *verbs = peer->verbs;
    const uint32_t ahead = slot->record->number - peer->expected;
    if (NW_LIKELY(ahead == 0 && nw_list_is_empty(&peer->held) && deliver(peer, slot)))
        return false;
    nw_remote_schedule(&peer->remote);
    if (is_datagram && ahead > 0 &&
        (ahead >= NW_VERBS_WINDOW_MAX || verbs->held_count >= verbs->pool.receive_count / 2))
        return false;
    const bool is_kept = hold(peer, slot);
    deliver_held(peer);
    return is_kept;
}

/* Packets */

static void hear(nw_verbs_peer_t *peer)
{
    peer->silence = 0;
    peer->was_heard = true;
}

static void answer(nw_verbs_peer_t *peer)
{
    peer->owes_ack = true;
    peer->needs_ack |= !peer->remote.has_answered;
    if (peer->remote.has_left)
        nw_verbs_repeat_goodbye_ack(peer);
    nw_remote_schedule(&peer->remote);
}

static bool take_datagram(nw_verbs_t *verbs, nw_verbs_slot_t *slot, size_t size)
{
    const nw_verbs_ack_t *ack = (const void *)(slot->bytes + ROUTING_HEADER_SIZE);
    const nw_verbs_record_t *record = slot->record = (const void *)(ack + 1);
    nw_verbs_peer_t *peer =
        nw_verbs_is_authentic(verbs, ack, size) ? nw_verbs_find_peer(verbs, &record->sender) : NULL;
    if (!peer || peer->has_fallen_back)
        return false;
    slot->payload_size = size - sizeof *ack - sizeof *record;
    hear(peer);
    nw_verbs_on_ack(peer, ack);
    const bool is_numbered = record->kind < NW_VERBS_ACK && peer->remote.state == NW_PEER_ALIVE;
    const bool is_out_of_turn = is_numbered && record->number != peer->expected;
    const nw_verbs_ack_t heard = *ack;
    if (record->kind == NW_VERBS_GOODBYE_ACK)
        nw_verbs_on_goodbye_ack(peer);
    const bool is_kept = is_numbered && take_record(peer, slot, true);
    /* Not before: a reply from inside the delivery would report this very datagram as lost. */
    peer->echo = nw_max_size(peer->echo, heard.stamp);
    if (heard.wants_answer || is_out_of_turn)
        answer(peer);
    if (verbs->is_leaving)
        nw_verbs_say_goodbye(peer);
    return is_kept;
}

static bool take_packet(nw_verbs_t *verbs, nw_verbs_slot_t *slot, const struct ibv_wc *completion)
{
    if (completion->status != IBV_WC_SUCCESS || completion->byte_len < sizeof *slot->record)
        return false;
    if (completion->qp_num == verbs->address.datagram_qp)
        return completion->byte_len >= ROUTING_HEADER_SIZE &&
               take_datagram(verbs, slot, completion->byte_len - ROUTING_HEADER_SIZE);
    slot->record = (const void *)slot->bytes;
    slot->payload_size = completion->byte_len - sizeof *slot->record;
    nw_verbs_peer_t *peer = nw_verbs_find_peer(verbs, &slot->record->sender);
    if (!peer || peer->remote.state != NW_PEER_ALIVE || !peer->connections->qp ||
        peer->connections->qp->qp_num != completion->qp_num)
        return false;
    hear(peer);
    return take_record(peer, slot, false);
}

/* Completions */

/* Only the first rail is vital. */
static void on_failure(nw_verbs_peer_t *peer, size_t rail, enum ibv_wc_status status)
{
    if (rail > 0)
        nw_verbs_break_connection(peer, rail);
    else if (status == IBV_WC_RETRY_EXC_ERR)
        nw_remote_lose(&peer->remote,
                       "died, or its node or the link is down (NEARWIRE_LINK_TIMEOUT)");
    else
        nw_remote_lose(&peer->remote, "is cut off: %s", nw_ibv.wc_status_str(status));
}

static void on_sent(nw_verbs_t *verbs, size_t rail, nw_verbs_slot_t *slot,
                    enum ibv_wc_status status)
{
    nw_verbs_peer_t *peer = slot->peer;
    nw_verbs_connection_t *connection = &peer->connections[rail];
    const bool has_worked = status == IBV_WC_SUCCESS;
    const nw_verbs_slot_t sent = *slot;
    connection->posted[sent.use]--;
    nw_pool_give_back(&verbs->pool, slot);
    if (sent.use == NW_WORK_DATAGRAM) {
        /* A send that fails halts the queue. What it carried counts as lost. */
        if (!has_worked)
            nw_qp_move(verbs->datagram_qp, IBV_QPS_RTS, NULL, 0);
        return;
    }
    if (NW_LIKELY(has_worked))
        connection->is_proven = true;
    else
        on_failure(peer, rail, status);
    if (sent.use == NW_WORK_COPY)
        nw_verbs_on_piece(sent.copy, has_worked);
    if (peer->remote.is_lost || !nw_list_is_empty(&peer->copies))
        nw_remote_schedule(&peer->remote);
}

static bool poll_rail(nw_verbs_t *verbs, size_t index)
{
    nw_rail_t *rail = &verbs->rails[index];
    const int count = nw_rail_take_completions(rail);
    for (int i = 0; i < count; i++) {
        const struct ibv_wc *completion = &rail->taken[i];
        // NOLINTNEXTLINE(performance-no-int-to-ptr): this rank made the id from the pointer
        nw_verbs_slot_t *slot = (nw_verbs_slot_t *)(uintptr_t)completion->wr_id;
        rail->posted--;
        if (slot->use != NW_WORK_RECEIVE)
            on_sent(verbs, index, slot, completion->status);
        else if (!take_packet(verbs, slot, completion))
            nw_pool_post_receive(&verbs->pool, slot);
    }
    rail->taken_count = 0;
    return count > 0;
}

bool nw_verbs_progress_peer(nw_remote_t *remote)
{
    nw_verbs_peer_t *peer = nw_verbs_peer_of(&remote->base);
    const uint32_t expected = peer->expected;
    const bool has_delivered = deliver_held(peer);
    if (peer->remote.is_lost)
        nw_verbs_drop_datagrams(peer);
    const bool has_copied = nw_verbs_advance_copies(peer);
    const bool has_flushed = nw_verbs_flush_datagrams(peer);
    if (!has_delivered || !has_flushed)
        nw_remote_schedule(&peer->remote);
    else if (!has_copied)
        nw_list_move(&peer->verbs->starved, &peer->remote.scheduled);
    else if (peer->remote.is_lost)
        nw_verbs_end_if_drained(peer);
    return peer->expected != expected;
}

bool nw_verbs_poll(nw_btl_t *btl)
{
    nw_verbs_t *verbs = nw_verbs_of(btl);
    bool has_moved = false;
    for (size_t rail = 0; rail < verbs->rail_count; rail++)
        has_moved |= poll_rail(verbs, rail);
    if (has_moved)
        nw_list_move_all(&verbs->network.scheduled, &verbs->starved);
    else if (!nw_list_is_empty(&verbs->waiting))
        nw_verbs_check_deadlines(verbs);
    if (!nw_list_is_empty(&verbs->network.scheduled))
        has_moved |= nw_remotes_progress(&verbs->network);
    return has_moved;
}
