/* Our requests, and messages that a probe has taken. Their handles are values that no host uses.
 * But Open MPI's Fortran bindings read some through the pointer, the persistent ones among them.
 * Those get a stand-in: the handle of an inactive request of the host's. */
#ifndef NW_PRELOAD_REQUEST_H
#define NW_PRELOAD_REQUEST_H

#include "mpi/datatype.h"
#include "mpi/result.h"
#include "preload/comm.h"

typedef struct nw_served_request nw_served_request_t;

/* For a request that is more than one operation. Any of these may be NULL. */
typedef struct nw_request_ops {
    nw_result_t (*start)(nw_served_request_t *request); /* a persistent one */
    bool (*poll)(nw_served_request_t *request); /* once `inner` is over: whether all the rest is */
    void (*end)(nw_served_request_t *request);  /* frees `state`, and calls nothing in the host */
    bool refuses_cancel;
} nw_request_ops_t;

struct nw_served_request {
    nw_request_t *inner; /* NULL once `outcome` is known */
    const nw_request_ops_t *ops;
    void *state;
    nw_served_comm_t *comm;
    const nw_mpi_type_t *held_type;
    nw_status_t outcome;
    bool is_active;
    bool is_persistent;
    int number;
    nw_served_request_t *next_free;

    /* A message's arguments. Only a persistent request needs all. */
    nw_layout_t layout;
    nw_mpi_walker_t walker;
    int peer;
    int tag;
};

enum {
    /* A peer or an outcome's source that is MPI_PROC_NULL. */
    NW_NO_RANK = -2,

    /* Handles count up from MPICH's MPI_REQUEST_NULL, as do their numbers in Fortran. */
    NW_REQUEST_NUMBERS = 1 << 26,
    NW_NUMBER_OF_NULL = 0x2c000000,
    NW_NUMBER_OF_DONE,    /* shared by all sends that were complete at once */
    NW_NUMBER_OF_NO_RANK, /* and by all receives from MPI_PROC_NULL */
    NW_REQUESTS_IN_A_CHUNK = 1 << 10,
};

static const nw_status_t nw_empty_outcome = {.source = NW_ANY_SOURCE, .tag = NW_ANY_TAG};
static const nw_status_t nw_outcome_of_no_rank = {.source = NW_NO_RANK, .tag = NW_ANY_TAG};

/* A pointer with these bits is no address. */
#define NW_HANDLE_MARK NW_BY_ABI(0, UINT64_C(0x4e57) << 48, UINT64_C(0x4e57) << 48)

#pragma GCC visibility push(hidden)
extern nw_served_request_t *nw_request_chunks[NW_REQUEST_NUMBERS / NW_REQUESTS_IN_A_CHUNK];
extern nw_handle_map_t nw_stand_ins;
#pragma GCC visibility pop

NW_INLINE bool nw_is_own_number(int number)
{
    return number > NW_NUMBER_OF_NULL && number < NW_NUMBER_OF_NULL + NW_REQUEST_NUMBERS;
}

NW_INLINE int nw_number_of(nw_handle_t handle)
{
    return (int)handle;
}

NW_INLINE nw_handle_t nw_handle_of(int number)
{
    return NW_HANDLE_MARK | (nw_handle_t)number;
}

NW_INLINE bool nw_is_own(nw_handle_t handle)
{
    return nw_is_own_number(nw_number_of(handle)) && nw_handle_of(nw_number_of(handle)) == handle;
}

NW_INLINE nw_served_request_t *nw_own_request(nw_handle_t handle)
{
    const unsigned index = (unsigned)(nw_number_of(handle) - NW_NUMBER_OF_NULL);
    return &nw_request_chunks[index / NW_REQUESTS_IN_A_CHUNK][index % NW_REQUESTS_IN_A_CHUNK];
}

/* NULL for the host's, and for MPI_REQUEST_NULL. */
NW_INLINE nw_served_request_t *nw_served_request(MPI_Request handle)
{
    if (NW_LIKELY(nw_is_own(handle)))
        return nw_own_request(handle);
    return handle == MPI_REQUEST_NULL ? NULL : nw_handle_find(&nw_stand_ins, handle);
}

nw_result_t nw_requests_open(void);

/* An active request that is complete, with an empty outcome. NULL stands for NW_ERR_NO_MEMORY. */
nw_served_request_t *nw_request_new(nw_served_comm_t *comm);

/* The same, with a `state` of that size which is not initialised. */
nw_served_request_t *nw_request_new_with(nw_served_comm_t *comm, const nw_request_ops_t *ops,
                                         size_t size);

/* Sets `layout`, and keeps a type with gaps. */
void nw_request_set_buffer(nw_served_request_t *request, const nw_mpi_buffer_t *buffer);

/* The error of a complete request that has a type with gaps, and has not failed otherwise. */
int nw_request_check_elements(const nw_served_request_t *request);

/* For a request on the stack, which is not recycled. */
void nw_request_drop_buffer(const nw_served_request_t *request);

/* These hand a new request to the program, or recycle it if `result` is a failure. */
int nw_request_launch(nw_served_request_t *request, nw_result_t result, MPI_Request *handle);
int nw_request_launch_with_stand_in(nw_served_request_t *request, nw_result_t result,
                                    MPI_Request *handle);
int nw_request_persist(nw_served_request_t *request, nw_result_t result, MPI_Request *handle);

void nw_request_recycle(nw_served_request_t *request);

/* Before the program loses a handle of ours. */
NW_INLINE void nw_request_drop_stand_in(MPI_Request *handle)
{
    if (NW_LIKELY(nw_is_own(*handle)))
        return;
    nw_handle_remove(&nw_stand_ins, *handle);
    nw_pmpi.Request_free(handle);
}

/* Recycles it once its operation is over. */
void nw_request_abandon(nw_served_request_t *request);

/* Whether it is complete. It makes no progress. */
NW_INLINE bool nw_request_poll(nw_served_request_t *request)
{
    if (request->inner) {
        if (!nw_request_is_done(request->inner))
            return false;
        nw_wait(&request->inner, &request->outcome);
    }
    return NW_LIKELY(!request->ops) || !request->ops->poll || !request->is_active ||
           request->ops->poll(request);
}

int nw_serve_start(int count, MPI_Request *handles);
int nw_serve_cancel(const MPI_Request *handle);
int nw_serve_request_free(MPI_Request *handle);

#endif
