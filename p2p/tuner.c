#include "p2p/tuner.h"

#include "job/job.h"

bool nw_tuner_may_attach(void)
{
    return nw_choices_contain(&nw_job.settings.copy, NW_STRATEGY_PULL) ||
           nw_choices_contain(&nw_job.settings.copy, NW_STRATEGY_SPLIT);
}
bool nw_tuner_streams_pushes(nw_tuner_t *tuner, size_t size)
{
    (void)tuner;
    (void)size;
    return nw_job.settings.copy.order[0] == NW_STRATEGY_STREAMING;
}
nw_strategy_t nw_tuner_choose(nw_tuner_t *tuner, size_t size, unsigned possible, uint64_t now)
{
    (void)tuner;
    (void)size;
    (void)now;
    for (size_t i = 0; i < nw_job.settings.copy.count; i++)
        if (possible >> nw_job.settings.copy.order[i] & 1)
            return nw_job.settings.copy.order[i];
    return NW_STRATEGY_CACHED;
}
void nw_tuner_record(nw_tuner_t *tuner, size_t size, nw_strategy_t strategy, uint64_t time,
                     uint64_t now)
{
    (void)tuner;
    (void)size;
    (void)now;
    (void)strategy;
    (void)time;
}
void nw_tuner_destroy(nw_tuner_t *tuner)
{
    (void)tuner;
}
