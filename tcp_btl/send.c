/* Small frames take the rail with the lowest latency, and large ones are striped over all. */
#include "base/clock.h"
#include "tcp_btl/state.h"

#include <errno.h>
#include <linux/tcp.h>
#include <string.h>

enum {
    /* A burst of small frames is coalesced into one system call, but for its first few. */
    FRAMES_SENT_AT_ONCE = 3,
    LARGEST_BATCH = 32 << 10,

    LARGEST_FRAME = 512 << 10,
    LARGEST_PACKED_FRAME = 64 << 10,
    LARGEST_STRIPE = 64 << 10,
    /* Bounds the receiver's reordering buffer, which holds whatever overtakes a slow rail. */
    MOST_UNSENT_IN_A_RAIL = 128 << 10,
    LAP_SIZE = 16 << 20,

    LONG_ROUND_TRIP_MICROSECONDS = 2000,
};

static const uint64_t gap_between_bursts = 20 * NW_MICROSECOND;

static uint32_t measure_round_trip(const nw_tcp_link_t *link)
{
    struct tcp_info info = {0};
    getsockopt(link->socket, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){sizeof info});
    return info.tcpi_min_rtt;
}

/* The first rail differs from pair to pair, which spreads their first stripes. */
static void restart_shares(nw_tcp_peer_t *peer)
{
    const size_t turn = (size_t)peer->stream.peer + (size_t)peer->tcp->options.rank;
    for (size_t i = 0; i < peer->rail_count; i++) {
        nw_tcp_link_t *rail = peer->rails[i];
        rail->load = (double)((i + turn) % peer->rail_count) / rail->speed;
        setsockopt(rail->socket, IPPROTO_TCP, TCP_NOTSENT_LOWAT, &(int){MOST_UNSENT_IN_A_RAIL},
                   sizeof(int));
    }
}

void nw_tcp_add_rail(nw_tcp_link_t *link)
{
    nw_tcp_peer_t *peer = link->peer;
    peer->remote.has_answered = true;
    link->state = NW_TCP_RAIL;
    link->round_trip = measure_round_trip(link);
    if (link->round_trip < LONG_ROUND_TRIP_MICROSECONDS)
        nw_tcp_link_avoid_bbr(link);
    peer->rails[peer->rail_count++] = link;
    nw_list_append(&link->tcp->unarmed, &link->unarmed);
    if (!peer->quickest || link->round_trip < peer->quickest->round_trip)
        peer->quickest = link;
    if (peer->rail_count > 1)
        restart_shares(peer);
    if (link->tcp->is_leaving)
        nw_tcp_say_goodbye(peer);
}

/* Flow control across rails: a lap of stripes begins only when all from before the last one is
 * acknowledged, so at most two laps can overtake a stuck rail. */
static bool begin_lap(nw_tcp_peer_t *peer)
{
    for (size_t i = 0; i < peer->rail_count && peer->rail_count > 1; i++)
        if (nw_tcp_link_unacked_bytes(peer->rails[i]) > peer->rails[i]->bytes_in_lap)
            return false;
    for (size_t i = 0; i < peer->rail_count; i++)
        peer->rails[i]->bytes_in_lap = 0;
    peer->bytes_in_lap = 0;
    return true;
}

static bool is_open(nw_tcp_peer_t *peer)
{
    if (NW_UNLIKELY(peer->rail_count == 0)) {
        peer->remote.has_frames_waiting = true;
        nw_tcp_dial(&peer->remote.base);
    }
    return peer->rail_count > 0 && !peer->remote.is_lost && !peer->has_said_goodbye &&
           (peer->bytes_in_lap < LAP_SIZE || begin_lap(peer));
}

static nw_tcp_record_t next_record(nw_tcp_link_t *rail, nw_btl_header_t header, size_t size)
{
    rail->bytes_in_lap += sizeof(nw_tcp_record_t) + size;
    rail->peer->bytes_in_lap += sizeof(nw_tcp_record_t) + size;
    return (nw_tcp_record_t){rail->peer->next_number++, (uint32_t)size, header};
}

static void flush_soon(nw_tcp_link_t *rail)
{
    if (rail->is_blocked)
        return;
    const uint64_t now = nw_clock_now();
    if (now - rail->last_frame > gap_between_bursts)
        rail->frames_in_burst = 0;
    rail->last_frame = now;
    if (++rail->frames_in_burst <= FRAMES_SENT_AT_ONCE ||
        nw_bytes_size(&rail->out) >= LARGEST_BATCH)
        nw_tcp_link_write(rail, NULL, 0);
    else if (nw_list_is_empty(&rail->unflushed))
        nw_list_append(&rail->tcp->unflushed, &rail->unflushed);
}

