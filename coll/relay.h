/* The messages of a communicator's collectives, and their first failure.
 *
 * A rank that has failed gives up (see coll/revoke.h), and its remaining steps do nothing. */
#ifndef NW_COLL_RELAY_H
#define NW_COLL_RELAY_H

#include "p2p/matching/comm.h"

enum {
    NW_RELAY_MOST_PENDING = 16
};

typedef struct nw_relayed_message {
    nw_request_t *request;
    int from; /* -1 for a send */
    size_t size;
} nw_relayed_message_t;

typedef struct nw_relay {
    nw_comm_t *comm;
    const char *call_name; /* of the collective under way */
    nw_result_t result;
    int pending_count;
    nw_relayed_message_t pending[NW_RELAY_MOST_PENDING];
    char cause[160];
} nw_relay_t;

/* Some of the communicator's ranks, this one among them, numbered anew. */
typedef struct nw_circle {
    nw_relay_t *relay;
    int rank;
    int size;
    int *members; /* NULL if they are all of its ranks */
} nw_circle_t;

static inline int nw_circle_member(const nw_circle_t *circle, int rank)
{
    return circle->members ? circle->members[rank] : rank;
}

/* The rank this far round the ring, in either direction. */
static inline int nw_circle_rank_at(const nw_circle_t *circle, int distance)
{
    return (circle->rank + distance + circle->size) % circle->size;
}

/* Both sides skip a message of no bytes. */
void nw_relay_start_send(const nw_circle_t *circle, int to, const void *data, size_t size);
void nw_relay_start_receive(const nw_circle_t *circle, int from, void *data, size_t size);
void nw_relay_start_receive_layout(const nw_circle_t *circle, int from, const nw_layout_t *layout);

/* These wait for all that has been started, and say whether all has gone well so far. */
bool nw_relay_finish(nw_relay_t *relay);
bool nw_relay_send(const nw_circle_t *circle, int to, const void *data, size_t size);
bool nw_relay_receive(const nw_circle_t *circle, int from, void *data, size_t size);
void nw_relay_send_layout(const nw_circle_t *circle, int to, const nw_layout_t *layout);

/* Takes a message of any size, and returns that, or 0 after a failure. */
size_t nw_relay_receive_any(const nw_circle_t *circle, int from, const nw_layout_t *layout);

/* For the caller to free. NULL fails the collective, and may be passed to the calls above. */
void *nw_relay_allocate(nw_relay_t *relay, size_t size);

/* These do nothing after the first failure. NW_ERR_PEER_GONE gets its text here, and any other
 * result must have set one. */
NW_COLD void nw_relay_fail(nw_relay_t *relay, nw_result_t result);
NW_COLD void nw_relay_fail_on_sizes(nw_relay_t *relay, int rank, size_t theirs, size_t ours);

#endif
