#include "job/job.h"

#include "base/error.h"
#include "job/address.h"
#include "job/connect.h"
#include "job/host.h"
#include "job/networks.h"
#include "job/progress.h"
#include "job/progress_thread.h"
#include "rml_bcast/launcher/topology.h"
#include "rml_bcast/topology.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool spans_nodes(void)
{
    return nw_engine.rml->node.size < nw_engine.size;
}

static nw_result_t load_settings(void)
{
    if (nw_engine.rank == 0)
        nw_settings_warn_unknown();
    const nw_result_t result = nw_settings_load(&nw_engine.settings);
    nw_host_adjust_settings(&nw_engine.settings);
    return result;
}

/* A user who names one backing wants that one or an error. */
static bool may_do_without_memory(nw_result_t failure)
{
    const bool is_for_want_of_backing =
        failure == NW_ERR_NO_MEMORY || failure == NW_ERR_SYSTEM || failure == NW_ERR_UNREACHABLE;
    return is_for_want_of_backing && nw_engine.settings.shmem.count > 1 &&
           !nw_host_keeps_network() &&
           nw_choices_contain(&nw_engine.settings.btl, NW_TRANSPORT_TCP);
}

/* NW_OK if the node's ranks, which have all failed to share memory, can all go on without. */
static nw_result_t fall_back(nw_team_t *node, nw_result_t failure)
{
    char cause[NW_ERROR_MAX];
    snprintf(cause, sizeof cause, "%s", nw_last_error());
    bool may_go_on = may_do_without_memory(failure);
    if (node->is_broken || nw_team_agree_and_vote(node, NW_OK, &may_go_on) != NW_OK || !may_go_on)
        return NW_FAIL(failure == NW_ERR_UNREACHABLE ? NW_ERR_SYSTEM : failure, "%s", cause);
    if (node->index == 0 && node->size > 1)
        nw_warn("the ranks of this node talk through TCP, which is much slower, because %s", cause);
    return NW_OK;
}

/* If the node's ranks go on without shared memory, each has a transport to itself alone. */
static nw_result_t open_sm(nw_team_t *node, const nw_sm_options_t *options, bool *is_alone)
{
    nw_result_t result = load_settings();
    bool wants_sm = nw_choices_contain(&nw_engine.settings.btl, NW_TRANSPORT_SM);
    result = nw_team_agree_and_vote(node, result, &wants_sm);
    if (result == NW_OK && wants_sm)
        result = nw_share_topology(node, &nw_engine.settings);
    if (result == NW_OK && wants_sm) {
        result = nw_sm_open(node, options, &nw_engine.sm);
        if (result == NW_OK)
            return NW_OK;
        result = fall_back(node, result);
    }
    if (result != NW_OK)
        return result;
    *is_alone = true;
    return nw_team_agree(node, nw_sm_open_alone(nw_engine.rank, options, &nw_engine.sm));
}

static nw_result_t add_local_route(int rank, int index)
{
    nw_route_t *route = nw_route_create(NULL, rank);
    if (!route)
        return NW_ERR_NO_MEMORY;
    route->endpoint = nw_sm_endpoint(nw_engine.sm, index);
    route->neighbour = nw_sm_neighbour(nw_engine.sm, index);
    route->location = nw_sm_location(nw_engine.sm, index);
    route->is_crowded = nw_sm_is_crowded(nw_engine.sm);
    nw_route_add(route);
    return NW_OK;
}

static nw_result_t add_closed_route(int rank)
{
    nw_route_t *route = nw_route_create(NULL, rank);
    if (!route)
        return NW_ERR_NO_MEMORY;
    route->location = nw_location_of_node(nw_engine.rml->job, rank);
    route->obstacle = strdup("\n  the network is left to MPI; set NEARWIRE_BTL, or call nw_init "
                             "before MPI_Init");
    nw_route_add(route);
    return NW_OK;
}

static nw_result_t add_remote_route(int rank)
{
    if (nw_host_keeps_network())
        return add_closed_route(rank);
    nw_rank_address_t address;
    const nw_route_t *route = NULL;
    const nw_result_t result = nw_engine.rml->get_address(nw_engine.rml, rank, &address);
    return result == NW_OK ? nw_rank_address_add_route(NULL, rank, &address, &route) : result;
}

