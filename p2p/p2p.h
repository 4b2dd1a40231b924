/* Starts and ends the message protocols. They need the engine's lock while other threads run. */
#ifndef NW_P2P_P2P_H
#define NW_P2P_P2P_H

#include "job/route.h"

/* Before the job is joined. */
nw_result_t nw_p2p_open(void);

/* `route` is the start of a zeroed nw_peer_t. */
void nw_p2p_add_peer(nw_route_t *route);

/* Withdraws the posted receives, and drops unexpected messages from now on. */
void nw_p2p_begin_closing(void);

/* Whether a send, an answer or a transfer is unfinished. */
bool nw_p2p_is_draining(void);

/* After the communicators have been destroyed. */
void nw_p2p_close(void);

#endif
