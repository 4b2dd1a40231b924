/* Joins and leaves the job. */
#include "job/job.h"

#include "base/error.h"
#include "job/card.h"
#include "job/caretaker.h"
#include "job/connect.h"
#include "job/host.h"
#include "job/networks.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

nw_job_t nw_job;

static bool spans_nodes(void)
{
    return nw_job.rml->node.size < nw_job.size;
}

/* NW_ERR_UNREACHABLE asks the node's ranks to do without shared memory. */
static nw_result_t load_settings(void)
{
    if (nw_job.rank == 0)
        nw_settings_warn_unknown();
    const nw_result_t result = nw_settings_load(&nw_job.settings);
    nw_host_adjust_settings(&nw_job.settings);
    if (result == NW_OK && !nw_choices_contain(&nw_job.settings.btl, NW_TRANSPORT_SM))
        return NW_FAIL(NW_ERR_UNREACHABLE, "NEARWIRE_BTL leaves out sm");
    return result;
}

/* A user who names one backing wants that one or an error. */
static bool may_do_without_memory(nw_result_t failure)
{
    const bool is_for_want_of_backing =
        failure == NW_ERR_NO_MEMORY || failure == NW_ERR_SYSTEM || failure == NW_ERR_UNREACHABLE;
    return is_for_want_of_backing && nw_job.settings.shmem.count > 1 && !nw_host_keeps_network() &&
           nw_choices_contain(&nw_job.settings.btl, NW_TRANSPORT_TCP);
}

/* NW_ERR_UNREACHABLE if the node's ranks have agreed to go on without. */
static nw_result_t share_memory(nw_team_t *node, nw_result_t own, const nw_sm_options_t *options)
{
    nw_result_t verdict = NW_OK;
    nw_result_t result = node->agree(node, own, &verdict);
    if (result != NW_OK || verdict != NW_OK)
        return result != NW_OK ? result : verdict;
    result = nw_sm_open(node, options, &nw_job.sm);
    if (result == NW_OK || result == NW_ERR_PEER_GONE || result == NW_ERR_LAUNCHER)
        return result;

    char cause[NW_ERROR_MAX];
    snprintf(cause, sizeof cause, "%s", nw_last_error());
    if (node->agree(node, may_do_without_memory(result) ? NW_OK : result, &verdict) != NW_OK ||
        verdict != NW_OK)
        return NW_FAIL(result == NW_ERR_UNREACHABLE ? NW_ERR_SYSTEM : result, "%s", cause);
    if (node->index == 0 && node->size > 1)
        nw_warn("the ranks of this node talk through TCP, which is much slower, because %s", cause);
    return NW_ERR_UNREACHABLE;
}

static nw_result_t add_local_route(int rank, int index)
{
    nw_route_t *route = nw_route_create(NULL, rank);
    if (!route)
        return NW_ERR_NO_MEMORY;
    route->endpoint = nw_sm_endpoint(nw_job.sm, index);
    route->neighbour = nw_sm_neighbour(nw_job.sm, index);
    nw_route_add(route);
    return NW_OK;
}

static nw_result_t add_closed_route(int rank)
{
    nw_route_t *route = nw_route_create(NULL, rank);
    if (!route)
        return NW_ERR_NO_MEMORY;
    route->obstacle = strdup("\n  the network is left to MPI; set NEARWIRE_BTL, or call nw_init "
                             "before MPI_Init");
    nw_route_add(route);
    return NW_OK;
}

static nw_result_t add_remote_route(int rank)
{
    if (nw_host_keeps_network())
        return add_closed_route(rank);
    nw_card_t card;
    const nw_route_t *route = NULL;
    const nw_result_t result = nw_cards_get(nw_job.rml, rank, &card);
    return result == NW_OK ? nw_card_add_route(NULL, rank, &card, &route) : result;
}

static nw_result_t add_routes(const int *local_ranks, int local_count)
{
    nw_result_t result = NW_OK;
    for (int rank = 0, index = 0; rank < nw_job.size && result == NW_OK; rank++) {
        const bool is_local = index < local_count && local_ranks[index] == rank;
        result = is_local ? add_local_route(rank, index++) : add_remote_route(rank);
    }
    return result;
}

/* A rank that has failed takes part too, so that all hear of it and none waits for ever. */
static nw_result_t exchange_cards(nw_result_t own)
{
    if (own == NW_OK)
        nw_networks_open();
    nw_card_t card;
    nw_card_write(own, &card);
    const nw_result_t result = nw_cards_exchange(nw_job.rml, &card);
    return result == NW_OK ? own : result;
}

static nw_result_t open_transports(bool has_asymmetric_fence)
{
    nw_team_t *node = &nw_job.rml->node;
    const nw_sm_options_t options = {
        .settings = &nw_job.settings,
        .deliver = nw_job.client->deliver,
        .has_asymmetric_fence = has_asymmetric_fence,
        .keeps_ptracer = nw_host_has_transports(),
    };
    const nw_result_t settings = load_settings();
    nw_result_t result = share_memory(node, settings, &options);
    const bool is_alone = result == NW_ERR_UNREACHABLE;
    if (is_alone)
        result = settings == NW_ERR_SETTING ? nw_settings_load(&nw_job.settings)
                                            : nw_sm_open_alone(nw_job.rank, &options, &nw_job.sm);
    const bool can_exchange =
        result != NW_ERR_PEER_GONE && result != NW_ERR_LAUNCHER && !nw_host_keeps_network();
    if (can_exchange && (spans_nodes() || (is_alone && nw_job.size > 1)))
        result = exchange_cards(result);
    if (result == NW_OK)
        result = is_alone ? add_routes(&nw_job.rank, 1) : add_routes(node->ranks, node->size);
    if (result != NW_OK)
        return result;
    nw_job.doorbell = nw_sm_doorbell(nw_job.sm);
    nw_job.backing = nw_sm_backing(nw_job.sm);
    nw_ps_page_end_start_up(nw_sm_id(nw_job.sm));
    return NW_OK;
}

static void release(void)
{
    nw_networks_close();
    if (nw_job.sm)
        nw_job.sm->ops->close(nw_job.sm);
    nw_job.sm = NULL;
    nw_ps_page_close();
    nw_routes_close();
    nw_other_jobs_close();
    nw_rml_close(nw_job.rml);
}

nw_result_t nw_job_join(const nw_job_client_t *client)
{
    /* First, because the kernel does this at once while the process has only one thread. */
    const bool has_asymmetric_fence = nw_fence_enable();
    nw_lock_init(&nw_job.lock, has_asymmetric_fence);
    nw_list_init(&nw_job.tasks);
    nw_list_init(&nw_job.deferred);
    nw_job.client = client;

    nw_result_t result = nw_host_open_rml(&nw_job.rml);
    if (result != NW_OK)
        return result;
    nw_job.rank = nw_job.rml->rank;
    nw_job.size = nw_job.rml->size;
    nw_ps_page_open(nw_job.rml->job);
    result = open_transports(has_asymmetric_fence);
    if (result != NW_OK)
        release();
    return result;
}

nw_result_t nw_job_refuse_outside(void)
{
    return NW_FAIL(NW_ERR_STATE, "this process is in no job: call nw_init first");
}

nw_result_t nw_job_serve(void)
{
    return nw_caretaker_start();
}

void nw_job_stop_serving(void)
{
    nw_networks_leave();
    nw_caretaker_stop();
}

void nw_job_leave(void)
{
    if (nw_job.settings.stats)
        nw_stats_print(&nw_job.stats);
    release();
}
