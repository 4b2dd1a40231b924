/* The communicators that nearwire serves. Each has its twin in the host, whose handle the program
 * holds, and which does all but the messages and the collectives. */
#ifndef NW_PRELOAD_COMM_H
#define NW_PRELOAD_COMM_H

#include "preload/context.h"
#include "preload/handles.h"

#include <nearwire/nearwire.h>

typedef struct nw_served_comm {
    nw_comm_t *inner;
    int rank;
    int size;
    MPI_Comm handle;    /* MPI_COMM_NULL once the program has freed it */
    atomic_int holders; /* the handle, and requests */
    uint32_t context;
    nw_context_batch_t *batch;      /* of its context; NULL if it has the lease to itself */
    nw_context_batch_t *next_batch; /* for those that are made from it */
    bool is_set_fatal;              /* by the program, on it or on its parent */
    struct nw_topology *topology;   /* from the first neighbourhood collective */
    char name[64];                  /* from MPI_Comm_set_name, for `nearwire ps` */
    int members[];                  /* as ranks of the node */
} nw_served_comm_t;

typedef struct nw_served_comms {
    nw_served_comm_t *world; /* NULL if it spans nodes */
    bool is_open;
    atomic_int ending; /* how many the host is freeing */
    nw_handle_map_t map;
} nw_served_comms_t;

#pragma GCC visibility push(hidden)
extern nw_served_comms_t nw_served_comms;
#pragma GCC visibility pop

/* The one that this thread is freeing, for the callbacks of its attributes. */
nw_served_comm_t *nw_find_ending_comm(MPI_Comm handle);

/* NULL for one that is left to the host. */
NW_INLINE nw_served_comm_t *nw_served_comm(MPI_Comm handle)
{
    if (NW_LIKELY(handle == MPI_COMM_WORLD))
        return nw_served_comms.world;
    if (!nw_served_comms.is_open)
        return NULL;
    nw_served_comm_t *const comm = nw_handle_find(&nw_served_comms.map, handle);
    return NW_LIKELY(comm) || nw_served_comms.ending == 0 ? comm : nw_find_ending_comm(handle);
}

void nw_comms_open(void);
void nw_comms_close(void);

/* One that is not served yet, and whose members the caller fills in. Returns NULL for lack of
 * memory. */
nw_served_comm_t *nw_comm_draft(int rank, int size);

/* Serves `handle` from now on, until the program frees it. On failure it frees the draft. */
nw_result_t nw_comm_serve(nw_served_comm_t *draft, MPI_Comm handle, uint32_t context);

/* `call` is the host's MPI_Comm_free or MPI_Comm_disconnect. */
int nw_free_comm(int (*call)(MPI_Comm *handle), MPI_Comm *handle);

/* After MPIX_Comm_revoke the host refuses this rank's calls, so it gets them. Only a fault-tolerant
 * host would tell the other ranks, and nearwire does not serve that. Returns `error`. */
int nw_note_revocation(int error, nw_served_comm_t *comm);

void nw_comm_end(nw_served_comm_t *comm);

NW_INLINE void nw_comm_hold(nw_served_comm_t *comm)
{
    nw_add(&comm->holders, 1);
}

NW_INLINE void nw_comm_release(nw_served_comm_t *comm)
{
    if (NW_UNLIKELY(nw_add(&comm->holders, -1) == 0))
        nw_comm_end(comm);
}

/* These go around a call, during which another thread may free the communicator. */
NW_INLINE nw_served_comm_t *nw_comm_enter(MPI_Comm handle)
{
    nw_served_comm_t *const comm = nw_served_comm(handle);
    if (handle != MPI_COMM_WORLD && nw_host.has_threads && comm)
        nw_comm_hold(comm);
    return comm;
}

NW_INLINE void nw_comm_leave(nw_served_comm_t *const *comm)
{
    if (nw_host.has_threads && *comm && (*comm)->context != NW_CONTEXT_OF_WORLD)
        nw_comm_release(*comm);
}

/* Calls the handler of that communicator, or of MPI_COMM_WORLD for MPI_COMM_NULL. Returns `error`.
 */
NW_COLD int nw_raise(MPI_Comm handle, int error);

/* What a call returns for a result of nearwire's. After NW_ERR_ARGUMENT nothing has been done, so
 * the host can have its say. */
NW_COLD int nw_conclude_failure(const nw_served_comm_t *comm, nw_result_t result);

NW_INLINE int nw_conclude(const nw_served_comm_t *comm, nw_result_t result)
{
    return NW_LIKELY(result == NW_OK) ? MPI_SUCCESS : nw_conclude_failure(comm, result);
}

#endif
