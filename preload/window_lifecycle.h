/* Making and freeing windows. */
#ifndef NW_PRELOAD_WINDOW_LIFECYCLE_H
#define NW_PRELOAD_WINDOW_LIFECYCLE_H

#include "preload/window.h"

/* As the program has given them. */
typedef struct nw_window_arguments {
    int flavor;
    void *base; /* for an allocated or shared window, where to store that */
    MPI_Aint size;
    MPI_Aint unit;
    MPI_Info info;
    MPI_Comm comm;
    MPI_Win *handle;
} nw_window_arguments_t;

/* Collective. Returns false on all ranks if the window is left to the host, as after any failure.
 */
bool nw_make_window(const nw_window_arguments_t *arguments);

/* After the host has made one. Returns `error`. */
int nw_note_host_window(int error, const MPI_Win *handle);

int nw_free_window(nw_served_window_t *window, MPI_Win *handle);

#endif
