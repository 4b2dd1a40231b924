/* Finding the host's libmpi and its symbols, from a preloaded library that defines them too. */
#ifndef NW_PRELOAD_LOADER_LOOKUP_H
#define NW_PRELOAD_LOADER_LOOKUP_H

#include "preload/backend.h"

/* Every MPI has it, and it has no stub. */
#define NW_MARK_OF_MPI "PMPI_Get_library_version"

/* The file of the object that holds the address. */
const char *nw_file_of(const void *address);

nw_entry_fn *nw_find_entry(void *scope, const char *symbol);

/* What to give dlsym to find the symbol in a later object than this one, or NULL. */
void *nw_scope_of(const char *symbol);

/* That symbol. Where there is none, this says so and aborts. */
nw_entry_fn *nw_require_entry(const char *symbol);

/* The libmpi that the scope of NW_MARK_OF_MPI leads to, as from dlopen. */
void *nw_open_host(void *scope);

/* "mpich", "openmpi", "standard", or NULL for one that has no back end. */
const char *nw_abi_of(void *library);

#endif
