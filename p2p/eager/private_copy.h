/* Programs count on a small send returning without its receive. When the transport has no room for
 * one, a private copy waits in its place. Needs the engine's lock. */
#ifndef NW_P2P_EAGER_PRIVATE_COPY_H
#define NW_P2P_EAGER_PRIVATE_COPY_H

#include "p2p/core/request.h"

enum {
    NW_LARGEST_PRIVATE_COPY = 4 << 10
};

static inline bool nw_copies_may_be_due(const nw_peer_t *peer)
{
    return !nw_list_is_empty(&peer->outbox.queued) && !(peer->obstacles & NW_PEER_IS_THROTTLING);
}

/* For an outbox in which nothing has moved. Says whether it has completed any send. */
bool nw_copies_make_if_due(nw_outbox_t *outbox);

#endif
