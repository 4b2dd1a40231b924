#ifndef NW_PRELOAD_INIT_H
#define NW_PRELOAD_INIT_H

/* After the host's MPI_Init, whose `error` it returns. The ranks of each node start nearwire among
 * themselves, or agree not to. */
int nw_serve_init(int error);

/* The same after MPI_Finalize, and after MPI_Session_init. */
int nw_serve_finalize(int error);
int nw_note_session(int error);

#endif
