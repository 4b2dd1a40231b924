/* Carries out the commands that arrive.
 *
 * An update cannot wait here for its lock, whose holder may be stopped, nor stay in the transport,
 * where other frames would queue behind it. It is deferred, and with it the later commands of that
 * member that must keep their order. The origin bounds how much that is. */
#ifndef NW_RMA_ACCESS_SERVE_H
#define NW_RMA_ACCESS_SERVE_H

#include "rma/completion/channel.h"

void nw_serve_open(nw_region_t *region);

/* These need the engine's lock. */

/* Drops what is deferred. */
void nw_serve_close(nw_region_t *region);

nw_am_handler_fn nw_serve_frame;

/* By this rank's own id. NULL if it has been freed. */
nw_region_t *nw_serve_find_region(uint32_t id);

/* In this rank's part. NULL if a dynamic region has no such range. */
char *nw_serve_place(const nw_region_t *region, size_t offset, size_t size);

#endif
