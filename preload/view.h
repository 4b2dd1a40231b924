/* What `nearwire ps` needs to know of the host. */
#ifndef NW_PRELOAD_VIEW_H
#define NW_PRELOAD_VIEW_H

#include "preload/comm.h"

nw_result_t nw_view_open(MPI_Comm node);
void nw_view_close(void);

/* The program has made its last call. */
void nw_view_note_finalize(void);

/* After MPI_Comm_set_name. Returns `error`. */
int nw_note_comm_name(int error, MPI_Comm comm, const char *name);

#endif
