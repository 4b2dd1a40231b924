/* Joins and leaves the job. */
#include "job/job.h"

#include "base/error.h"
#include "job/caretaker.h"
#include "rml_bcast/rml.h"
#include "sm_btl/sm.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

nw_job_t nw_job;

static nw_result_t load_settings(void)
{
    const nw_result_t result = nw_settings_load(&nw_job.settings);
    if (result == NW_OK && !nw_choices_contain(&nw_job.settings.btl, NW_TRANSPORT_SM))
        return NW_FAIL(NW_ERR_SETTING,
                       "NEARWIRE_BTL leaves out sm, the only transport in this version");
    return result;
}

/* What can fail on one rank alone. The others must hear of it, or they would wait for ever. */
static nw_result_t prepare_alone(void)
{
    if (nw_job.rank == 0)
        nw_settings_warn_unknown();
    nw_job.routes = calloc((size_t)nw_job.size, sizeof *nw_job.routes);
    if (!nw_job.routes)
        return NW_FAIL(NW_ERR_NO_MEMORY, "no memory for %d peers", nw_job.size);
    return load_settings();
}

static nw_result_t open_transports(bool has_asymmetric_fence)
{
    nw_team_t *node = &nw_job.rml->node;
    nw_result_t verdict = NW_OK;
    nw_result_t result = node->agree(node, prepare_alone(), &verdict);
    if (result != NW_OK || verdict != NW_OK)
        return result != NW_OK ? result : verdict;

    const nw_sm_options_t options = {
        .settings = &nw_job.settings,
        .deliver = nw_job.client->deliver,
        .has_asymmetric_fence = has_asymmetric_fence,
    };
    result = nw_sm_open(node, &options, &nw_job.sm);
    if (result != NW_OK)
        return result;
    for (int i = 0; i < node->size; i++) {
        nw_job.routes[node->ranks[i]].endpoint = nw_sm_endpoint(nw_job.sm, i);
        nw_job.routes[node->ranks[i]].neighbour = nw_sm_neighbour(nw_job.sm, i);
    }
    nw_job.doorbell = nw_sm_doorbell(nw_job.sm);
    nw_job.backing = nw_sm_backing(nw_job.sm);
    nw_status_end_start_up(nw_sm_id(nw_job.sm));
    return NW_OK;
}

static void release(void)
{
    nw_status_close();
    free(nw_job.routes);
    nw_job.routes = NULL;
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

    nw_result_t result = nw_rml_open(&nw_job.rml);
    if (result != NW_OK)
        return result;
    nw_job.rank = nw_job.rml->rank;
    nw_job.size = nw_job.rml->size;
    nw_status_open(nw_job.rml->job);
    result = open_transports(has_asymmetric_fence);
    if (result != NW_OK)
        release();
    return result;
}

nw_result_t nw_job_serve(void)
{
    return nw_caretaker_start();
}

void nw_job_stop_serving(void)
{
    nw_caretaker_stop();
}

/* One call, so that the ranks' lines do not mix. */
static void print_stats(const nw_job_stats_t *stats)
{
    fprintf(stderr,
            "nearwire: rank %d shmem=%s sm=%" PRIu64 " tcp=%" PRIu64 " verbs=%" PRIu64
            " coll=%" PRIu64 " rma=%" PRIu64 " cached=%" PRIu64 " streaming=%" PRIu64
            " pull=%" PRIu64 " split=%" PRIu64 "\n",
            nw_job.rank, nw_backing_name(nw_job.backing), stats->bytes[NW_TRANSPORT_SM],
            stats->bytes[NW_TRANSPORT_TCP], stats->bytes[NW_TRANSPORT_VERBS], stats->collectives,
            stats->one_sided, stats->transfers[NW_STRATEGY_CACHED],
            stats->transfers[NW_STRATEGY_STREAMING], stats->transfers[NW_STRATEGY_PULL],
            stats->transfers[NW_STRATEGY_SPLIT]);
}

void nw_job_leave(void)
{
    if (nw_job.settings.stats)
        print_stats(&nw_job.stats);
    nw_job.sm->ops->close(nw_job.sm);
    nw_job.sm = NULL;
    release();
}
