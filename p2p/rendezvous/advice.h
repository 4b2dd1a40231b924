/* Chooses between staging and a pull where traffic goes both ways. Needs the engine's lock.
 *
 * Both CPUs are busy then, so the way wins whose copies take them less time together. The transport
 * knows what staging costs, and each pull's FIN tells the sender what that cost. A pull wins where
 * the kernel is quick, and the bytes are in the receiver's cache from the last time or fit in none.
 * The sender advises it in its RTS. */
#ifndef NW_P2P_RENDEZVOUS_ADVICE_H
#define NW_P2P_RENDEZVOUS_ADVICE_H

#include "p2p/core/message.h"

/* For a send of contiguous memory to a rank on this node, which that rank cannot map. */
bool nw_advises_pull(nw_peer_t *peer, size_t size);
void nw_advice_learn(nw_peer_t *peer, size_t size, float pull_cost);

/* For the receiver, in an exchange. */
bool nw_exchange_is_pulled(const nw_message_t *message);

#endif
