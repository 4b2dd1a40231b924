#include "base/clock.h"
#include "tcp_btl/descriptors.h"
#include "tcp_btl/state.h"

#include <errno.h>
#include <linux/sockios.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>

enum {
    MOST_PIECES = 3,
    KEEPALIVE_PROBES = 3,
    LONGEST_KEEPALIVE = 3600,
};

static void set_option(int socket, int level, int name, int value)
{
    setsockopt(socket, level, name, &value, sizeof value);
}

/* Keepalives, so that a dead link is noticed even while it is idle. */
static void set_options(const nw_tcp_t *tcp, int socket)
{
    const size_t interval = tcp->options.settings->link_timeout / (KEEPALIVE_PROBES + 1);
    const int seconds = (int)nw_min_size(nw_max_size(interval, 1), LONGEST_KEEPALIVE);
    set_option(socket, IPPROTO_TCP, TCP_NODELAY, true);
    set_option(socket, SOL_SOCKET, SO_KEEPALIVE, true);
    set_option(socket, IPPROTO_TCP, TCP_KEEPIDLE, seconds);
    set_option(socket, IPPROTO_TCP, TCP_KEEPINTVL, seconds);
    set_option(socket, IPPROTO_TCP, TCP_KEEPCNT, INT8_MAX);
}

/* BBR is made for long paths, and on a short one costs a stream a tenth to a fifth of its
 * speed. Reno is the one alternative that every user may choose. Any other choice stands. */
void nw_tcp_link_avoid_bbr(const nw_tcp_link_t *link)
{
    char name[16] = "";
    getsockopt(link->socket, IPPROTO_TCP, TCP_CONGESTION, name, &(socklen_t){sizeof name});
    if (strncmp(name, "bbr", strlen("bbr")) == 0)
        setsockopt(link->socket, IPPROTO_TCP, TCP_CONGESTION, "reno", strlen("reno"));
}

static bool watch(nw_tcp_link_t *link, int operation)
{
    struct epoll_event event = {.events = EPOLLIN | (link->is_blocked ? EPOLLOUT : 0),
                                .data.ptr = link};
    return epoll_ctl(link->tcp->network.descriptor, operation, link->socket, &event) == 0;
}

nw_tcp_link_t *nw_tcp_link_open(nw_tcp_t *tcp, int socket, nw_tcp_link_state_t state,
                                nw_list_t *list)
{
    nw_tcp_link_t *link = malloc(sizeof *link);
    if (link)
        *link = (nw_tcp_link_t){.tcp = tcp,
                                .unflushed = NW_LIST_INIT(link->unflushed),
                                .unarmed = NW_LIST_INIT(link->unarmed),
                                .state = state,
                                .socket = socket,
                                .opened = nw_clock_now()};
    if (!link || !watch(link, EPOLL_CTL_ADD)) {
        nw_tcp_socket_close(socket);
        free(link);
        return NULL;
    }
    set_options(tcp, socket);
    nw_list_append(list, &link->entry);
    return link;
}

/* io_uring may hold the socket too, so closing alone would not end it. */
void nw_tcp_link_close(nw_tcp_link_t *link)
{
    nw_tcp_t *tcp = link->tcp;
    watch(link, EPOLL_CTL_DEL);
    shutdown(link->socket, SHUT_RDWR);
    nw_tcp_socket_close(link->socket);
    tcp->incoming_count -= !link->peer && link->state != NW_TCP_LISTENING;
    if (tcp->last_heard == link)
        tcp->last_heard = NULL;
    link->state = NW_TCP_CLOSED;
    nw_list_remove(&link->unflushed);
    nw_list_remove(&link->unarmed);
    nw_list_move(&tcp->closed, &link->entry);
}

void nw_tcp_links_close(nw_list_t *links)
{
    NW_LIST_FOR_EACH(entry, links)
        nw_tcp_link_close(nw_tcp_link_of(entry));
}

