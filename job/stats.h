/* The counts that NEARWIRE_STATS prints. */
#ifndef NW_JOB_STATS_H
#define NW_JOB_STATS_H

#include "base/settings.h"

typedef struct nw_stats {
    uint64_t bytes[NW_TRANSPORT_COUNT];    /* of payload, sent to other ranks */
    uint64_t transfers[NW_STRATEGY_COUNT]; /* large messages received */
    uint64_t collectives;
    uint64_t one_sided;
} nw_stats_t;

void nw_stats_print(const nw_stats_t *stats);

/* The same line, if the settings ask for it, from a process that never joined the job. */
void nw_stats_print_unjoined(int rank);

#endif
