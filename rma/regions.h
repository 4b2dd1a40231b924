/* The memory attached to a dynamic window. */
#ifndef NW_RMA_REGIONS_H
#define NW_RMA_REGIONS_H

#include "rma/window.h"

/* Needs the engine's lock. NULL unless all of the range is attached to this rank's part. */
char *nw_regions_find(const nw_win_t *win, uint64_t address, size_t size);

/* Whether a control block vouches for the range. It has room for only some of the regions. */
bool nw_regions_are_published(const nw_control_t *control, uint64_t address, size_t size);

#endif
