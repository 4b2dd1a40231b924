/* Chooses between two copies through shared memory and the kernel's one, for like transfers.
 *
 * One way holds the title. Now and then the other gets a trial of three turns, of which the first
 * warms the caches, and then rests the longer the more it has lost by. A busy sibling thread slows
 * both ways by half for a while, so only costs from the same moment are compared. It reads no
 * clock. */
#ifndef NW_P2P_CORE_CONTEST_H
#define NW_P2P_CORE_CONTEST_H

#include <stdbool.h>
#include <stdint.h>

typedef enum nw_way {
    NW_WAY_STAGED,
    NW_WAY_KERNEL,
    NW_WAYS,
} nw_way_t;

/* Zero is a valid one. Costs are in nanoseconds a byte; 0 is unknown. */
typedef struct nw_contest {
    float latest[NW_WAYS];
    float costs[NW_WAYS]; /* the lower of the last two, since noise only ever adds */
    float holders_cost;   /* at the last trial */
    uint16_t turns;       /* since that began */
    uint16_t rest;        /* in turns, beyond the shortest */
    nw_way_t holder;
    nw_way_t running;
} nw_contest_t;

nw_way_t nw_contest_next(nw_contest_t *contest);

/* Whether the latest turn's cost is wanted. Any other is welcome too. */
bool nw_contest_wants_cost(const nw_contest_t *contest);

void nw_contest_record(nw_contest_t *contest, nw_way_t way, float cost);

#endif
