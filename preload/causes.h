#ifndef NW_PRELOAD_CAUSES_H
#define NW_PRELOAD_CAUSES_H

#include <stdbool.h>

/* The nw_cause_t that this rank sees for leaving everything to the host. */
unsigned nw_find_causes(void);

/* Whether the program names Intel MPI's notified accesses, which need a window of the host's. */
bool nw_may_notify_through_windows(void);

#endif
