#ifndef NW_PRELOAD_CAUSES_H
#define NW_PRELOAD_CAUSES_H

/* The nw_cause_t that this rank sees for leaving everything to the host. */
unsigned nw_find_causes(void);

#endif
