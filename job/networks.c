/* A card is the start-up's result and its cause, then for each transport a flag that says whether
 * it works, and either its own card or the reason. */
#include "job/networks.h"

#include "base/clock.h"
#include "base/error.h"
#include "btl/remote.h"
#include "job/caretaker.h"
#include "job/progress.h"
#include "tcp_btl/tcp.h"
#include "verbs_btl/verbs.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    REASON_MAX = 256,
    PART_MAX = 2048,
    FIRST_NETWORK = NW_TRANSPORT_SM + 1,
};

nw_network_open_fn *const nw_network_openers[NW_TRANSPORT_COUNT] = {
    [NW_TRANSPORT_VERBS] = nw_verbs_open,
    [NW_TRANSPORT_TCP] = nw_tcp_open,
};

static bool is_open;
static struct {
    nw_network_t *network;
    char reason[REASON_MAX]; /* if there is none */
} transports[NW_TRANSPORT_COUNT];

void nw_networks_open(void)
{
    const nw_network_options_t options = {
        .settings = &nw_job.settings,
        .rank = nw_job.rank,
        .deliver = nw_job.client->deliver,
        .deliver_rest = nw_job.client->deliver_rest,
        .hurry = nw_caretaker_hurry,
    };
    if (is_open)
        return;
    size_t count = 0;
    for (nw_transport_t i = (nw_transport_t)FIRST_NETWORK; i < NW_TRANSPORT_COUNT; i++) {
        if (!nw_choices_contain(&nw_job.settings.btl, i))
            nw_set_error("NEARWIRE_BTL leaves it out");
        else if (nw_network_openers[i](&options, &transports[i].network) == NW_OK)
            nw_job.networks[count++] = transports[i].network;
        snprintf(transports[i].reason, REASON_MAX, "%s", nw_last_error());
    }
    is_open = true;
    nw_job.network_count = count;
    nw_job_wake(); /* a sleeper has yet to ask for them to be watched */
}

void nw_networks_close(void)
{
    while (nw_job.network_count > 0) {
        nw_btl_t *btl = &nw_job.networks[--nw_job.network_count]->base;
        btl->ops->close(btl);
    }
    memset(transports, 0, sizeof transports);
    is_open = false;
}

void nw_networks_write_card(nw_result_t start_up, nw_card_t *card)
{
    nw_packer_t packer = {.bytes = card->bytes, .capacity = sizeof card->bytes};
    nw_pack_u32(&packer, start_up);
    nw_pack_text(&packer, start_up == NW_OK ? "" : nw_last_error());
    for (size_t i = FIRST_NETWORK; i < NW_TRANSPORT_COUNT; i++) {
        const nw_network_t *network = transports[i].network;
        uint8_t bytes[PART_MAX];
        nw_packer_t part = {.bytes = bytes, .capacity = sizeof bytes};
        if (network)
            network->ops->write_card(network, &part);
        else
            nw_pack_text(&part, transports[i].reason);
        nw_pack_u32(&packer, network != NULL);
        nw_pack_u32(&packer, (uint32_t)part.size);
        nw_pack_bytes(&packer, bytes, part.size);
    }
    card->size = packer.size;
}

static nw_result_t reach(int peer, size_t transport, nw_unpacker_t *card,
                         nw_btl_endpoint_t **endpoint)
{
    const bool works_there = nw_unpack_u32(card);
    nw_unpacker_t part = nw_unpack_part(card, nw_unpack_u32(card));
    nw_network_t *network = transports[transport].network;
    if (network && works_there)
        return network->ops->reach(network, peer, part, endpoint);
    char reason[REASON_MAX];
    nw_unpack_text(&part, reason, sizeof reason);
    return NW_FAIL(NW_ERR_UNREACHABLE, "%s, %s", network ? "there" : "here",
                   network ? reason : transports[transport].reason);
}

/* A card cannot tell whether a network really joins the two. */
static void add_standby(nw_remote_t *remote, size_t transport, nw_unpacker_t *card)
{
    nw_btl_endpoint_t *standby = NULL;
    if (transport < NW_TRANSPORT_COUNT && reach(remote->number, transport, card, &standby) == NW_OK)
        remote->standby = nw_remote_of(standby);
}

