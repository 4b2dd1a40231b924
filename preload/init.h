#ifndef NW_PRELOAD_INIT_H
#define NW_PRELOAD_INIT_H

/* After the host's MPI_Init, whose `error` it returns. The ranks of each node start nearwire among
 * themselves, or agree not to. It ends within MPI_Finalize. */
int nw_serve_init(int error);

#endif
