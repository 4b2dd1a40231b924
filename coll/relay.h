/* The messages of one collective.
 *
 * A rank that fails still goes through every step, but sends empty messages, which fail their
 * receivers in turn. So nobody is left waiting for it. */
#ifndef NW_COLL_RELAY_H
#define NW_COLL_RELAY_H

#include "p2p/comm.h"

typedef struct nw_relay {
    nw_comm_t *comm;
    nw_result_t result; /* the first failure */
    nw_request_t *send;
    nw_request_t *receive;
    size_t expected;
} nw_relay_t;

/* One of each may be under way. Both sides skip a message of no bytes. */
void nw_relay_start_send(nw_relay_t *relay, int to, const void *data, size_t size);
void nw_relay_start_receive(nw_relay_t *relay, int from, void *data, size_t size);

/* Waits for both, and says whether all has gone well so far. */
bool nw_relay_finish(nw_relay_t *relay);

bool nw_relay_send(nw_relay_t *relay, int to, const void *data, size_t size);
bool nw_relay_receive(nw_relay_t *relay, int from, void *data, size_t size);

/* For the caller to free. NULL fails the collective, and may be passed to the calls above. */
void *nw_relay_allocate(nw_relay_t *relay, size_t size);

/* Words the error for a collective that another member has made fail. */
NW_COLD nw_result_t nw_blame_member(const nw_comm_t *comm);
NW_COLD nw_result_t nw_blame_sizes(int rank, size_t theirs, size_t ours);

#endif
