/* The liveness probe, for a peer that is silent on another network.
 *
 * It connects to all of the peer's interfaces, and closes at the first challenge. A running rank
 * sends one. If the rank is stopped its kernel accepts, and if it has ended its kernel refuses. */
#include "tcp_btl/state.h"

#include <linux/tcp.h>

static bool is_connected(const nw_tcp_link_t *link)
{
    nw_tcp_socket_address_t place;
    return getpeername(link->socket, &place.any, &(socklen_t){sizeof place}) == 0;
}

nw_presence_t nw_tcp_probe(nw_remote_t *remote)
{
    nw_tcp_peer_t *peer = nw_tcp_peer_of(&remote->base);
    bool is_probing = false;
    NW_LIST_FOR_EACH(entry, &peer->links) {
        const nw_tcp_link_t *link = nw_tcp_link_of(entry);
        if (link->state == NW_TCP_PROBING && is_connected(link))
            return NW_PRESENCE_STOPPED;
        is_probing |= link->state == NW_TCP_PROBING;
    }
    if (is_probing)
        return NW_PRESENCE_UNKNOWN;
    const nw_presence_t found = peer->presence;
    peer->presence = NW_PRESENCE_UNKNOWN;
    peer->closed_ports = 0;
    for (uint32_t i = 0; i < peer->address.iface_count; i++)
        nw_tcp_connect(peer, &peer->address.ifaces[i], NW_TCP_PROBING);
    return found;
}

void nw_tcp_on_probe_answered(nw_tcp_peer_t *peer)
{
    peer->presence = NW_PRESENCE_RUNNING;
    NW_LIST_FOR_EACH(entry, &peer->links)
        if (nw_tcp_link_of(entry)->state == NW_TCP_PROBING)
            nw_tcp_link_close(nw_tcp_link_of(entry));
}

/* Counts only a TCP reset. A firewall's ICMP message gives the same errno but no segment, and says
 * nothing about the peer. */
void nw_tcp_on_probe_refused(const nw_tcp_link_t *link)
{
    struct tcp_info info = {0};
    getsockopt(link->socket, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){sizeof info});
    if (info.tcpi_segs_in > 0 && ++link->peer->closed_ports == link->peer->address.iface_count)
        link->peer->presence = NW_PRESENCE_GONE;
}
