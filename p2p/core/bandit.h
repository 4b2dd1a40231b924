/* A two-armed bandit: for like transfers, it chooses between two ways to copy. It reads no clock.
 *
 * Now and then the other arm than the best gets a trial of three turns, of which the first warms
 * the caches, and then rests the longer the more it has lost by. A busy sibling thread slows both
 * by half for a while, so only costs from the same moment are compared. */
#ifndef NW_P2P_CORE_BANDIT_H
#define NW_P2P_CORE_BANDIT_H

#include <stdbool.h>
#include <stdint.h>

typedef enum nw_arm {
    NW_ARM_USUAL,
    NW_ARM_OTHER,
    NW_ARMS,
    /* Between private memories: two copies through shared memory, or the kernel's one. */
    NW_ARM_STAGING = NW_ARM_USUAL,
    NW_ARM_KERNEL = NW_ARM_OTHER,
} nw_arm_t;

/* Zero is a valid one. Costs are in nanoseconds a byte; 0 is unknown. */
typedef struct nw_bandit {
    float latest[NW_ARMS];
    float costs[NW_ARMS]; /* the lower of the last two, since noise only ever adds */
    float cost_to_beat;   /* the best arm's, at the last trial */
    uint16_t turns;       /* since that began */
    uint16_t rest;        /* in turns; 0 before the first trial */
    nw_arm_t best;
    nw_arm_t running;
} nw_bandit_t;

nw_arm_t nw_bandit_next(nw_bandit_t *bandit);

/* Whether the latest turn's cost is wanted. Any other is welcome too, and none has to come. */
bool nw_bandit_wants_cost(const nw_bandit_t *bandit);

/* Whether it is the first of a trial, which finds the caches as the other arm has left them. */
static inline bool nw_bandit_is_warming(const nw_bandit_t *bandit)
{
    return bandit->running != bandit->best && bandit->turns == 0;
}

void nw_bandit_record(nw_bandit_t *bandit, nw_arm_t arm, float cost);

#endif
