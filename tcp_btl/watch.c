/* Notices links that have gone silent.
 *
 * A stopped or busy rank is not silent, because its kernel answers for it. TCP_USER_TIMEOUT would
 * not do here: it also ends a connection whose receiver merely has not read for that long. */
#include "base/clock.h"
#include "tcp_btl/state.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <string.h>

static const uint64_t time_between_checkups = 500 * NW_MILLISECOND;

void nw_tcp_lose_to_error(nw_tcp_peer_t *peer, int error)
{
    if (error == 0 || error == ECONNRESET || error == EPIPE)
        nw_remote_lose(&peer->remote, "died, or exited without finalizing");
    else
        nw_remote_lose(&peer->remote, "is cut off: %s", strerror(error));
}

static bool is_silent(const nw_tcp_link_t *link, uint64_t timeout)
{
    struct tcp_info info = {0};
    getsockopt(link->socket, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){sizeof info});
    /* Zero-window probes are far apart, so the latest may still be in flight. */
    const bool is_asking = info.tcpi_retransmits > 0 || info.tcpi_probes > 1;
    const uint64_t silence = nw_min_size(info.tcpi_last_ack_recv, info.tcpi_last_data_recv);
    return info.tcpi_state == TCP_SYN_SENT || (is_asking && silence * NW_MILLISECOND > timeout);
}

/* Whether closing the link may lose the peer. Not so for an attempt if the peer has connected. */
static bool is_vital(const nw_tcp_link_t *link)
{
    if (link->state == NW_TCP_RAIL)
        return true;
    NW_LIST_FOR_EACH(entry, &link->peer->links)
        if (nw_tcp_link_of(entry)->state == NW_TCP_PROVEN)
            return false;
    return link->state != NW_TCP_PROBING;
}

static void check_link(nw_tcp_link_t *link, uint64_t now)
{
    const nw_settings_t *settings = link->tcp->options.settings;
    const bool is_needless =
        !link->peer || (link->state == NW_TCP_DIALLED && link->peer->rail_count > 0);
    const size_t seconds =
        !is_needless && is_vital(link) ? settings->silence_limit : settings->link_timeout;
    const uint64_t timeout = seconds * NW_SECOND;
    if (now < link->opened + timeout || (!is_needless && !is_silent(link, timeout)))
        return;
    if (link->state == NW_TCP_RAIL)
        nw_remote_lose(
            &link->peer->remote,
            "has not answered for %zu s (NEARWIRE_LINK_TIMEOUT): its node or the link is down",
            seconds);
    else
        nw_tcp_on_failure(link, ETIMEDOUT);
}

static void check_links(nw_list_t *links, uint64_t now)
{
    NW_LIST_FOR_EACH(entry, links)
        check_link(nw_tcp_link_of(entry), now);
}

void nw_tcp_tick(nw_network_t *network, uint64_t now)
{
    nw_tcp_t *tcp = nw_tcp_of(&network->base);
    /* Only every nth poll calls epoll, which is too rare in a program that seldom polls. */
    network->must_look = true;
    nw_tcp_links_free(tcp, false);
    if (now - tcp->last_checkup < time_between_checkups)
        return;
    tcp->last_checkup = now;
    check_links(&tcp->incoming, now);
    NW_LIST_FOR_EACH(entry, &tcp->peers)
        check_links(&NW_CONTAINER_OF(entry, nw_tcp_peer_t, entry)->links, now);
}