static nw_result_t add_routes(const int *local_ranks, int local_count)
{
    nw_result_t result = NW_OK;
    for (int rank = 0, index = 0; rank < nw_engine.size && result == NW_OK; rank++) {
        const bool is_local = index < local_count && local_ranks[index] == rank;
        result = is_local ? add_local_route(rank, index++) : add_remote_route(rank);
    }
    return result;
}

/* A rank that has failed takes part too, so that all hear of it and none waits for ever. */
static nw_result_t run_modex(nw_result_t own)
{
    if (own == NW_OK)
        nw_networks_open();
    nw_rank_address_t address;
    nw_rank_address_pack(own, &address);
    const nw_result_t result = nw_engine.rml->modex(nw_engine.rml, &address);
    return result == NW_OK ? own : result;
}

static nw_result_t open_transports(void)
{
    nw_team_t *node = &nw_engine.rml->node;
    const nw_sm_options_t options = {
        .settings = &nw_engine.settings,
        .am = &nw_engine.handlers->am,
        .job = nw_engine.rml->job,
        .keeps_ptracer = nw_host_has_transports(),
    };
    nw_rml_adopt_topology(nw_engine.rml);
    bool is_alone = false;
    nw_result_t result = open_sm(node, &options, &is_alone);
    const bool can_exchange = !node->is_broken && !nw_host_keeps_network();
    if (can_exchange && (spans_nodes() || (is_alone && nw_engine.size > 1)))
        result = run_modex(result);
    if (result == NW_OK)
        result = is_alone ? add_routes(&nw_engine.rank, 1) : add_routes(node->ranks, node->size);
    if (result != NW_OK)
        return result;
    nw_backoff_set_crowd(nw_sm_crowd(nw_engine.sm));
    nw_engine.doorbell = nw_sm_doorbell(nw_engine.sm);
    nw_engine.backing = nw_sm_backing(nw_engine.sm);
    nw_ps_page_end_start_up(nw_sm_id(nw_engine.sm));
    return NW_OK;
}

void nw_job_leave(void)
{
    if (!nw_engine.rml)
        return;
    nw_networks_close();
    nw_backoff_set_crowd((nw_crowd_t){0});
    if (nw_engine.sm)
        nw_engine.sm->ops->close(nw_engine.sm);
    nw_engine.sm = NULL;
    nw_ps_page_close();
    nw_routes_close();
    nw_other_jobs_close();
    nw_rml_close(nw_engine.rml);
    nw_engine.rml = NULL;
}

nw_result_t nw_job_join(const nw_handlers_t *handlers, const nw_bootstrap_t *bootstrap)
{
    /* First, because the kernel does this at once while the process has only one thread. */
    nw_lock_init(&nw_engine.lock, nw_fence_is_available());
    nw_engine.handlers = handlers;

    nw_result_t result = bootstrap ? nw_rml_open_hosted(bootstrap, &nw_engine.rml)
                                   : nw_host_open_rml(&nw_engine.rml);
    if (result != NW_OK)
        return result;
    nw_engine.rank = nw_engine.rml->rank;
    nw_engine.size = nw_engine.rml->size;
    nw_ps_page_open(nw_engine.rml->job);
    return open_transports();
}

static bool is_settled(void *count)
{
    bool is_draining = false;
    nw_engine_lock();
    nw_networks_must_look();
    for (size_t i = 0; i < *(const size_t *)count; i++)
        is_draining |=
            nw_engine.networks.working[i]->ops->is_draining(nw_engine.networks.working[i]);
    nw_engine_unlock();
    return !is_draining;
}

/* One network after the other, because a standby that has closed makes this rank look dead. */
void nw_job_say_goodbye(void)
{
    for (size_t count = 1; count <= nw_engine.networks.count; count++) {
        nw_network_t *network = nw_engine.networks.working[count - 1];
        nw_engine_lock();
        network->ops->start_leaving(network);
        nw_engine_unlock();
        nw_progress_wait(is_settled, &count);
    }
    nw_progress_thread_stop();
}
