/* Progress both ways: nearwire's waits drive the host, and the host's drive nearwire. */
#ifndef NW_PRELOAD_PROGRESS_H
#define NW_PRELOAD_PROGRESS_H

#include "preload/host.h"

#include <nearwire/job.h>

typedef struct nw_progress_state {
    atomic_int requests;         /* of ours that exist */
    atomic_int host_objects;     /* windows, files and requests for which the host must be polled */
    atomic_int unmapped_windows; /* of ours, for which this rank may have commands to carry out */
    atomic_bool has_host_traffic;
    atomic_int host_calls; /* that are under way; those that are not wrapped do not count */
    bool has_hook;         /* the host calls us from its progress loop */
} nw_progress_state_t;

#pragma GCC visibility push(hidden)
extern nw_progress_state_t nw_progress_state;
#pragma GCC visibility pop

/* For `yields` in nw_host_t. Only Open MPI's polls can yield. */
const bool *nw_find_host_yielding(void);

/* `silent` is a communicator of all ranks on which nothing is sent. Closing frees it. */
void nw_progress_open(MPI_Comm silent);
void nw_progress_close(void);

NW_INLINE bool nw_host_has_work(void)
{
    return nw_progress_state.has_host_traffic || nw_progress_state.host_objects > 0;
}

/* Whether our requests would stand still while the host waits. */
NW_INLINE bool nw_needs_own_loop(void)
{
    return !nw_progress_state.has_hook && nw_progress_state.requests > 0;
}

/* After a blocking collective. Programs take it to complete the others' puts, since in the host
 * those come before its messages. */
NW_INLINE void nw_take_in_puts(void)
{
    enum {
        MOST_POLLS = 64 /* a peer may keep sending */
    };
    if (NW_UNLIKELY(
            atomic_load_explicit(&nw_progress_state.unmapped_windows, memory_order_relaxed) > 0))
        for (int i = 0; i < MOST_POLLS && nw_progress(); i++)
            continue;
}

/* For `program_state` in nw_host_t. */
nw_program_state_t nw_find_program_state(void);

void nw_before_host_blocks(void);

/* One of the host's that stays pending; or MPI_REQUEST_NULL, once progress is closed. */
MPI_Request nw_endless_request(void);

/* Around one of the host's calls that may wait or poll for other ranks. */
NW_INLINE void nw_begin_host_call(void)
{
    if (!nw_progress_state.has_hook)
        nw_add(&nw_progress_state.host_calls, 1);
}

NW_INLINE int nw_end_host_call(int error)
{
    if (!nw_progress_state.has_hook)
        nw_add(&nw_progress_state.host_calls, -1);
    return error;
}

#define NW_IN_HOST(call) (nw_begin_host_call(), nw_end_host_call(call))

/* MPICH's MPI_Finalize first waits for its hooks to end. */
void nw_before_host_ends(void);

/* Before a call whose messages the host carries. Nothing tells when they have all gone. */
void nw_note_host_traffic(void);

/* Adds `change` to the host's objects if `error` is MPI_SUCCESS, and returns that. */
int nw_note_host_object(int error, int change);

int nw_test_window(MPI_Win window, int *is_done);

/* Completes a request of the host's, in nearwire's way of waiting. `error` is from starting it. */
int nw_await_host(int error, MPI_Request *request, MPI_Status *status);

#endif
