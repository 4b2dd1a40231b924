#ifndef NW_PRELOAD_LOADER_HIDE_H
#define NW_PRELOAD_LOADER_HIDE_H

/* Takes back the stubs for which dlsym finds nothing in `scope`. Programs such as mpi4py ask
 * whether their MPI has a call by a weak reference or by dlsym, and must get the host's answer. */
void nw_hide_stubs_lacking_in(void *scope);

#endif
