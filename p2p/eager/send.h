/* The sender's side of the eager protocol: the payload leaves at once, in as many fragments as the
 * transport needs. A synchronous send then waits for a FIN. Needs the engine's lock.
 *
 * p2p/outbox.c chooses between eager and rendezvous, and p2p/post.h has the fast path. */
#ifndef NW_P2P_EAGER_SEND_H
#define NW_P2P_EAGER_SEND_H

#include "p2p/core/request.h"

/* These return false if the transport has no room, and may then be called again. */
bool nw_eager_send_first(nw_request_t *request);
bool nw_eager_send_rest(nw_request_t *request, bool *has_moved);

/* A message to this rank needs no transport. Returns false now and then, and if it would overtake
 * one that is there.
 */
bool nw_eager_deliver_to_self(nw_peer_t *self, nw_btl_header_t header, const void *data,
                              size_t size);

#endif
