/* Remembers the last array of requests in which a scan found none complete. Programs poll long ones
 * in tight loops, and to compare the handles is far cheaper than to ask each request. */
#ifndef NW_PRELOAD_IDLE_ARRAY_H
#define NW_PRELOAD_IDLE_ARRAY_H

#include "preload/host.h"

/* Whether it is that array, and no request has changed since. If not, a scan should follow. */
bool nw_array_is_still_idle(int count, const MPI_Request *handles);

/* After that scan. Some must be pending, and all must be ours and need no polls of their own. */
void nw_array_note_idle(int count, const MPI_Request *handles);

/* Before a request is started or freed. */
void nw_array_forget(void);

void nw_array_close(void);

#endif
