/* The memory behind a window: one segment for each node, or failing that private pages. */
#ifndef NW_RMA_MEMORY_H
#define NW_RMA_MEMORY_H

#include "rma/team.h"
#include "rma/window.h"

/* Collective over the local members, whose sizes must be known. Sets their `control` and `data`. */
nw_result_t nw_win_map(nw_win_t *win, nw_local_team_t *local);
void nw_win_unmap(nw_win_t *win);

/* For a heap's window: gives memory to a range of this rank's part. */
nw_result_t nw_win_reserve(const nw_win_t *win, size_t offset, size_t size);

#endif
