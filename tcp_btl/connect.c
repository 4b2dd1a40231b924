/* Connects to a peer, and decides which connections become rails.
 *
 * All of its interfaces are dialled at once, so a black hole costs no time. The first to answer as
 * that peer is claimed; others follow as further rails if they join another pair of interfaces.
 *
 * On a simultaneous connect the lower id wins: that rank leaves the other's claim unanswered while
 * its own attempt may succeed. The higher id never waits, so there is no cycle. No frame is sent
 * before a welcome, so none is lost. */
#include "base/error.h"
#include "tcp_btl/descriptors.h"
#include "tcp_btl/state.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

static void note_failure(nw_tcp_peer_t *peer, const nw_tcp_iface_t *iface, int error)
{
    if (peer->rail_count > 0 || peer->remote.is_lost || peer->was_refused)
        return;
    char text[INET6_ADDRSTRLEN];
    errno = error;
    peer->was_refused = error == ECONNREFUSED;
    snprintf(peer->remote.trouble, sizeof peer->remote.trouble, "%s at %s port %u: %s",
             peer->was_refused ? "has ended, or a firewall shields it," : "cannot be reached",
             nw_address_text(&iface->subnet.address, text), iface->port,
             error == 0 ? "another program answers there" : nw_errno_text());
}

nw_tcp_link_t *nw_tcp_connect(nw_tcp_peer_t *peer, const nw_tcp_iface_t *iface,
                              nw_tcp_link_state_t state)
{
    const nw_tcp_socket_address_t place = nw_tcp_socket_address(iface);
    int fd = nw_tcp_socket_create(place.any.sa_family);
    if (fd >= 0 && connect(fd, &place.any, sizeof place) != 0 && errno != EINPROGRESS) {
        nw_tcp_socket_close(fd);
        fd = -1;
    }
    nw_tcp_link_t *link = fd < 0 ? NULL : nw_tcp_link_open(peer->tcp, fd, state, &peer->links);
    if (link) {
        link->peer = peer;
        link->iface = iface;
    }
    return link;
}

static void dial_iface(nw_tcp_peer_t *peer, const nw_tcp_iface_t *iface)
{
    nw_tcp_link_t *link = nw_tcp_connect(peer, iface, NW_TCP_DIALLED);
    if (!link) {
        note_failure(peer, iface, errno);
        return;
    }
    const nw_tcp_iface_t *own = nw_tcp_address_facing(&peer->tcp->address, iface);
    link->speed = own && own->speed < iface->speed ? own->speed : iface->speed;
}

void nw_tcp_dial(nw_btl_endpoint_t *endpoint)
{
    nw_tcp_peer_t *peer = nw_tcp_peer_of(endpoint);
    if (peer->has_dialled || peer->rail_count > 0 || peer->remote.is_lost)
        return;
    peer->has_dialled = true;
    for (uint32_t i = 0; i < peer->address.iface_count && !peer->tcp->is_leaving; i++)
        dial_iface(peer, &peer->address.ifaces[i]);
    nw_remote_schedule(&peer->remote);
    nw_tcp_start_busy_polling(peer->tcp);
    nw_alarm_raise(peer->tcp->options.alarm);
}

void nw_tcp_on_failure(nw_tcp_link_t *link, int error)
{
    nw_tcp_peer_t *peer = link->peer;
    if (link->state == NW_TCP_DIALLED)
        note_failure(peer, link->iface, error == ECONNRESET ? ECONNREFUSED : error);
    if (link->state == NW_TCP_PROBING && error == ECONNREFUSED)
        nw_tcp_on_probe_refused(link);
    /* The peer is alive, but dropped this connection past MOST_INCOMING. */
    if (link->state == NW_TCP_ANSWERED || link->state == NW_TCP_CLAIMED)
        peer->must_redial = true;
    nw_tcp_link_close(link);
    if (peer)
        nw_remote_schedule(&peer->remote);
}

void nw_tcp_on_answer(nw_tcp_link_t *link)
{
    nw_tcp_peer_t *peer = link->peer;
    const nw_tcp_handshake_t *answer = &link->handshake;
    const bool is_authentic =
        nw_tcp_handshake_is_authentic(answer, peer->address.secret, link->nonce);
    nw_remote_schedule(&peer->remote);
    if (is_authentic && link->state == NW_TCP_PROBING) {
        nw_tcp_on_probe_answered(peer);
    } else if (is_authentic && link->state == NW_TCP_DIALLED && answer->kind == NW_TCP_CHALLENGE) {
        link->state = NW_TCP_ANSWERED;
    } else if (is_authentic && link->state == NW_TCP_CLAIMED && answer->kind == NW_TCP_WELCOME) {
        nw_tcp_add_rail(link);
    } else {
        if (is_authentic && answer->kind == NW_TCP_FULL)
            nw_remote_lose(&peer->remote,
                           "has too many open files to take a connection; raise its `ulimit -n`");
        if (is_authentic && answer->kind == NW_TCP_TOO_LATE)
            nw_remote_lose(&peer->remote, "has given this rank up, after failing to reach it");
        note_failure(peer, link->iface, 0);
        nw_tcp_link_close(link);
    }
}

