/* An address is the start-up's result and its cause, the rank's location, then for each transport
 * a flag that says whether it works, and either its own address or the reason. */
#include "job/address.h"

#include "base/error.h"
#include "btl/remote.h"
#include "job/networks.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    PART_MAX = 2048
};

static void pack_location(nw_packer_t *packer)
{
    const nw_location_t location = nw_sm_own_location(nw_engine.sm);
    nw_pack_u32(packer, location.node);
    nw_pack_u32(packer, location.package);
    nw_pack_u32(packer, location.numa);
    nw_pack_u32(packer, location.l3);
    nw_pack_u32(packer, nw_sm_is_crowded(nw_engine.sm));
}

static void unpack_location(nw_route_t *route, nw_unpacker_t *address)
{
    route->location.node = nw_unpack_u32(address);
    route->location.package = (uint16_t)nw_unpack_u32(address);
    route->location.numa = (uint16_t)nw_unpack_u32(address);
    route->location.l3 = (uint16_t)nw_unpack_u32(address);
    route->is_crowded = nw_unpack_u32(address);
}

void nw_rank_address_pack(nw_result_t start_up, nw_rank_address_t *address)
{
    nw_packer_t packer = {.bytes = address->bytes, .capacity = sizeof address->bytes};
    nw_pack_u32(&packer, start_up);
    nw_pack_text(&packer, start_up == NW_OK ? "" : nw_last_error());
    if (start_up == NW_OK)
        pack_location(&packer);
    for (size_t i = NW_FIRST_NETWORK; i < NW_TRANSPORT_COUNT; i++) {
        const nw_network_t *network = nw_engine.networks.by_transport[i].network;
        uint8_t bytes[PART_MAX];
        nw_packer_t part = {.bytes = bytes, .capacity = sizeof bytes};
        if (network)
            network->ops->pack_address(network, &part);
        else
            nw_pack_text(&part, nw_engine.networks.by_transport[i].reason);
        nw_pack_u32(&packer, network != NULL);
        nw_pack_u32(&packer, (uint32_t)part.size);
        nw_pack_bytes(&packer, bytes, part.size);
    }
    address->size = packer.size;
}

static nw_result_t reach(int peer, size_t transport, nw_unpacker_t *address,
                         nw_btl_endpoint_t **endpoint)
{
    const bool works_there = nw_unpack_u32(address);
    nw_unpacker_t part = nw_unpack_part(address, nw_unpack_u32(address));
    nw_network_t *network = nw_engine.networks.by_transport[transport].network;
    if (network && works_there)
        return network->ops->reach(network, peer, part, endpoint);
    char reason[NW_REASON_MAX];
    nw_unpack_text(&part, reason, sizeof reason);
    return NW_FAIL(NW_ERR_UNREACHABLE, "%s, %s", network ? "there" : "here",
                   network ? reason : nw_engine.networks.by_transport[transport].reason);
}

/* An address cannot tell whether a network really joins the two. */
static void add_standby(nw_remote_t *remote, size_t transport, nw_unpacker_t *address)
{
    nw_btl_endpoint_t *standby = NULL;
    if (transport < NW_TRANSPORT_COUNT &&
        reach(remote->number, transport, address, &standby) == NW_OK)
        remote->standby = nw_remote_of(standby);
}

/* Both sides try the transports in the same order, whatever their settings, and so agree. */
static nw_result_t choose_transport(nw_route_t *route, nw_unpacker_t *address)
{
    char reasons[NW_ERROR_MAX] = "";
    for (size_t i = NW_FIRST_NETWORK; i < NW_TRANSPORT_COUNT; i++) {
        const nw_result_t result = reach(route->number, i, address, &route->endpoint);
        if (result == NW_OK)
            add_standby(nw_remote_of(route->endpoint), i + 1, address);
        if (result != NW_ERR_UNREACHABLE)
            return result;
        const size_t used = strlen(reasons);
        snprintf(reasons + used, sizeof reasons - used, "\n  %s: %s", nw_transport_names[i],
                 nw_last_error());
    }
    route->obstacle = strdup(reasons);
    return NW_OK;
}

nw_result_t nw_rank_address_add_route(const char *job, int rank, const nw_rank_address_t *address,
                                      const nw_route_t **added)
{
    nw_unpacker_t fields = {.next = address->bytes, .left = address->size};
    char text[NW_ERROR_MAX];
    nw_result_t result = (nw_result_t)nw_unpack_u32(&fields);
    nw_unpack_text(&fields, text, sizeof text);
    if (result != NW_OK)
        return NW_FAIL(result, "%s", text);
    nw_route_t *route = nw_route_create(job, rank);
    if (!route)
        return NW_ERR_NO_MEMORY;
    unpack_location(route, &fields);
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
