/* The poll: reads sockets, and ends lost peers.
 *
 * The thread that owns the io_uring learns of arrivals from a flag in memory. Everything else goes
 * through epoll, which takes a system call, and so is called often only after recent traffic. */
#include "base/error.h"
#include "tcp_btl/state.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/epoll.h>

enum {
    EVENTS_IN_A_LOOK = 64,
    POLLS_BETWEEN_LOOKS = 2048,
    BUSY_POLLS_BETWEEN_LOOKS = 8,
    BUSY_POLLS_BETWEEN_LOOKS_WITH_URING = 128,
};

static size_t parse(nw_tcp_link_t *rail, const char *bytes, size_t size)
{
    nw_tcp_peer_t *peer = rail->peer;
    const size_t used = nw_tcp_parse(&peer->stream, &rail->reader, bytes, size);
    if (NW_UNLIKELY(peer->stream.state != NW_TCP_STREAM_OPEN || peer->stream.was_refused))
        nw_remote_schedule(&peer->remote);
    return used;
}

/* A frame on one rail may let those on the others follow. */
static void parse_backlogs(nw_tcp_peer_t *peer)
{
    for (size_t i = 0, idle = 0; idle < peer->rail_count; i = (i + 1) % peer->rail_count) {
        nw_bytes_t *in = &peer->rails[i]->in;
        const size_t size = nw_bytes_size(in);
        const size_t used = size > 0 ? parse(peer->rails[i], in->memory + in->start, size) : 0;
        nw_bytes_drop(in, used);
        idle = used > 0 ? 1 : idle + 1;
    }
}

static void take_bytes(nw_tcp_link_t *rail, const char *bytes, size_t size)
{
    rail->frames_in_burst = 0;
    rail->is_in_bulk |= size > NW_TCP_SMALL_FRAME_MAX;
    rail->tcp->last_heard = rail;
    nw_tcp_start_busy_polling(rail->tcp);
    const size_t used = nw_bytes_size(&rail->in) == 0 ? parse(rail, bytes, size) : 0;
    if (used < size) {
        char *place = nw_bytes_extend(&rail->in, size - used);
        if (!place) {
            nw_tcp_lose_to_error(rail->peer, ENOMEM);
            rail->peer->stream.state = NW_TCP_STREAM_CORRUPT;
            return;
        }
        memcpy(place, bytes + used, size - used);
    }
    parse_backlogs(rail->peer);
}

void nw_tcp_take(void *context, const char *bytes, ssize_t size, bool is_last)
{
    nw_tcp_link_t *rail = context;
    rail->is_in_uring &= !is_last;
    if (rail->state != NW_TCP_RAIL)
        return;
    if (size > 0)
        take_bytes(rail, bytes, (size_t)size);
    else if (size != -EAGAIN)
        nw_tcp_lose_to_error(rail->peer, (int)-size);
    if (is_last)
        nw_list_move(&rail->tcp->unarmed, &rail->unarmed);
}

/* Reads no more than one handshake message, because what follows a welcome belongs to the rail. */
static bool read_handshake(nw_tcp_link_t *link)
{
    const ssize_t size = recv(link->socket, (char *)&link->handshake + link->handshake_bytes,
                              sizeof link->handshake - link->handshake_bytes, 0);
    if (size < 0 && errno == EAGAIN)
        return false;
    if (size <= 0 || link->state == NW_TCP_PROVEN || link->state == NW_TCP_ANSWERED) {
        nw_tcp_on_failure(link, size < 0 ? errno : 0);
        return true;
    }
    link->handshake_bytes = (link->handshake_bytes + (size_t)size) % sizeof link->handshake;
    if (link->handshake_bytes == 0)
        (link->state == NW_TCP_CHALLENGED ? nw_tcp_on_claim : nw_tcp_on_answer)(link);
    return true;
}

/* Returns whether there may be more to read. */
static bool read_link(nw_tcp_link_t *link)
{
    if (link->state != NW_TCP_RAIL)
        return link->state != NW_TCP_CLOSED && read_handshake(link);
    char *scratch = link->tcp->scratch;
    const ssize_t size = recv(link->socket, scratch, NW_TCP_SCRATCH_SIZE, 0);
    nw_tcp_take(link, scratch, size < 0 ? -errno : size, false);
    return size > 0;
}

static bool look(nw_tcp_t *tcp)
{
    struct epoll_event events[EVENTS_IN_A_LOOK];
    const int count = epoll_wait(tcp->network.descriptor, events, EVENTS_IN_A_LOOK, 0);
    for (int i = 0; i < count; i++) {
        nw_tcp_link_t *link = events[i].data.ptr;
        if (link->state == NW_TCP_LISTENING)
            nw_tcp_accept(link);
        else if (events[i].events & ~(uint32_t)EPOLLOUT)
            read_link(link);
        if (link->state == NW_TCP_RAIL && (events[i].events & EPOLLOUT))
            nw_tcp_link_write(link, NULL, 0);
    }
    tcp->network.must_look = count > 0;
    return count > 0;
}

