/* Hosts have the target make every update of the program's own memory, so those through two windows
 * over it are atomic too. For nearwire to do the same, it must be told of such windows. */
#ifndef NW_PRELOAD_WINDOW_ALIASES_H
#define NW_PRELOAD_WINDOW_ALIASES_H

#include "preload/window.h"

/* For a created or dynamic window, before any rank accesses it. */
void nw_aliases_add(nw_served_window_t *window);

/* For any window. */
void nw_aliases_remove(nw_served_window_t *window);

#endif
