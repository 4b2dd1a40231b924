#include "job/stats.h"

#include "job/job.h"

#include <inttypes.h>
#include <stdio.h>

/* One call, so that the ranks' lines do not mix. */
void nw_stats_print(const nw_stats_t *stats)
{
    char more[NW_NETWORK_DETAILS_MAX] = "";
    for (size_t i = 0; i < nw_job.network_count; i++)
        if (nw_job.networks[i]->ops->write_stats)
            nw_job.networks[i]->ops->write_stats(nw_job.networks[i], more);
    fprintf(stderr,
            "nearwire: rank %d shmem=%s sm=%" PRIu64 " tcp=%" PRIu64 " verbs=%" PRIu64
            " coll=%" PRIu64 " rma=%" PRIu64 " cached=%" PRIu64 " streaming=%" PRIu64
            " pull=%" PRIu64 " split=%" PRIu64 "%s\n",
            nw_job.rank,
            nw_job.backing == NW_BACKING_COUNT ? "none" : nw_backing_name(nw_job.backing),
            stats->bytes[NW_TRANSPORT_SM], stats->bytes[NW_TRANSPORT_TCP],
            stats->bytes[NW_TRANSPORT_VERBS], stats->collectives, stats->one_sided,
            stats->transfers[NW_STRATEGY_CACHED], stats->transfers[NW_STRATEGY_STREAMING],
            stats->transfers[NW_STRATEGY_PULL], stats->transfers[NW_STRATEGY_SPLIT], more);
}
