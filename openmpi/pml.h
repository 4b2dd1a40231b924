/* The parts of the point-to-point plug-in. The signatures of its operations are Open MPI's. */
#ifndef NW_OPENMPI_PML_H
#define NW_OPENMPI_PML_H

#include "mpi/result.h"
#include "openmpi/comm.h"
#include "openmpi/datatype.h"

#include "ompi/mca/pml/pml.h"
#include "ompi/message/message.h"

#include <nearwire/nearwire.h>

#include <assert.h>

// NOLINTNEXTLINE(misc-redundant-expression): that the two sides are the same is the point
static_assert(NW_ANY_SOURCE == MPI_ANY_SOURCE && NW_ANY_TAG == MPI_ANY_TAG,
              "wildcards pass through unchanged");

/* The arguments of a send or a receive, which a persistent request keeps. */
typedef struct nw_pml_call {
    nw_ompi_buffer_t buffer;
    int peer;
    int tag;
    mca_pml_base_send_mode_t mode;
} nw_pml_call_t;

typedef struct nw_pml_request nw_pml_request_t;

/* Starts the call, and leaves its nearwire request in `inner`. */
typedef int nw_pml_start_fn(nw_pml_request_t *request);

struct nw_pml_request {
    ompi_request_t base;
    nw_mpi_counter_t holders;         /* the program, and the notification while one is due */
    nw_pml_request_t **pointer_to_it; /* in the list of the unwatched; NULL if it is not there */
    nw_pml_request_t *next_unwatched;
    nw_request_t *inner;
    nw_pml_call_t call;
    nw_pml_start_fn *start;
    nw_mpi_walker_t walker;
};

static inline void nw_pml_set_status(ompi_status_public_t *status, const nw_status_t *outcome)
{
    if (status == MPI_STATUS_IGNORE)
        return;
    status->MPI_SOURCE = outcome->source;
    status->MPI_TAG = outcome->tag;
    status->_ucount = outcome->size;
    status->_cancelled = outcome->result == NW_ERR_CANCELLED;
}

/* pml_request.c */
extern nw_mpi_counter_t nw_pml_completions;
extern nw_mpi_counter_t nw_pml_failures;
int nw_pml_requests_open(void);
void nw_pml_requests_close(void);
nw_pml_request_t *nw_pml_request_new(ompi_communicator_t *comm, const void *data, size_t count,
                                     ompi_datatype_t *datatype);
/* Hands out a new request whose call has been tried with this result. */
int nw_pml_request_launch(nw_pml_request_t *request, int result, ompi_request_t **handle);
int nw_pml_request_persistent(ompi_communicator_t *comm, const nw_pml_call_t *call,
                              nw_pml_start_fn *start, ompi_request_t **handle);
int nw_pml_start(size_t count, ompi_request_t **requests);
/* Has every request complete by itself from now on. */
void nw_pml_watch_requests(void);
/* Waits for an unwatched request. Unless that has failed, it is ended as by MPI_Wait. */
bool nw_pml_request_collect(ompi_request_t **handle, ompi_status_public_t *status);

/* pml_send.c */
int nw_pml_send(const void *data, size_t count, ompi_datatype_t *datatype, int dest, int tag,
                mca_pml_base_send_mode_t mode, ompi_communicator_t *comm);
int nw_pml_isend(const void *data, size_t count, ompi_datatype_t *datatype, int dest, int tag,
                 mca_pml_base_send_mode_t mode, ompi_communicator_t *comm, ompi_request_t **handle);
int nw_pml_isend_init(const void *data, size_t count, ompi_datatype_t *datatype, int dest, int tag,
                      mca_pml_base_send_mode_t mode, ompi_communicator_t *comm,
                      ompi_request_t **handle);

/* pml_receive.c */
int nw_pml_recv(void *data, size_t count, ompi_datatype_t *datatype, int source, int tag,
                ompi_communicator_t *comm, ompi_status_public_t *status);
int nw_pml_irecv(void *data, size_t count, ompi_datatype_t *datatype, int source, int tag,
                 ompi_communicator_t *comm, ompi_request_t **handle);
int nw_pml_irecv_init(void *data, size_t count, ompi_datatype_t *datatype, int source, int tag,
                      ompi_communicator_t *comm, ompi_request_t **handle);
int nw_pml_probe(int source, int tag, ompi_communicator_t *comm, ompi_status_public_t *status);
int nw_pml_iprobe(int source, int tag, ompi_communicator_t *comm, int *found,
                  ompi_status_public_t *status);
int nw_pml_mprobe(int source, int tag, ompi_communicator_t *comm, ompi_message_t **message,
                  ompi_status_public_t *status);
int nw_pml_improbe(int source, int tag, ompi_communicator_t *comm, int *found,
                   ompi_message_t **message, ompi_status_public_t *status);
int nw_pml_mrecv(void *data, size_t count, ompi_datatype_t *datatype, ompi_message_t **message,
                 ompi_status_public_t *status);
int nw_pml_imrecv(void *data, size_t count, ompi_datatype_t *datatype, ompi_message_t **message,
                  ompi_request_t **handle);

/* pml_wait.c */
void nw_pml_take_over_waiting(void);
void nw_pml_give_back_waiting(void);

#endif