/* Has the progress thread flush the rail, since the program may make no further call. */
static void ensure_flush(const nw_tcp_link_t *rail)
{
    if (nw_bytes_size(&rail->out) > 0)
        nw_alarm_raise(rail->tcp->options.alarm);
}

/* Returns where the payload goes, or NULL if there is no room. */
static char *add_record(nw_tcp_link_t *rail, nw_btl_header_t header, size_t size)
{
    if (nw_bytes_size(&rail->out) > LARGEST_FRAME + LARGEST_BATCH)
        return NULL;
    char *place = nw_bytes_extend(&rail->out, sizeof(nw_tcp_record_t) + size);
    if (!place) {
        nw_tcp_lose_to_error(rail->peer, ENOMEM);
        return NULL;
    }
    const nw_tcp_record_t record = next_record(rail, header, size);
    return mempcpy(place, &record, sizeof record);
}

bool nw_tcp_send_short(nw_btl_endpoint_t *endpoint, nw_btl_header_t header, const void *payload,
                       size_t size)
{
    nw_tcp_peer_t *peer = nw_tcp_peer_of(endpoint);
    char *place = is_open(peer) ? add_record(peer->quickest, header, size) : NULL;
    if (!place)
        return false;
    if (size > 0)
        memcpy(place, payload, size);
    flush_soon(peer->quickest);
    ensure_flush(peer->quickest);
    return true;
}

/* The rail that is furthest behind its share. One that is full is passed over, which corrects a
 * speed that was reported wrongly. */
static nw_tcp_link_t *choose_rail(const nw_tcp_peer_t *peer)
{
    nw_tcp_link_t *chosen = NULL;
    for (size_t i = 0; i < peer->rail_count; i++) {
        nw_tcp_link_t *rail = peer->rails[i];
        if (!rail->is_blocked && (!chosen || rail->load < chosen->load))
            chosen = rail;
    }
    return chosen;
}

static size_t send_copy(nw_tcp_link_t *rail, nw_btl_header_t header,
                        const nw_btl_payload_t *payload, size_t size)
{
    char *place = add_record(rail, header, size);
    if (!place)
        return 0;
    nw_btl_payload_copy(payload, place, size);
    flush_soon(rail);
    return size;
}

static size_t send_in_place(nw_tcp_link_t *rail, nw_btl_header_t header,
                            const nw_btl_payload_t *payload, size_t size)
{
    nw_tcp_record_t record = next_record(rail, header, size);
    const struct iovec pieces[] = {{&record, sizeof record},
                                   {(char *)payload->source + payload->offset, size}};
    nw_tcp_link_write(rail, pieces, NW_COUNT_OF(pieces));
    return size;
}

size_t nw_tcp_send(nw_btl_endpoint_t *endpoint, nw_btl_header_t header,
                   const nw_btl_payload_t *payload)
{
    nw_tcp_peer_t *peer = nw_tcp_peer_of(endpoint);
    if (!is_open(peer))
        return 0;
    const bool is_small = payload->size <= NW_TCP_SMALL_FRAME_MAX;
    nw_tcp_link_t *rail = is_small ? peer->quickest : choose_rail(peer);
    if (!rail)
        return 0;
    size_t size = nw_min_size(payload->size - payload->offset,
                              peer->rail_count > 1 ? LARGEST_STRIPE : LARGEST_FRAME);
    if (is_small || payload->pack)
        size = send_copy(rail, header, payload, nw_min_size(size, LARGEST_PACKED_FRAME));
    else
        size = send_in_place(rail, header, payload, size);
    rail->load += (double)size / rail->speed;
    for (size_t i = 0; i < peer->rail_count && payload->offset + size == payload->size; i++)
        ensure_flush(peer->rails[i]);
    return size;
}

void nw_tcp_say_goodbye(nw_tcp_peer_t *peer)
{
    if (peer->rail_count == 0 || peer->remote.is_lost || peer->has_said_goodbye)
        return;
    peer->has_said_goodbye = true;
    nw_tcp_record_t record = {.number = peer->next_number, .size = NW_TCP_GOODBYE};
    nw_tcp_link_write(peer->quickest, &(struct iovec){&record, sizeof record}, 1);
}
