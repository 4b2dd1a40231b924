/* Chooses how payload travels between one pair of ranks. Needs the job's lock.
 *
 * What is fastest depends on the hardware, the size, the distance between the two CPUs and the
 * habits of the program, so the receiver finds out as it goes. Each kind of transfer has a contest,
 * whose champion carries the messages. Now and then another strategy gets a trial, paid for by a
 * small share of the time that the champion has run. */
#ifndef NW_P2P_TUNER_H
#define NW_P2P_TUNER_H

#include "btl/btl.h"

typedef struct nw_contest nw_contest_t;

/* Zero is a valid tuner. */
typedef struct nw_tuner {
    ptrdiff_t bytes_until_probe;
    bool is_far;
    nw_contest_t *contests; /* made on first use */
} nw_tuner_t;

typedef struct nw_choice {
    nw_strategy_t strategy;
    nw_contest_t *contest; /* NULL if there was nothing to choose */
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

/* The pair's other large messages that are under way. */
typedef enum nw_company {
    NW_COMPANY_NONE,
    NW_COMPANY_BURST,
    /* Some go the other way. A strategy could win by starving those, so there is no contest. */
    NW_COMPANY_EXCHANGE,
} nw_company_t;

void nw_tuners_open(void);

bool nw_tuner_allows(nw_strategy_t strategy);

/* The sender's choice for a message that does not wait for its receive. */
bool nw_tuner_streams_push(nw_tuner_t *tuner, nw_btl_endpoint_t *endpoint, size_t size);

/* The receiver's choice for a larger one, and then the time that it took. */
nw_choice_t nw_tuner_choose(nw_tuner_t *tuner, nw_btl_endpoint_t *endpoint, size_t size,
                            nw_reach_t reach, nw_company_t company);
void nw_tuner_record(nw_choice_t choice, size_t size, uint64_t time);

/* Bytes [from, to) of a staged message have arrived. */
void nw_tuner_follow(nw_tuner_t *tuner, nw_btl_endpoint_t *endpoint, size_t size, size_t from,
                     size_t to);

void nw_tuner_destroy(nw_tuner_t *tuner);

#endif
