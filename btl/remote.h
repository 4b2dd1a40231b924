/* The peer state that all networks share.
 *
 * A peer is marked lost at once, wherever the error shows. Its `state` changes later, in
 * `progress_peer`, when all that it sent has been delivered. */
#ifndef NW_BTL_REMOTE_H
#define NW_BTL_REMOTE_H

#include "base/compiler.h"
#include "btl/network.h"

#include <stdatomic.h>

/* Networks embed it. */
typedef struct nw_remote {
    nw_btl_endpoint_t base;
    nw_network_t *network;
    int number;
    struct nw_remote *standby; /* the same peer on the next network, if that reaches it too */
    nw_list_t scheduled;       /* in the network's list */
    bool has_answered;         /* a round trip has worked; frames wait for this */
    bool has_frames_waiting;
    bool is_lost;  /* nothing more is sent to it */
    bool has_left; /* it has finalized */
    _Atomic(nw_peer_state_t) state;
    char trouble[256];
} nw_remote_t;

void nw_remote_init(nw_remote_t *remote, nw_network_t *network, nw_transport_t transport,
                    int number);

static inline nw_remote_t *nw_remote_of(const nw_btl_endpoint_t *endpoint)
{
    return NW_CONTAINER_OF(nw_without_const(endpoint), nw_remote_t, base);
}

static inline void nw_remote_schedule(nw_remote_t *remote)
{
    nw_list_move(&remote->network->scheduled, &remote->scheduled);
}

/* The reason follows "rank 3 ". The first is kept. */
NW_PRINTF(2) void nw_remote_lose(nw_remote_t *remote, const char *format, ...);

/* Sets the peer state. One that `is_absent` never connected, and may have finalized. */
void nw_remote_end(nw_remote_t *remote, bool is_absent);

/* For the end of a poll: progresses each scheduled peer once, and says whether anything moved. */
bool nw_remotes_progress(nw_network_t *network);

/* As in btl/btl.h. */
nw_peer_state_t nw_remote_state(const nw_btl_endpoint_t *endpoint);
bool nw_remote_disconnect(nw_btl_endpoint_t *endpoint);

#endif
