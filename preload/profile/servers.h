/* Who serves a call, as NW_BY_ bits. The profiler asks the front ends that the process has loaded.
 */
#ifndef NW_PRELOAD_PROFILE_SERVERS_H
#define NW_PRELOAD_PROFILE_SERVERS_H

#include "mpi/trial.h"

#include <stdatomic.h>

/* Of all that this process has made so far. They stand for a call that frees its handle, about
 * which nobody can be asked afterwards. */
extern atomic_uint nw_request_servers;
extern atomic_uint nw_window_servers;

/* Once MPI has started. */
void nw_find_front_ends(void);

unsigned nw_server(nw_subject_t subject, uintptr_t handle);

/* Adds `server` to `servers`, and returns it. */
static inline unsigned nw_note_server(atomic_uint *servers, unsigned server)
{
    if (server & ~*servers)
        *servers |= server;
    return server;
}

#endif