void nw_tcp_links_free(nw_tcp_t *tcp, bool has_uring_ended)
{
    NW_LIST_FOR_EACH(entry, &tcp->closed) {
        nw_tcp_link_t *link = nw_tcp_link_of(entry);
        if (link->is_in_uring && !has_uring_ended)
            continue;
        nw_list_unlink(entry);
        free(link->in.memory);
        free(link->out.memory);
        free(link);
    }
}

/* A new socket always has room for it. An error shows at the next read. */
void nw_tcp_link_send_handshake(nw_tcp_link_t *link, nw_tcp_handshake_kind_t kind,
                                const uint64_t secret[2])
{
    nw_tcp_handshake_t handshake = {
        .kind = kind, .sender = link->tcp->address.id, .speed = link->speed};
    nw_tcp_handshake_sign(&handshake, secret, link->handshake.nonce);
    link->nonce = handshake.nonce;
    send(link->socket, &handshake, sizeof handshake, MSG_NOSIGNAL);
    nw_tcp_start_busy_polling(link->tcp);
}

/* A socket that has failed may still hold what the peer sent, so it is left to the reader. */
static size_t send_pieces(nw_tcp_link_t *link, struct iovec *pieces, size_t count)
{
    const struct msghdr message = {.msg_iov = pieces, .msg_iovlen = count};
    ssize_t sent = -1;
    if (!link->has_failed)
        sent = count == 1 ? send(link->socket, pieces->iov_base, pieces->iov_len, MSG_NOSIGNAL)
                          : sendmsg(link->socket, &message, MSG_NOSIGNAL);
    if (sent >= 0)
        return (size_t)sent;
    if (!link->has_failed && (errno == EAGAIN || errno == ENOBUFS || errno == ENOMEM))
        return 0;
    if (!link->has_failed)
        nw_tcp_lose_to_error(link->peer, errno);
    link->has_failed = true;
    return SIZE_MAX;
}

static void keep(nw_tcp_link_t *link, const char *bytes, size_t size)
{
    char *place = size > 0 ? nw_bytes_extend(&link->out, size) : NULL;
    if (place) {
        memcpy(place, bytes, size);
    } else if (size > 0) {
        nw_tcp_lose_to_error(link->peer, ENOMEM);
        link->has_failed = true;
    }
}

static void note_blockage(nw_tcp_link_t *link)
{
    const bool is_blocked = nw_bytes_size(&link->out) > 0;
    if (is_blocked == link->is_blocked)
        return;
    link->is_blocked = is_blocked;
    watch(link, EPOLL_CTL_MOD);
}

void nw_tcp_link_write(nw_tcp_link_t *link, const struct iovec *pieces, size_t count)
{
    const size_t waiting = nw_bytes_size(&link->out);
    struct iovec all[MOST_PIECES];
    size_t all_count = 0;
    if (waiting > 0)
        all[all_count++] = (struct iovec){link->out.memory + link->out.start, waiting};
    for (size_t i = 0; i < count; i++)
        all[all_count++] = pieces[i];
    const size_t sent = all_count > 0 ? send_pieces(link, all, all_count) : 0;

    size_t left = sent - nw_min_size(sent, waiting);
    nw_bytes_drop(&link->out, sent - left);
    for (size_t i = 0; i < count; i++) {
        const size_t taken = nw_min_size(left, pieces[i].iov_len);
        keep(link, (const char *)pieces[i].iov_base + taken, pieces[i].iov_len - taken);
        left -= taken;
    }
    nw_list_remove(&link->unflushed);
    note_blockage(link);
    link->is_in_bulk = link->is_blocked || sent > NW_TCP_SMALL_FRAME_MAX;
    nw_tcp_start_busy_polling(link->tcp);
}

size_t nw_tcp_link_unacked_bytes(const nw_tcp_link_t *link)
{
    int in_socket = 0;
    ioctl(link->socket, SIOCOUTQ, &in_socket);
    return nw_bytes_size(&link->out) + (size_t)in_socket;
}
