/* What the loader and a back end know of each other. */
#ifndef NW_PRELOAD_BACKEND_H
#define NW_PRELOAD_BACKEND_H

#include "generated/calls.h"

typedef void nw_entry_fn(void);

/* From now on all calls but MPI_Finalize go straight to the host. */
typedef void nw_stand_aside_fn(void *library);

/* A back end's one symbol. `library` is the host's libmpi, from dlopen. Returns an entry for each
 * call, or NULL if that MPI is not one to serve. */
typedef nw_entry_fn *const *nw_backend_open_fn(void *library, nw_stand_aside_fn *stand_aside);

#endif
