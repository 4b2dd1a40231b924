/* The stand-in of an allocated window has its own memory, so two attributes need correcting. Each
 * host's Fortran reads them through an internal function. */
#ifndef NW_PRELOAD_WINDOW_ATTRIBUTES_H
#define NW_PRELOAD_WINDOW_ATTRIBUTES_H

#include "preload/window.h"

/* Around the time in which a window is served. */
void nw_window_attributes_open(nw_served_window_t *window);
void nw_window_attributes_close(const nw_served_window_t *window);

/* These follow the host's lookup, and return its `error`. The second is for Open MPI's Fortran. */
int nw_correct_window_attribute(int error, nw_served_window_t *window, int key, void *value);
int nw_correct_attribute_value(int error, int key, MPI_Aint *value, const int *is_found);
int nw_correct_window_hints(int error, const nw_served_window_t *window, const MPI_Info *info);

#endif