/* Both sides try the transports in the same order, whatever their settings, and so agree. */
static nw_result_t choose_transport(nw_route_t *route, nw_unpacker_t *card)
{
    char reasons[NW_ERROR_MAX] = "";
    for (size_t i = FIRST_NETWORK; i < NW_TRANSPORT_COUNT; i++) {
        const nw_result_t result = reach(route->peer, i, card, &route->endpoint);
        if (result == NW_OK)
            add_standby(nw_remote_of(route->endpoint), i + 1, card);
        if (result != NW_ERR_UNREACHABLE)
            return result;
        const size_t used = strlen(reasons);
        snprintf(reasons + used, sizeof reasons - used, "\n  %s: %s", nw_transport_names[i],
                 nw_last_error());
    }
    route->obstacle = strdup(reasons);
    return NW_OK;
}

nw_result_t nw_networks_add_route(const char *job, int rank, const nw_card_t *card,
                                  const nw_route_t **added)
{
    nw_unpacker_t fields = {.next = card->bytes, .left = card->size};
    char text[NW_ERROR_MAX];
    nw_result_t result = (nw_result_t)nw_unpack_u32(&fields);
    nw_unpack_text(&fields, text, sizeof text);
    if (result != NW_OK)
        return NW_FAIL(result, "%s", text);
    nw_route_t *route = nw_route_create(job, rank);
    if (!route)
        return NW_ERR_NO_MEMORY;
    result = choose_transport(route, &fields);
    if (result != NW_OK) {
        nw_set_error("%s: %s", nw_route_name(route, text), nw_last_error());
        free(route);
        return result;
    }
    nw_route_add(route);
    *added = route;
    return NW_OK;
}

NW_OUT_OF_LINE bool nw_networks_poll(bool is_idle)
{
    const bool must_look = nw_networks_look_is_due() && atomic_exchange(&nw_job.must_look, false);
    bool has_moved = false;
    for (size_t i = 0; i < nw_job.network_count; i++) {
        nw_network_t *network = nw_job.networks[i];
        network->must_look |= must_look;
        network->is_idle = is_idle;
        has_moved |= network->base.ops->poll(&network->base);
    }
    return has_moved;
}

bool nw_networks_prepare_sleep(void)
{
    for (size_t i = 0; i < nw_job.network_count; i++)
        if (!nw_job.networks[i]->base.ops->prepare_sleep(&nw_job.networks[i]->base))
            return false;
    if (nw_job.network_count > 0)
        nw_caretaker_watch_networks();
    return true;
}

/* What it has found is acted on by a poll. */
void nw_networks_tend(void)
{
    for (size_t i = 0; i < nw_job.network_count; i++)
        nw_job.networks[i]->ops->tend(nw_job.networks[i], nw_clock_now());
    nw_job_wake();
}

void nw_networks_promise(void *start, size_t size, bool is_one_buffer)
{
    for (size_t i = 0; i < nw_job.network_count; i++) {
        if (!nw_job.networks[i]->ops->promise)
            continue;
        nw_job_lock();
        nw_job.networks[i]->ops->promise(nw_job.networks[i], start, size, is_one_buffer);
        nw_job_unlock();
    }
}

void nw_networks_take_back_promise(void *start)
{
    for (size_t i = 0; i < nw_job.network_count; i++) {
        if (!nw_job.networks[i]->ops->promise)
            continue;
        nw_job_lock();
        nw_job.networks[i]->ops->take_back_promise(nw_job.networks[i], start);
        nw_job_unlock();
    }
}

static bool is_settled(void *count)
{
    bool is_owing = false;
    nw_job_lock();
    nw_networks_must_look();
    for (size_t i = 0; i < *(const size_t *)count; i++)
        is_owing |= nw_job.networks[i]->ops->is_owing(nw_job.networks[i]);
    nw_job_unlock();
    return !is_owing;
}

/* One after the other, because a standby that has closed makes this rank look dead. */
void nw_networks_leave(void)
{
    for (size_t count = 1; count <= nw_job.network_count; count++) {
        nw_network_t *network = nw_job.networks[count - 1];
        nw_job_lock();
        network->ops->start_leaving(network);
        nw_job_unlock();
        nw_job_wait(is_settled, &count);
    }
}
