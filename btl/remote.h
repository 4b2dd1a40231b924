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
    nw_list_t attention; /* in the network's list */
    bool is_lost;        /* nothing more is sent to it */
    _Atomic(nw_fate_t) fate;
    char trouble[256];
} nw_remote_t;

void nw_remote_init(nw_remote_t *remote, nw_network_t *network, nw_transport_t transport);

static inline void nw_remote_call_attention(nw_remote_t *remote)
{
    nw_list_move(&remote->network->attention, &remote->attention);
}

/* The reason follows "rank 3 ". The first is kept. */
NW_PRINTF(2) void nw_remote_lose(nw_remote_t *remote, const char *format, ...);

/* For the end of a poll: gives each peer that has asked for attention one turn, and says whether
 * anything moved. */
bool nw_remotes_attend(nw_network_t *network);

/* The `fate` of btl/btl.h. */
nw_fate_t nw_remote_fate(const nw_btl_endpoint_t *endpoint);

#endif