/* A peer that leaves waits until this host has acknowledged all that it sent. So when one rail
 * ends, the rest of its frames are in the others. */
static void read_to_the_end(nw_tcp_peer_t *peer)
{
    NW_LIST_FOR_EACH(entry, &peer->links) {
        nw_tcp_link_t *link = nw_tcp_link_of(entry);
        while (link->state >= NW_TCP_CLAIMED && peer->stream.state == NW_TCP_STREAM_OPEN &&
               read_link(link))
            continue;
    }
}

/* Answers claims with TOO_LATE, since a connector that is dropped silently would retry. */
static void hang_up(nw_tcp_peer_t *peer)
{
    NW_LIST_FOR_EACH(entry, &peer->links)
        if (nw_tcp_link_of(entry)->state == NW_TCP_PROVEN)
            nw_tcp_link_send_handshake(nw_tcp_link_of(entry), NW_TCP_TOO_LATE,
                                       peer->tcp->address.secret);
    nw_tcp_links_close(&peer->links);
}

static void end_peer(nw_tcp_peer_t *peer)
{
    if (peer->stream.state == NW_TCP_STREAM_CORRUPT)
        nw_remote_lose(&peer->remote, "has sent bytes that make no sense");
    peer->remote.has_left = peer->stream.state == NW_TCP_STREAM_ENDED;
    peer->rail_count = 0;
    hang_up(peer);
    /* A refused connection does not tell a death from a finalize. */
    nw_remote_end(&peer->remote, peer->was_refused && !peer->remote.has_answered);
}

bool nw_tcp_progress_peer(nw_remote_t *remote)
{
    nw_tcp_peer_t *peer = nw_tcp_peer_of(&remote->base);
    const uint32_t next_number = peer->stream.next_number;
    if (peer->remote.state != NW_PEER_ALIVE) {
        hang_up(peer);
        return false;
    }
    if (!peer->remote.is_lost)
        nw_tcp_negotiate(peer);
    if (peer->remote.is_lost)
        read_to_the_end(peer);
    parse_backlogs(peer);
    if (peer->stream.state != NW_TCP_STREAM_OPEN ||
        (peer->remote.is_lost && !peer->stream.was_refused))
        end_peer(peer);
    return peer->stream.next_number != next_number;
}

static bool flush(nw_tcp_t *tcp)
{
    const bool has_any = !nw_list_is_empty(&tcp->unflushed);
    NW_LIST_FOR_EACH(entry, &tcp->unflushed)
        nw_tcp_link_write(NW_CONTAINER_OF(entry, nw_tcp_link_t, unflushed), NULL, 0);
    return has_any;
}

static bool is_time_to_look(nw_tcp_t *tcp, bool has_uring)
{
    unsigned interval = POLLS_BETWEEN_LOOKS;
    if (tcp->busy_polls > 0) {
        tcp->busy_polls--;
        interval = has_uring ? BUSY_POLLS_BETWEEN_LOOKS_WITH_URING : BUSY_POLLS_BETWEEN_LOOKS;
    }
    return tcp->network.must_look || ++tcp->polls % interval == 0;
}

/* Polling the socket that a short reply is due on is a tenth quicker than waiting for its event. In
 * a bulk transfer, reading each packet as it comes is slower. */
static bool should_poll_last_socket(const nw_tcp_t *tcp, bool has_uring)
{
    if (tcp->busy_polls == 0 || !tcp->last_heard)
        return false;
    return !has_uring || (tcp->network.is_idle && !tcp->last_heard->is_in_bulk);
}

/* Unlike recv, this leaves the socket's lock to the packet that is arriving. */
static bool is_readable(const nw_tcp_link_t *link)
{
    return poll(&(struct pollfd){.fd = link->socket, .events = POLLIN}, 1, 0) > 0;
}

static bool poll_uring(nw_tcp_t *tcp)
{
    NW_LIST_FOR_EACH(entry, &tcp->unarmed) {
        nw_tcp_link_t *rail = NW_CONTAINER_OF(entry, nw_tcp_link_t, unarmed);
        rail->is_in_uring = nw_uring_receive(tcp->uring, rail->socket, rail);
        if (rail->is_in_uring)
            nw_list_remove(entry);
    }
    return nw_uring_poll(tcp->uring);
}

bool nw_tcp_poll(nw_btl_t *btl)
{
    nw_tcp_t *tcp = nw_tcp_of(btl);
    bool has_moved = flush(tcp);
    const bool has_uring = nw_uring_is_mine(tcp->uring);
    const bool has_read = should_poll_last_socket(tcp, has_uring) && is_readable(tcp->last_heard) &&
                          read_link(tcp->last_heard);
    has_moved |= has_read || (has_uring && poll_uring(tcp));
    if (NW_UNLIKELY(is_time_to_look(tcp, has_uring)))
        has_moved |= look(tcp);
    if (NW_UNLIKELY(!nw_list_is_empty(&tcp->network.scheduled)))
        has_moved |= nw_remotes_progress(&tcp->network);
    if (has_moved)
        flush(tcp);
    return has_moved;
}
