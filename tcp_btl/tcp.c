/* Opens and closes the TCP transport, and makes its endpoints. */
#include "tcp_btl/tcp.h"

#include "base/error.h"
#include "tcp_btl/state.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

static nw_tcp_peer_t *peer_of(nw_list_t *entry)
{
    return NW_CONTAINER_OF(entry, nw_tcp_peer_t, entry);
}

static bool prepare_sleep(nw_btl_t *btl)
{
    const nw_tcp_t *tcp = nw_tcp_of(btl);
    return nw_list_is_empty(&tcp->unflushed) && nw_list_is_empty(&tcp->network.scheduled);
}

static void close_tcp(nw_btl_t *btl)
{
    nw_tcp_t *tcp = nw_tcp_of(btl);
    nw_uring_close(tcp->uring);
    nw_tcp_links_close(&tcp->listeners);
    nw_tcp_links_close(&tcp->incoming);
    NW_LIST_FOR_EACH(entry, &tcp->peers) {
        nw_tcp_links_close(&peer_of(entry)->links);
        nw_tcp_address_destroy(&peer_of(entry)->address);
        free(peer_of(entry));
    }
    nw_tcp_links_free(tcp, true);
    nw_tcp_address_destroy(&tcp->address);
    close(tcp->spare_descriptor);
    close(tcp->network.descriptor);
    free(tcp);
}

static const nw_btl_ops_t btl_ops = {
    .send_short = nw_tcp_send_short,
    .send = nw_tcp_send,
    .await_room = nw_network_await_room,
    .expect = nw_tcp_dial,
    .can_access = nw_network_can_access,
    .state = nw_remote_state,
    .disconnect = nw_remote_disconnect,
    .poll = nw_tcp_poll,
    .prepare_sleep = prepare_sleep,
    .close = close_tcp,
};

static const nw_tcp_t *tcp_of(const nw_network_t *network)
{
    return (const void *)network;
}

static void describe(const nw_network_t *network, char details[NW_NETWORK_DETAILS_MAX])
{
    const nw_tcp_t *tcp = tcp_of(network);
    snprintf(details, NW_NETWORK_DETAILS_MAX, "%s, on", tcp->uring ? "io_uring" : "epoll");
    for (uint32_t i = 0; i < tcp->address.iface_count; i++) {
        char text[INET6_ADDRSTRLEN];
        const size_t used = strlen(details);
        snprintf(details + used, NW_NETWORK_DETAILS_MAX - used, " %s",
                 nw_address_text(&tcp->address.ifaces[i].subnet.address, text));
    }
}

static void pack_address(const nw_network_t *network, nw_packer_t *address)
{
    nw_tcp_address_pack(&tcp_of(network)->address, address);
}

static nw_result_t reach(nw_network_t *network, int number, nw_unpacker_t address,
                         nw_btl_endpoint_t **endpoint)
{
    nw_tcp_t *tcp = nw_tcp_of(&network->base);
    nw_tcp_peer_t *peer = malloc(sizeof *peer);
    if (!peer)
        return NW_FAIL(NW_ERR_NO_MEMORY, "no memory for another peer");
    *peer = (nw_tcp_peer_t){
        .tcp = tcp,
        .links = NW_LIST_INIT(peer->links),
        .next_number = NW_TCP_FIRST_NUMBER,
        .stream = {.am = tcp->options.am, .peer = number, .next_number = NW_TCP_FIRST_NUMBER},
    };
    nw_remote_init(&peer->remote, network, NW_TRANSPORT_TCP, number);
    const nw_result_t result = nw_tcp_address_unpack(address, &tcp->address, &peer->address);
    if (result != NW_OK) {
        nw_tcp_address_destroy(&peer->address);
        free(peer);
        return result;
    }
    nw_list_append(&tcp->peers, &peer->entry);
    nw_tcp_gather_claims(peer);
    *endpoint = &peer->remote.base;
    return NW_OK;
}

/* Claimed links stay open, because the peer may have welcomed them already. */
static void start_leaving(nw_network_t *network)
{
    nw_tcp_t *tcp = nw_tcp_of(&network->base);
    tcp->is_leaving = true;
    nw_tcp_links_close(&tcp->listeners);
    nw_tcp_links_close(&tcp->incoming);
    NW_LIST_FOR_EACH(entry, &tcp->peers) {
        NW_LIST_FOR_EACH(link, &peer_of(entry)->links)
            if (nw_tcp_link_of(link)->state < NW_TCP_CLAIMED)
                nw_tcp_link_close(nw_tcp_link_of(link));
        nw_tcp_say_goodbye(peer_of(entry));
    }
}

/* Closing a socket with unread bytes resets it, which discards what is not yet acknowledged. */
static bool is_draining(const nw_network_t *network)
{
    NW_LIST_FOR_EACH(entry, &tcp_of(network)->peers) {
        NW_LIST_FOR_EACH(link, &peer_of(entry)->links)
            if (nw_tcp_link_of(link)->state == NW_TCP_CLAIMED ||
                nw_tcp_link_unacked_bytes(nw_tcp_link_of(link)) > 0)
                return true;
    }
    return false;
}

static const nw_network_ops_t network_ops = {
    .describe = describe,
    .pack_address = pack_address,
    .reach = reach,
    .progress_peer = nw_tcp_progress_peer,
    .probe = nw_tcp_probe,
    .tick = nw_tcp_tick,
    .start_leaving = start_leaving,
    .is_draining = is_draining,
};

static nw_result_t start(nw_tcp_t *tcp)
{
    tcp->network.descriptor = epoll_create1(EPOLL_CLOEXEC);
    if (tcp->network.descriptor < 0)
        return NW_FAIL(NW_ERR_SYSTEM, "epoll_create: %s", nw_errno_text());
    nw_result_t result =
        nw_tcp_address_create(&tcp->options.settings->tcp_interfaces, &tcp->address);
    if (result == NW_OK)
        result = nw_tcp_listen(tcp);
    if (result == NW_OK)
        tcp->uring = nw_uring_open(nw_tcp_take);
    return result;
}

nw_result_t nw_tcp_open(const nw_network_options_t *options, nw_network_t **network)
{
    nw_tcp_t *tcp = calloc(1, sizeof *tcp);
    if (!tcp)
        return NW_FAIL(NW_ERR_NO_MEMORY, "no memory for the TCP transport");
    tcp->network = (nw_network_t){.base = {&btl_ops}, .ops = &network_ops};
    tcp->options = *options;
    tcp->spare_descriptor = -1;
    nw_list_t *const lists[] = {&tcp->unflushed, &tcp->unarmed,   &tcp->network.scheduled,
                                &tcp->peers,     &tcp->listeners, &tcp->incoming,
                                &tcp->closed};
    for (size_t i = 0; i < NW_COUNT_OF(lists); i++)
        nw_list_init(lists[i]);
    const nw_result_t result = start(tcp);
    if (result == NW_OK)
        *network = &tcp->network;
    else
        close_tcp(&tcp->network.base);
    return result;
}