static nw_tcp_link_t *find_link(nw_tcp_peer_t *peer, nw_tcp_link_state_t first,
                                nw_tcp_link_state_t last)
{
    NW_LIST_FOR_EACH(entry, &peer->links) {
        nw_tcp_link_t *link = nw_tcp_link_of(entry);
        if (link->state >= first && link->state <= last)
            return link;
    }
    return NULL;
}

static void claim(nw_tcp_link_t *link, nw_tcp_handshake_kind_t kind)
{
    nw_tcp_link_send_handshake(link, kind, link->peer->address.secret);
    link->state = NW_TCP_CLAIMED;
}

static void welcome(nw_tcp_link_t *link)
{
    nw_tcp_link_send_handshake(link, NW_TCP_WELCOME, link->tcp->address.secret);
    nw_tcp_add_rail(link);
}

static void close_outgoing(nw_tcp_peer_t *peer)
{
    for (nw_tcp_link_t *call = NULL; (call = find_link(peer, NW_TCP_DIALLED, NW_TCP_CLAIMED));)
        nw_tcp_link_close(call);
}

static void negotiate_first_rail(nw_tcp_peer_t *peer)
{
    const bool is_connecting = find_link(peer, NW_TCP_DIALLED, NW_TCP_CLAIMED) != NULL;
    nw_tcp_link_t *proven = find_link(peer, NW_TCP_PROVEN, NW_TCP_PROVEN);
    nw_tcp_link_t *answered = find_link(peer, NW_TCP_ANSWERED, NW_TCP_ANSWERED);
    const bool has_claimed = find_link(peer, NW_TCP_CLAIMED, NW_TCP_CLAIMED) != NULL;
    if (proven && (!is_connecting || peer->address.id < peer->tcp->address.id)) {
        close_outgoing(peer);
        welcome(proven);
    } else if (answered && !has_claimed) {
        claim(answered, NW_TCP_CLAIM);
    } else if (peer->must_redial && !has_claimed) {
        close_outgoing(peer);
        peer->must_redial = peer->has_dialled = false;
        nw_tcp_dial(&peer->remote.base);
    } else if (peer->has_dialled && !is_connecting) {
        peer->remote.is_lost = true;
    }
}

/* A routed address may lead over any interface, so it is never a further rail. */
static bool is_another_way(const nw_tcp_link_t *candidate)
{
    const nw_tcp_address_t *address = &candidate->tcp->address;
    const nw_tcp_iface_t *own = nw_tcp_address_facing(address, candidate->iface);
    size_t rails = 0;
    NW_LIST_FOR_EACH(entry, &candidate->peer->links) {
        const nw_tcp_link_t *link = nw_tcp_link_of(entry);
        if (link->state < NW_TCP_CLAIMED || !link->iface)
            continue;
        const nw_tcp_iface_t *taken = nw_tcp_address_facing(address, link->iface);
        if (own && taken &&
            (own->interface == taken->interface ||
             link->iface->interface == candidate->iface->interface))
            return false;
        rails++;
    }
    return own && rails < NW_TCP_RAILS_MAX;
}

static void negotiate_further_rail(nw_tcp_link_t *link)
{
    if (link->state == NW_TCP_ANSWERED && is_another_way(link))
        claim(link, NW_TCP_RAIL_CLAIM);
    else if (link->state == NW_TCP_PROVEN && link->handshake.kind == NW_TCP_RAIL_CLAIM &&
             link->peer->rail_count < NW_TCP_RAILS_MAX)
        welcome(link);
    else if (link->state == NW_TCP_ANSWERED || link->state == NW_TCP_PROVEN)
        nw_tcp_link_close(link);
}

void nw_tcp_negotiate(nw_tcp_peer_t *peer)
{
    if (peer->rail_count == 0)
        negotiate_first_rail(peer);
    if (peer->rail_count > 0)
        NW_LIST_FOR_EACH(entry, &peer->links)
            negotiate_further_rail(nw_tcp_link_of(entry));
}
