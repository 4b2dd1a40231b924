/* Takes calls, and believes nothing from a caller until it has proved itself. */
#include "base/error.h"
#include "tcp_btl/descriptors.h"
#include "tcp_btl/state.h"

#include <errno.h>
#include <unistd.h>

enum {
    /* Past this the oldest is dropped. If it was a peer, it calls again. */
    MOST_CALLERS = 128
};

static bool listen_on(nw_tcp_t *tcp, nw_tcp_address_t *address)
{
    nw_tcp_socket_address_t place = nw_tcp_socket_address(address);
    socklen_t size = sizeof place;
    const int listener = nw_tcp_socket_create(place.any.sa_family);
    if (listener < 0)
        return false;
    if (bind(listener, &place.any, size) != 0 || listen(listener, SOMAXCONN) != 0 ||
        getsockname(listener, &place.any, &size) != 0) {
        nw_tcp_socket_close(listener);
        return false;
    }
    address->port =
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
    nw_tcp_card_t *card = &tcp->card;
    const uint32_t count = hold_spare_descriptor(tcp) ? card->address_count : 0;
    card->address_count = 0;
    for (uint32_t i = 0; i < count; i++)
        if (listen_on(tcp, &card->addresses[i]))
            card->addresses[card->address_count++] = card->addresses[i];
    if (card->address_count == 0)
        return NW_FAIL(NW_ERR_SYSTEM, "cannot listen on any address: %s", nw_errno_text());
    return NW_OK;
}

static bool drop_oldest_caller(nw_tcp_t *tcp)
{
    if (nw_list_is_empty(&tcp->callers))
        return false;
    nw_tcp_link_close(nw_tcp_link_of(tcp->callers.next));
    return true;
}

/* A call that cannot even be taken would leave its caller waiting for ever. */
static void free_a_descriptor(nw_tcp_t *tcp)
{
    if (tcp->spare_descriptor < 0) {
        drop_oldest_caller(tcp);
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
        socket < 0 ? NULL : nw_tcp_link_open(tcp, socket, NW_TCP_CHALLENGED, &tcp->callers);
    if (!link)
        return;
    nw_tcp_link_greet(link, NW_TCP_CHALLENGE, tcp->card.secret);
    if (++tcp->caller_count > MOST_CALLERS)
        drop_oldest_caller(tcp);
}

static void assign(nw_tcp_link_t *link, nw_tcp_peer_t *peer)
{
    link->peer = peer;
    link->tcp->caller_count--;
    nw_list_move(&peer->links, &link->entry);
    nw_remote_call_attention(&peer->remote);
}

static nw_tcp_peer_t *find_peer(nw_tcp_t *tcp, uint64_t id)
{
    NW_LIST_FOR_EACH(entry, &tcp->peers) {
        nw_tcp_peer_t *peer = NW_CONTAINER_OF(entry, nw_tcp_peer_t, entry);
        if (peer->card.id == id)
            return peer;
    }
    return NULL;
}

/* Strangers make way for a peer. */
static bool has_descriptor_to_spare(nw_tcp_t *tcp)
{
    while (!hold_spare_descriptor(tcp))
        if (!drop_oldest_caller(tcp))
            return false;
    return true;
}

void nw_tcp_on_claim(nw_tcp_link_t *link)
{
    nw_tcp_t *tcp = link->tcp;
    const nw_tcp_greeting_t *claim = &link->greeting;
    if (!nw_tcp_greeting_is_genuine(claim, tcp->card.secret, link->nonce) ||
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
        nw_tcp_link_greet(link, NW_TCP_FULL, tcp->card.secret);
    }
    nw_tcp_link_close(link);
    hold_spare_descriptor(tcp);
}

void nw_tcp_gather_claims(nw_tcp_peer_t *peer)
{
    NW_LIST_FOR_EACH(entry, &peer->tcp->callers) {
        nw_tcp_link_t *link = nw_tcp_link_of(entry);
        if (link->state == NW_TCP_PROVEN && link->greeting.sender == peer->card.id)
            assign(link, peer);
    }
}
