/* Failure detection.
 *
 * A quiet peer is asked for an ACK. If none comes, a liveness probe on the standby tells whether
 * the rank has ended, is stopped, or runs and so is cut off from RDMA alone. Without that there is
 * only the timeout. The adapter's own ACKs prove nothing: a forked child keeps them coming. */
#include "base/clock.h"
#include "verbs_btl/state.h"

enum {
    /* Each holds descriptors, so further peers wait for their turn. */
    MOST_PROBES = 64
};

/* A longer gap between two rounds means that this rank was stopped, and heard nothing. */
static const uint64_t longest_round = 250 * NW_MILLISECOND;
static const uint64_t time_for_an_answer = 250 * NW_MILLISECOND;

static uint64_t timeout_of(const nw_verbs_t *verbs)
{
    return verbs->options.settings->link_timeout * NW_SECOND;
}

/* It grows with the job, so that a rank asks no more than 500 peers in a second. */
static uint64_t silence_before_asking(const nw_verbs_peer_t *peer)
{
    const uint64_t usual = nw_max_size(NW_SECOND, peer->verbs->peer_count * NW_SECOND / 500);
    return peer->remote.has_answered ? nw_min_size(usual, timeout_of(peer->verbs) / 4) : 0;
}

static bool is_overdue(const nw_verbs_peer_t *peer)
{
    return peer->silence > silence_before_asking(peer) + time_for_an_answer;
}

static void probe(nw_verbs_peer_t *peer)
{
    nw_remote_t *standby = peer->remote.standby;
    const nw_presence_t presence = standby->network->ops->probe(standby);
    peer->is_timeout_paused = presence == NW_PRESENCE_STOPPED;
    if (presence == NW_PRESENCE_RUNNING)
        nw_verbs_on_ignored(peer);
    else if (presence == NW_PRESENCE_GONE && !nw_verbs_fall_back_if_due(peer))
        nw_remote_lose(&peer->remote, peer->remote.has_answered
                                          ? "died, or exited without finalizing"
                                          : "has ended");
}

static void probe_overdue_peers(nw_verbs_t *verbs)
{
    size_t probes = 0;
    NW_VERBS_FOR_EACH_PEER(peer, verbs) {
        const bool is_due = peer->remote.standby && nw_verbs_is_in_use(peer) && is_overdue(peer);
        peer->is_timeout_paused = is_due;
        if (is_due && probes++ < MOST_PROBES)
            probe(peer);
    }
}

static void time_out(nw_verbs_peer_t *peer)
{
    if (peer->times_ignored > 0 && nw_verbs_try_to_fall_back(peer))
        return;
    /* If only a goodbye is unacknowledged, giving up loses no message. */
    const nw_settings_t *settings = peer->verbs->options.settings;
    const bool is_parting = peer->was_told_goodbye && peer->window.count <= 1;
    const size_t seconds = is_parting ? settings->link_timeout : settings->silence_limit;
    if (peer->silence <= seconds * NW_SECOND)
        return;
    nw_remote_lose(&peer->remote,
                   "has not answered over RDMA for %zu s (NEARWIRE_LINK_TIMEOUT): it has died, or "
                   "the link is down%s",
                   seconds, peer->was_heard ? "" : "; see NEARWIRE_VERBS_DEVICES");
}

/* On a connection it is the adapter that times out, which it does not for a stopped rank. */
static void check_on(nw_verbs_peer_t *peer)
{
    const bool is_quiet = peer->silence > silence_before_asking(peer);
    const bool is_connected = peer->stage == NW_VERBS_CONNECTED;
    if (peer->was_told_goodbye || !peer->remote.has_answered || is_quiet)
        nw_verbs_request_ack(peer);
    for (size_t rail = 0; is_connected && rail < peer->address.rail_count; rail++)
        if (rail == 0 ? is_quiet : !peer->connections[rail].is_proven)
            nw_verbs_probe(peer, rail);
    if (!is_connected && peer->silence > timeout_of(peer->verbs))
        time_out(peer);
}

void nw_verbs_tick(nw_network_t *network, uint64_t now)
{
    nw_verbs_t *verbs = nw_verbs_of(&network->base);
    const uint64_t elapsed = nw_min_size(now - verbs->last_tick, longest_round);
    verbs->last_tick = now;
    nw_pins_prune(&verbs->pins);
    nw_verbs_check_deadlines(verbs); /* polls do so only when idle */
    if (now - verbs->last_probed >= time_for_an_answer) {
        verbs->last_probed = now;
        probe_overdue_peers(verbs);
    }
    NW_VERBS_FOR_EACH_PEER(peer, verbs) {
        if (nw_verbs_fall_back_if_due(peer) && peer->remote.state != peer->remote.standby->state)
            nw_remote_schedule(&peer->remote);
        if (!nw_verbs_is_in_use(peer))
            continue;
        peer->silence += peer->is_timeout_paused ? 0 : elapsed;
        check_on(peer);
    }
}
