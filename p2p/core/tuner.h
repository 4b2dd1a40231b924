/* Chooses between staging and a single copy, for one pair of ranks. NW_STRATEGY_CACHED stands for
 * any way of staging, among which sm_btl/chooser.h chooses. Needs the engine's lock.
 *
 * What is fastest depends on the hardware, the size, the distance between the two CPUs and the
 * habits of the program, so the receiver measures as it goes. Each size class uses its best
 * strategy so far. Now and then another gets a trial, paid for by a small share of the time that
 * the best has run. */
#ifndef NW_P2P_CORE_TUNER_H
#define NW_P2P_CORE_TUNER_H

#include "btl/btl.h"
#include "p2p/core/bandit.h"

typedef struct nw_size_class nw_size_class_t;

/* Zero is a valid tuner. A window keeps one more for each target, and uses only its bandits. */
typedef struct nw_tuner {
    nw_size_class_t *classes; /* these are made on first use */
    nw_bandit_t *bandits;
} nw_tuner_t;

typedef struct nw_choice {
    nw_strategy_t strategy;
    nw_size_class_t *class; /* NULL if there was nothing to choose */
} nw_choice_t;

/* What the two buffers of a transfer allow. */
typedef enum nw_reach {
    NW_REACH_STAGING,
    NW_REACH_DIRECT, /* every strategy */
    /* Shareable buffers. Only the strategies that need no system call compete. */
    NW_REACH_MAPPED_SOURCE,
    NW_REACH_MAPPED_TARGET, /* a split then leaves all to the sender */
    NW_REACH_MAPPED_BOTH,
    NW_REACH_COUNT,
} nw_reach_t;

/* The traffic pattern: the pair's other large messages that are under way. */
typedef enum nw_traffic {
    NW_TRAFFIC_SINGLE,
    NW_TRAFFIC_BURST,
    /* Some go the other way, or the node is crowded. A strategy could win by starving the others,
     * so none is tried: see rendezvous/advice.h. */
    NW_TRAFFIC_EXCHANGE,
} nw_traffic_t;

void nw_tuners_open(void);

bool nw_tuner_allows(nw_strategy_t strategy);
bool nw_tuner_allows_staging(void);

/* Whether a sender that writes its buffer again after a single copy has to get the lines back from
 * the receiver's cache. No copy's time shows that cost. */
bool nw_single_copy_takes_lines(size_t size, bool is_far);

/* The receiver's choice for a rendezvous, and then the time that it took. */
nw_choice_t nw_tuner_choose(nw_tuner_t *tuner, nw_btl_endpoint_t *endpoint, size_t size,
                            nw_reach_t reach, nw_traffic_t traffic);
void nw_tuner_record(nw_choice_t choice, size_t size, uint64_t time);

/* Whether the choice is staging, as the best for one-way traffic and not as a trial. */
bool nw_tuner_favours_staging(nw_choice_t choice);

/* What this rank starts, and can time without the peer's part in other transfers. */
typedef enum nw_work {
    NW_WORK_NEAR_SEND,
    NW_WORK_FAR_SEND,
    NW_WORK_PUT,
    NW_WORK_GET,
    NW_WORK_UPDATE,
    NW_WORK_KINDS,
} nw_work_t;

/* The one for such work of about that size. NULL without memory. */
nw_bandit_t *nw_tuner_bandit(nw_tuner_t *tuner, nw_work_t work, size_t size);

void nw_tuner_destroy(nw_tuner_t *tuner);

#endif
