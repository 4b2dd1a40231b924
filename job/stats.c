#include "job/stats.h"

#include "job/engine.h"
#include "job/host.h"

#include <inttypes.h>
#include <stdio.h>

/* One write, so that the ranks' lines do not mix: fprintf would split a long one. */
void nw_stats_print(const nw_stats_t *stats)
{
    char more[NW_NETWORK_DETAILS_MAX] = "";
    char left[NW_HOST_FIELDS_MAX];
    for (size_t i = 0; i < nw_engine.networks.count; i++)
        if (nw_engine.networks.working[i]->ops->write_stats)
            nw_engine.networks.working[i]->ops->write_stats(nw_engine.networks.working[i], more);
    char line[512 + sizeof more + sizeof left];
    snprintf(line, sizeof line,
             "nearwire: rank %d shmem=%s sm=%" PRIu64 " tcp=%" PRIu64 " verbs=%" PRIu64
             " coll=%" PRIu64 " rma=%" PRIu64 " cached=%" PRIu64 " streaming=%" PRIu64
             " pull=%" PRIu64 " split=%" PRIu64 " string=%" PRIu64 "%s%s\n",
             nw_engine.host.is_preloaded ? nw_engine.host.rank : nw_engine.rank,
             nw_engine.backing == NW_BACKING_COUNT ? "none" : nw_backing_name(nw_engine.backing),
             stats->bytes[NW_TRANSPORT_SM], stats->bytes[NW_TRANSPORT_TCP],
             stats->bytes[NW_TRANSPORT_VERBS], stats->collectives, stats->one_sided,
             stats->transfers[NW_STRATEGY_CACHED], stats->transfers[NW_STRATEGY_STREAMING],
             stats->transfers[NW_STRATEGY_PULL], stats->transfers[NW_STRATEGY_SPLIT],
             stats->transfers[NW_STRATEGY_STRING], more, nw_host_fields(left));
    fputs(line, stderr);
}

void nw_stats_print_unjoined(int rank)
{
    nw_engine.rank = rank;
    nw_engine.backing = NW_BACKING_COUNT;
    nw_settings_load(&nw_engine.settings);
    if (nw_engine.settings.stats)
        nw_stats_print(&nw_engine.stats);
}
