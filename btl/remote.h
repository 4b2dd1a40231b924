/* What every network knows of a peer: whether it needs attention, and how it has ended.
 *
 * A peer is lost at once, wherever the trouble shows. Its fate is set later, by `attend_to`, when
 * all that it sent has been delivered. */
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
    nw_list_t attention;       /* in the network's list */
    bool has_answered; /* the way to it has worked in both directions; frames wait for this */
    bool has_frames_waiting;
    bool is_lost;  /* nothing more is sent to it */
    bool has_left; /* in good order */
    _Atomic(nw_peer_state_t) state;
    char trouble[256];
} nw_remote_t;

void nw_remote_init(nw_remote_t *remote, nw_network_t *network, nw_transport_t transport,
                    int number);

static inline nw_remote_t *nw_remote_of(const nw_btl_endpoint_t *endpoint)
{
    return NW_CONTAINER_OF(nw_without_const(endpoint), nw_remote_t, base);
}

static inline void nw_remote_call_attention(nw_remote_t *remote)
{
    nw_list_move(&remote->network->attention, &remote->attention);
}

/* The reason follows "rank 3 ". The first is kept. */
NW_PRINTF(2) void nw_remote_lose(nw_remote_t *remote, const char *format, ...);

/* Sets the fate. One that `is_absent` was never met, and may have left in good order. */
void nw_remote_end(nw_remote_t *remote, bool is_absent);

/* For the end of a poll: gives each peer that has asked for attention one turn, and says whether
 * anything moved. */
bool nw_remotes_attend(nw_network_t *network);

/* As in btl/btl.h. */
nw_peer_state_t nw_remote_state(const nw_btl_endpoint_t *endpoint);
bool nw_remote_disconnect(nw_btl_endpoint_t *endpoint);

#endif
