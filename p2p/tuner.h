/* Chooses how payload travels between one pair of ranks. */
#ifndef NW_P2P_TUNER_H
#define NW_P2P_TUNER_H

#include "base/settings.h"

typedef struct nw_tuner {
    int unused;
} nw_tuner_t;

bool nw_tuner_may_attach(void);
bool nw_tuner_streams_pushes(nw_tuner_t *tuner, size_t size);
nw_strategy_t nw_tuner_choose(nw_tuner_t *tuner, size_t size, unsigned possible, uint64_t now);
void nw_tuner_record(nw_tuner_t *tuner, size_t size, nw_strategy_t strategy, uint64_t time,
                     uint64_t now);
void nw_tuner_destroy(nw_tuner_t *tuner);

#endif
