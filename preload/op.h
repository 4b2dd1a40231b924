#ifndef NW_PRELOAD_OP_H
#define NW_PRELOAD_OP_H

#include <stdbool.h>

/* Whether it is an error to give one buffer as both input and output, without MPI_IN_PLACE. */
bool nw_does_host_refuse_aliases(void);

#endif
