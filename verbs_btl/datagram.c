/* Reliability over UD, by selective ACKs and retransmission.
 *
 * The sender keeps a copy of each datagram until it is acknowledged. Every datagram piggybacks an
 * ACK; one is sent alone only on request, or after a gap. On a timeout the sender requests an ACK,
 * and retransmits only what that shows to be lost, so a slow peer gets no duplicates. */
#include "base/clock.h"
#include "base/error.h"
#include "base/siphash.h"
#include "verbs_btl/state.h"

#include <stdlib.h>
#include <string.h>

enum {
    SMALLEST_WINDOW = 8,
    HEADERS_SIZE = sizeof(nw_verbs_ack_t) + sizeof(nw_verbs_record_t),
};

static const uint64_t first_ack_timeout = NW_MILLISECOND;
static const uint64_t longest_ack_timeout = 128 * NW_MILLISECOND;

typedef struct datagram {
    nw_list_t link;
    uint64_t stamp; /* of its last transmission, or 0 while one is due */
    size_t size;    /* of the payload */
    nw_verbs_record_t record;
    char payload[];
} datagram_t;

static datagram_t *datagram_of(nw_list_t *link)
{
    return NW_CONTAINER_OF(link, datagram_t, link);
}

/* The queue pair */

nw_result_t nw_verbs_datagrams_open(nw_verbs_t *verbs)
{
    const struct ibv_qp_attr place = {.qkey = verbs->address.qkey,
                                      .pkey_index = verbs->rails->port.pkey_index,
                                      .port_num = verbs->rails->port.number};
    struct ibv_qp *qp = verbs->datagram_qp = nw_rail_create_qp(
        verbs->rails, IBV_QPT_UD, verbs->pool.receives, verbs->pool.buffered.count);
    if (!qp ||
        !nw_qp_move(qp, IBV_QPS_INIT, &place, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY) ||
        !nw_qp_move(qp, IBV_QPS_RTR, NULL, 0) || !nw_qp_move(qp, IBV_QPS_RTS, NULL, IBV_QP_SQ_PSN))
        return NW_FAIL(NW_ERR_SYSTEM, "cannot make a queue pair: %s", nw_errno_text());
    verbs->address.datagram_qp = qp->qp_num;
    verbs->address.window =
        (uint32_t)nw_min_size(NW_VERBS_WINDOW_MAX, verbs->pool.receive_count / 2);
    return NW_OK;
}

/* Transmitting */

static uint64_t mac_of(const uint64_t secret[2], const nw_verbs_ack_t *ack, size_t size)
{
    return nw_siphash(secret, (const char *)ack + sizeof ack->mac,
                      nw_min_size(size - sizeof ack->mac, NW_VERBS_SIGNED_MAX));
}

bool nw_verbs_is_authentic(const nw_verbs_t *verbs, const nw_verbs_ack_t *ack, size_t size)
{
    return size >= HEADERS_SIZE && ack->mac == mac_of(verbs->address.secret, ack, size);
}

static uint64_t held_bits(const nw_verbs_peer_t *peer)
{
    uint64_t bits = 0;
    NW_LIST_FOR_EACH(link, &peer->held) {
        const uint32_t ahead =
            NW_CONTAINER_OF(link, nw_verbs_slot_t, link)->record->number - peer->expected;
        if (ahead < NW_VERBS_WINDOW_MAX)
            bits |= UINT64_C(1) << ahead;
    }
    return bits;
}

static bool find_path(nw_verbs_peer_t *peer)
{
    const nw_rail_t *rail = peer->verbs->rails;
    struct ibv_ah_attr path = nw_port_path(&rail->port, peer->address.rails);
    peer->path = nw_ibv.create_ah(rail->domain, &path);
    if (!peer->path && !nw_verbs_try_to_fall_back(peer))
        nw_remote_lose(&peer->remote,
                       "cannot be reached through %s: %s; see NEARWIRE_VERBS_DEVICES",
                       rail->port.context->device->name, nw_errno_text());
    return peer->path;
}

/* Returns false if no buffer is free. */
static bool transmit(nw_verbs_peer_t *peer, const nw_verbs_record_t *record, size_t payload_size,
                     bool wants_answer)
{
    nw_verbs_slots_t *buffers = &peer->verbs->pool.buffered;
    if (buffers->free_count == 0)
        return false;
    if (!peer->path && !find_path(peer))
        return true;
    nw_verbs_slot_t *slot = nw_verbs_slots_take(buffers, NW_WORK_DATAGRAM, peer);
    nw_verbs_ack_t *ack = (void *)slot->bytes;
    *ack = (nw_verbs_ack_t){.stamp = ++peer->window.stamp,
                            .echo = peer->echo,
                            .held = held_bits(peer),
                            .expected = peer->expected,
                            .wants_answer = wants_answer};
    memcpy(ack + 1, record, sizeof *record + payload_size);
    ack->mac = mac_of(peer->address.secret, ack, HEADERS_SIZE + payload_size);
    nw_verbs_post_packet(slot, HEADERS_SIZE + payload_size);
    peer->owes_ack = false;
    peer->needs_ack &= !wants_answer;
    return true;
}

static bool transmit_datagram(nw_verbs_peer_t *peer, datagram_t *datagram, bool wants_answer)
{
    if (!transmit(peer, &datagram->record, datagram->size, wants_answer))
        return false;
    datagram->stamp = peer->window.stamp;
    return true;
}

static bool transmit_unnumbered(nw_verbs_peer_t *peer, nw_verbs_kind_t kind)
{
    const nw_verbs_record_t record = {.sender = peer->verbs->address.id, .kind = kind};
    return transmit(peer, &record, 0, peer->needs_ack && !peer->remote.is_lost);
}

