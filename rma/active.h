/* Epochs in which the target takes part. */
#ifndef NW_RMA_ACTIVE_H
#define NW_RMA_ACTIVE_H

#include "rma/window.h"

/* Collective. Returns once all members' accesses are complete. `call` labels the wait. */
nw_result_t nw_win_meet(nw_win_t *win, const char *call);

#endif
