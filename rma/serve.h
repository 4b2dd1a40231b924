/* Carries out the command that is arriving on a channel. Needs the job's lock. */
#ifndef NW_RMA_SERVE_H
#define NW_RMA_SERVE_H

#include "rma/channel.h"

/* Returns where its payload goes. */
void *nw_serve_begin(nw_channel_t *channel);

/* Once the payload is there. Returns false if it has done nothing, and must be called again. */
bool nw_serve_end(nw_channel_t *channel);

#endif