bool nw_verbs_flush_datagrams(nw_verbs_peer_t *peer)
{
    for (; peer->goodbye_acks_owed > 0; peer->goodbye_acks_owed--)
        if (!transmit_unnumbered(peer, NW_VERBS_GOODBYE_ACK))
            return false;
    if (peer->has_unsent) {
        NW_LIST_FOR_EACH(link, &peer->window.datagrams)
            if (datagram_of(link)->stamp == 0 && !transmit_datagram(peer, datagram_of(link), true))
                return false;
        peer->has_unsent = false;
    }
    return peer->remote.is_lost || !(peer->owes_ack || peer->needs_ack) ||
           transmit_unnumbered(peer, NW_VERBS_ACK);
}

/* The window */

static void wait_for(nw_verbs_peer_t *peer, uint64_t ack_timeout)
{
    peer->window.ack_timeout = ack_timeout;
    peer->window.deadline = nw_clock_now() + ack_timeout;
    peer->verbs->deadline = nw_min_size(peer->verbs->deadline, peer->window.deadline);
}

size_t nw_verbs_datagram_room(const nw_verbs_peer_t *peer)
{
    const nw_verbs_window_t *window = &peer->window;
    const bool is_full = window->count > 0 &&
                         (window->count >= window->size ||
                          peer->next_number - datagram_of(window->datagrams.next)->record.number >=
                              peer->address.window);
    if (is_full || peer->has_unsent || peer->verbs->pool.buffered.free_count == 0)
        return 0;
    return nw_mtu_bytes(peer->address.rails->mtu) - HEADERS_SIZE;
}

bool nw_verbs_send_datagram(nw_verbs_peer_t *peer, nw_verbs_record_t record,
                            const nw_btl_payload_t *payload, size_t size)
{
    nw_verbs_window_t *window = &peer->window;
    datagram_t *datagram = malloc(sizeof *datagram + size);
    if (!datagram) {
        nw_remote_lose(&peer->remote, "is cut off: there is no memory for a datagram to it");
        return false;
    }
    record.sender = peer->verbs->address.id;
    record.number = peer->next_number++;
    *datagram = (datagram_t){.size = size, .record = record};
    nw_btl_payload_copy(payload, datagram->payload, size);
    nw_list_append(&window->datagrams, &datagram->link);
    if (window->count++ == 0) {
        nw_list_append(&peer->verbs->waiting, &window->waiting);
        wait_for(peer, first_ack_timeout);
    }
    const bool is_frame = record.kind == NW_VERBS_FRAME;
    peer->verbs->stats.in_datagrams += is_frame;
    /* The connection is not used again before this is confirmed. */
    const bool wants_answer =
        !is_frame || peer->stage == NW_VERBS_CONNECTED || 2 * window->count >= window->size;
    if (!transmit_datagram(peer, datagram, wants_answer)) {
        peer->has_unsent = true;
        nw_remote_schedule(&peer->remote);
    }
    return true;
}

static void forget(nw_verbs_window_t *window, datagram_t *datagram)
{
    nw_list_unlink(&datagram->link);
    free(datagram);
    if (--window->count == 0)
        nw_list_remove(&window->waiting);
}

void nw_verbs_drop_datagrams(nw_verbs_peer_t *peer)
{
    NW_LIST_FOR_EACH(link, &peer->window.datagrams)
        forget(&peer->window, datagram_of(link));
}

/* Multiplicative decrease, at most once for each window. */
static void send_again(nw_verbs_peer_t *peer, datagram_t *datagram)
{
    nw_verbs_window_t *window = &peer->window;
    if (datagram->stamp > window->shrunk_at) {
        window->size = nw_max_size(window->size / 2, SMALLEST_WINDOW);
        window->shrunk_at = window->stamp;
    }
    datagram->stamp = 0;
    peer->has_unsent = true;
    peer->verbs->stats.resent++;
    nw_remote_schedule(&peer->remote);
}

void nw_verbs_on_ack(nw_verbs_peer_t *peer, const nw_verbs_ack_t *ack)
{
    nw_verbs_window_t *window = &peer->window;
    bool has_news = false;
    peer->remote.has_answered |= ack->echo > 0;
    NW_LIST_FOR_EACH(link, &window->datagrams) {
        datagram_t *datagram = datagram_of(link);
        const int32_t ahead = (int32_t)(datagram->record.number - ack->expected);
        if (ahead < 0 || (ahead < NW_VERBS_WINDOW_MAX && (ack->held >> ahead & 1))) {
            forget(window, datagram);
            window->size = nw_min_size(window->size + 1, peer->address.window);
            has_news = true;
        } else if (datagram->stamp != 0 && datagram->stamp <= ack->echo) {
            send_again(peer, datagram);
            has_news = true;
        }
    }
    if (has_news && window->count > 0)
        wait_for(peer, first_ack_timeout);
}

void nw_verbs_request_ack(nw_verbs_peer_t *peer)
{
    peer->needs_ack = true;
    nw_remote_schedule(&peer->remote);
}

void nw_verbs_check_deadlines(nw_verbs_t *verbs)
{
    const uint64_t now = nw_clock_now();
    if (now < verbs->deadline)
        return;
    verbs->deadline = NW_FOREVER;
    NW_LIST_FOR_EACH(link, &verbs->waiting) {
        nw_verbs_peer_t *peer = NW_CONTAINER_OF(link, nw_verbs_peer_t, window.waiting);
        if (now >= peer->window.deadline) {
            nw_verbs_request_ack(peer);
            wait_for(peer, nw_min_size(2 * peer->window.ack_timeout, longest_ack_timeout));
        }
        verbs->deadline = nw_min_size(verbs->deadline, peer->window.deadline);
    }
}
