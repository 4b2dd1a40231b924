/* Accepts connections, and trusts none until it has passed the handshake. */
#include "base/error.h"
#include "tcp_btl/descriptors.h"
#include "tcp_btl/state.h"

#include <errno.h>
#include <unistd.h>

enum {
    /* Unauthenticated connections. Past this the oldest is dropped; a real peer reconnects. */
    MOST_INCOMING = 128
};

static bool listen_on(nw_tcp_t *tcp, nw_tcp_iface_t *iface)
{
    nw_tcp_socket_address_t place = nw_tcp_socket_address(iface);
    socklen_t size = sizeof place;
    const int listener = nw_tcp_socket_create(place.any.sa_family);
    if (listener < 0)
        return false;
    if (bind(listener, &place.any, size) != 0 || listen(listener, SOMAXCONN) != 0 ||
        getsockname(listener, &place.any, &size) != 0) {
        nw_tcp_socket_close(listener);
        return false;
    }
    iface->port =
        ntohs(place.any.sa_family == AF_INET ? place.ipv4.sin_port : place.ipv6.sin6_port);
    return nw_tcp_link_open(tcp, listener, NW_TCP_LISTENING, &tcp->listeners) != NULL;
}

static bool hold_spare_descriptor(nw_tcp_t *tcp)
{
    if (tcp->spare_descriptor < 0)
        tcp->spare_descriptor = nw_tcp_descriptor_duplicate(tcp->network.descriptor);
    return tcp->spare_descriptor >= 0;
}

nw_result_t nw_tcp_listen(nw_tcp_t *tcp)
{
    nw_tcp_address_t *address = &tcp->address;
    const uint32_t count = hold_spare_descriptor(tcp) ? address->iface_count : 0;
    address->iface_count = 0;
    for (uint32_t i = 0; i < count; i++)
        if (listen_on(tcp, &address->ifaces[i]))
            address->ifaces[address->iface_count++] = address->ifaces[i];
    if (address->iface_count == 0)
        return NW_FAIL(NW_ERR_SYSTEM, "cannot listen on any address: %s", nw_errno_text());
    return NW_OK;
}

static bool drop_oldest_incoming(nw_tcp_t *tcp)
{
    if (nw_list_is_empty(&tcp->incoming))
        return false;
    nw_tcp_link_close(nw_tcp_link_of(tcp->incoming.next));
    return true;
}

/* A connection that cannot be accepted would leave its connector waiting for ever. */
static void free_a_descriptor(nw_tcp_t *tcp)
{
    if (tcp->spare_descriptor < 0) {
        drop_oldest_incoming(tcp);
        return;
    }
    close(tcp->spare_descriptor);
    tcp->spare_descriptor = -1;
}

void nw_tcp_accept(nw_tcp_link_t *listener)
{
    nw_tcp_t *tcp = listener->tcp;
    int socket = nw_tcp_socket_accept(listener->socket);
    if (socket < 0 && (errno == EMFILE || errno == ENFILE)) {
        free_a_descriptor(tcp);
        socket = nw_tcp_socket_accept(listener->socket);
    }
    nw_tcp_link_t *link =
        socket < 0 ? NULL : nw_tcp_link_open(tcp, socket, NW_TCP_CHALLENGED, &tcp->incoming);
    if (!link)
        return;
    nw_tcp_link_send_handshake(link, NW_TCP_CHALLENGE, tcp->address.secret);
    if (++tcp->incoming_count > MOST_INCOMING)
        drop_oldest_incoming(tcp);
}

static void assign(nw_tcp_link_t *link, nw_tcp_peer_t *peer)
{
    link->peer = peer;
    link->tcp->incoming_count--;
    nw_list_move(&peer->links, &link->entry);
    nw_remote_schedule(&peer->remote);
}

static nw_tcp_peer_t *find_peer(nw_tcp_t *tcp, uint64_t id)
{
    NW_LIST_FOR_EACH(entry, &tcp->peers) {
        nw_tcp_peer_t *peer = NW_CONTAINER_OF(entry, nw_tcp_peer_t, entry);
        if (peer->address.id == id)
            return peer;
    }
    return NULL;
}

/* Drops unauthenticated connections to make room for a peer's. */
static bool has_descriptor_to_spare(nw_tcp_t *tcp)
{
    while (!hold_spare_descriptor(tcp))
        if (!drop_oldest_incoming(tcp))
            return false;
    return true;
}

void nw_tcp_on_claim(nw_tcp_link_t *link)
{
    nw_tcp_t *tcp = link->tcp;
    const nw_tcp_handshake_t *claim = &link->handshake;
    if (!nw_tcp_handshake_is_authentic(claim, tcp->address.secret, link->nonce) ||
        (claim->kind != NW_TCP_CLAIM && claim->kind != NW_TCP_RAIL_CLAIM)) {
        nw_tcp_link_close(link);
        return;
    }
    link->state = NW_TCP_PROVEN;
    link->speed = (uint32_t)nw_max_size((uint32_t)claim->speed, 1);
    nw_tcp_peer_t *peer = find_peer(tcp, claim->sender);
    if (!peer)
        return;
    assign(link, peer);
    if (has_descriptor_to_spare(tcp))
        return;
    if (claim->kind == NW_TCP_CLAIM && peer->rail_count == 0 &&
        (!peer->has_dialled || peer->remote.is_lost)) {
        nw_remote_lose(&peer->remote, "cannot be let in: %s", nw_errno_text());
        nw_tcp_link_send_handshake(link, NW_TCP_FULL, tcp->address.secret);
    }
    nw_tcp_link_close(link);
    hold_spare_descriptor(tcp);
}

void nw_tcp_gather_claims(nw_tcp_peer_t *peer)
{
    NW_LIST_FOR_EACH(entry, &peer->tcp->incoming) {
        nw_tcp_link_t *link = nw_tcp_link_of(entry);
        if (link->state == NW_TCP_PROVEN && link->handshake.sender == peer->address.id)
            assign(link, peer);
    }
}
