/* One access's turn at a bandit, which chooses between two ways to make it. These take the engine's
 * lock. */
#ifndef NW_RMA_ACCESS_TURN_H
#define NW_RMA_ACCESS_TURN_H

#include "p2p/core/tuner.h"

typedef struct nw_turn {
    nw_arm_t arm;
    size_t size;
    nw_bandit_t *timed_for; /* NULL unless its cost is wanted */
    uint64_t start;
} nw_turn_t;

nw_turn_t nw_turn_take(nw_tuner_t *tuner, nw_work_t work, size_t size);

/* `surcharge` is a factor for what the origin's time leaves out. A turn need not be ended. */
void nw_turn_end(nw_turn_t turn, float surcharge);

#endif
