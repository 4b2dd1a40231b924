/* MPI's collectives. mpi/collective.h describes each; these run the description. */
#ifndef NW_PRELOAD_COLL_H
#define NW_PRELOAD_COLL_H

#include "mpi/collective.h"
#include "preload/request.h"

typedef enum nw_form {
    NW_FORM_NONBLOCKING,
    NW_FORM_PERSISTENT,
} nw_form_t;

int nw_serve_barrier(const nw_served_comm_t *comm);

/* Gives NW_PASS for any allreduce that is not short and plain. */
int nw_serve_short_allreduce(const nw_served_comm_t *comm, const void *in, void *out,
                             MPI_Count count, MPI_Datatype datatype, MPI_Op op);

/* These give NW_PASS unless the call is empty, and plainly without mistake. */
int nw_serve_empty_bcast(const nw_served_comm_t *comm, const nw_mpi_blocks_t *data, int root);
int nw_serve_empty_reduce(const nw_served_comm_t *comm, const nw_mpi_blocks_t *in, const void *out,
                          MPI_Op op, int root);
int nw_serve_empty_exchange(const nw_served_comm_t *comm, const nw_mpi_blocks_t *in,
                            const nw_mpi_blocks_t *out);

/* The same, and also for a rank that is alone. */
int nw_serve_idle_bcast(const nw_served_comm_t *comm, const nw_mpi_blocks_t *data, int root);

int nw_run_collective(nw_mpi_call_t *call);

/* A request whose state is a call to be described. NULL stands for NW_ERR_NO_MEMORY. */
nw_served_request_t *nw_collective_request(nw_served_comm_t *comm);
int nw_launch_collective(nw_served_request_t *request, nw_form_t form, MPI_Request *handle);

/* These declare `result`. The description fills in `call`. */
// NOLINTBEGIN(bugprone-macro-parentheses): a name and a statement
#define NW_RUN_COLLECTIVE(result, comm, description)       \
    nw_mpi_call_t on_stack;                                \
    nw_mpi_call_t *const call = &on_stack;                 \
    nw_mpi_call_begin(call, comm, comm->rank, comm->size); \
    description;                                           \
    const int result = nw_run_collective(call)

#define NW_REQUEST_COLLECTIVE(result, comm, form, handle, description) \
    nw_served_request_t *const own = nw_collective_request(comm);      \
    if (!own)                                                          \
        return nw_conclude(comm, NW_ERR_NO_MEMORY);                    \
    nw_mpi_call_t *const call = own->state;                            \
    description;                                                       \
    const int result = nw_launch_collective(own, form, handle)
// NOLINTEND(bugprone-macro-parentheses)

#endif
