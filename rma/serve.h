/* Carries out the commands that arrive.
 *
 * An update cannot wait here for its guard, whose holder may be stopped, nor stay in the transport,
 * where other frames would queue behind it. It is postponed, and with it the later commands of that
 * member that must keep their order. The origin bounds how much that is. */
#ifndef NW_RMA_SERVE_H
#define NW_RMA_SERVE_H

#include "rma/channel.h"

void nw_serve_open(nw_win_t *win);

/* These need the engine's lock. */

/* Drops what is postponed. */
void nw_serve_close(nw_win_t *win);

/* Returns where the payload of the channel's arriving command goes. */
void *nw_serve_begin(nw_channel_t *channel);

/* Once the payload is there. Returns false for lack of memory, and must then be called again. */
bool nw_serve_end(nw_channel_t *channel);

#endif
