/* What the loader and a back end know of each other. */
#ifndef NW_PRELOAD_BACKEND_H
#define NW_PRELOAD_BACKEND_H

#include "generated/calls.h"

typedef void nw_entry_fn(void);

/* A back end's one symbol. `library` is the host's libmpi, from dlopen. Returns an entry for each
 * call, or NULL if that MPI is not one to serve. */
typedef nw_entry_fn *const *nw_backend_open_fn(void *library);

#endif
