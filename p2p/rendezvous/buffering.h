/* Some hosts complete a large standard send without its receive: Intel MPI at any size, if slowly,
 * and Open MPI over UCX below 256 KiB. Their programs may send to each other, or to themselves,
 * before they receive. So under such a host, a message that has waited for a while is taken into a
 * buffer. Needs the engine's lock. */
#ifndef NW_P2P_RENDEZVOUS_BUFFERING_H
#define NW_P2P_RENDEZVOUS_BUFFERING_H

#include "p2p/core/message.h"

void nw_buffering_init(nw_buffering_t *state);

/* For a message that the host would buffer, and that no receive has matched. */
void nw_buffering_watch(nw_message_t *message);

/* Whether a send will end in time, even if this rank receives nothing. */
bool nw_buffering_is_under_way(void);

#endif
