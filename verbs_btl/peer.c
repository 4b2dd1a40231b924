/* A peer's life: how it is added, watched, and ended.
 *
 * On a connection the peer's adapter answers for it, so a rank that is stopped is not silent. A
 * datagram needs an answer from the rank itself. */
#include "base/clock.h"
#include "base/error.h"
#include "verbs_btl/state.h"

#include <search.h>
#include <stdlib.h>

/* A longer gap between two rounds means that this rank was stopped, and heard nothing. */
static const uint64_t longest_round = 250 * NW_MILLISECOND;

static int compare_ids(const void *one, const void *other)
{
    const uint64_t left = *(const uint64_t *)one;
    const uint64_t right = *(const uint64_t *)other;
    return (left > right) - (left < right);
}

nw_verbs_peer_t *nw_verbs_find_peer(const nw_verbs_t *verbs, const uint64_t *id)
{
    void *const *node = tfind(id, &verbs->peers_by_id, compare_ids);
    return node ? NW_CONTAINER_OF(*node, nw_verbs_peer_t, card.id) : NULL;
}

nw_result_t nw_verbs_add_peer(nw_verbs_t *verbs, int number, nw_unpacker_t card,
                              nw_btl_endpoint_t **endpoint)
{
    nw_verbs_card_t theirs = {0};
    const nw_result_t result = nw_verbs_card_unpack(card, &verbs->card, &theirs);
    if (result != NW_OK)
        return result;
    nw_verbs_peer_t *peer = malloc(sizeof *peer);
    if (peer)
        *peer = (nw_verbs_peer_t){
            .verbs = verbs,
            .number = number,
            .card = theirs,
            .copies = NW_LIST_INIT(peer->copies),
            .window = {.datagrams = NW_LIST_INIT(peer->window.datagrams),
                       .size = nw_max_size(theirs.window / 2, 1)},
            .next_number = NW_VERBS_FIRST_NUMBER,
            .held = NW_LIST_INIT(peer->held),
            .expected = NW_VERBS_FIRST_NUMBER,
        };
    if (!peer || !tsearch(&peer->card.id, &verbs->peers_by_id, compare_ids)) {
        free(peer);
        return NW_FAIL(NW_ERR_NO_MEMORY, "no memory for another peer");
    }
    nw_remote_init(&peer->remote, &verbs->network, NW_TRANSPORT_VERBS);
    nw_list_append(&verbs->peers, &peer->entry);
    verbs->peer_count++;
    *endpoint = &peer->remote.base;
    return NW_OK;
}

static void free_peer(void *id)
{
    nw_verbs_peer_t *peer = NW_CONTAINER_OF(id, nw_verbs_peer_t, card.id);
    nw_verbs_close_connections(peer);
    nw_verbs_drop_datagrams(peer);
    if (peer->path)
        nw_ibv.destroy_ah(peer->path);
    free(peer);
}

void nw_verbs_free_peers(nw_verbs_t *verbs)
{
    tdestroy(verbs->peers_by_id, free_peer);
}

void nw_verbs_on_loss(nw_remote_t *remote)
{
    nw_verbs_peer_t *peer = nw_verbs_peer_of(&remote->base);
    /* Their sends have completed, so no call is left to report it. */
    if (!peer->was_heard && nw_verbs_has_unconfirmed_frames(peer))
        nw_warn("messages to rank %d are lost, because it %s; if RDMA does not join the two nodes, "
                "set NEARWIRE_VERBS_DEVICES, or NEARWIRE_BTL=^verbs",
                peer->number, peer->remote.trouble);
    for (size_t rail = 0; rail < NW_VERBS_RAILS_MAX; rail++)
        nw_verbs_break_connection(peer, rail);
}

/* A peer that was never heard may have left in good order, which must not alarm those who wait for
 * others. */
void nw_verbs_end_if_drained(nw_verbs_peer_t *peer)
{
    for (size_t rail = 0; rail < NW_VERBS_RAILS_MAX; rail++) {
        const unsigned *posted = peer->connections[rail].posted;
        if (posted[NW_SLOT_FRAME] + posted[NW_SLOT_COPY] + posted[NW_SLOT_PROBE] > 0)
            return;
    }
    if (peer->remote.fate != NW_FATE_ALIVE)
        return;
    nw_verbs_drop_held(peer);
    peer->remote.base.trouble = peer->remote.trouble;
    peer->remote.fate = peer->has_left || !peer->was_heard ? NW_FATE_LEFT : NW_FATE_DIED;
}

void nw_verbs_say_goodbye(nw_verbs_peer_t *peer)
{
    if (peer->remote.is_lost || peer->was_told_goodbye)
        return;
    peer->was_told_goodbye = true;
    nw_verbs_send_datagram(peer, (nw_verbs_record_t){.kind = NW_VERBS_GOODBYE}, NULL, 0);
}

static void check_on(nw_verbs_peer_t *peer)
{
    const size_t seconds = peer->verbs->options.settings->link_timeout;
    const bool is_quiet = peer->silence > seconds * NW_SECOND / 4;
    if (peer->was_told_goodbye)
        nw_verbs_ask_for_receipt(peer);
    if (peer->stage == NW_VERBS_CONNECTED) {
        for (size_t rail = 0; rail < peer->card.rail_count; rail++)
            if (rail == 0 ? is_quiet : !peer->connections[rail].is_proven)
                nw_verbs_probe(peer, rail);
    } else if (peer->silence > seconds * NW_SECOND) {
        nw_remote_lose(
            &peer->remote,
            "has not answered over RDMA for %zu s (NEARWIRE_LINK_TIMEOUT): it has %s, or "
            "the link is down",
            seconds, peer->was_heard ? "died or is stopped" : "ended");
    } else if (is_quiet) {
        nw_verbs_ask_for_receipt(peer);
    }
}

void nw_verbs_tend(nw_network_t *network, uint64_t now)
{
    nw_verbs_t *verbs = nw_verbs_of(&network->base);
    const uint64_t elapsed = nw_min_size(now - verbs->last_tended, longest_round);
    verbs->last_tended = now;
    nw_pins_prune(&verbs->pins);
    nw_verbs_check_deadlines(verbs); /* polls do so only when idle */
    NW_VERBS_FOR_EACH_PEER(peer, verbs) {
        if (peer->stage == NW_VERBS_UNUSED || peer->remote.is_lost)
            continue;
        peer->silence += elapsed;
        check_on(peer);
    }
}
