/* The parts of the collectives' plug-in. The signatures of its operations are Open MPI's. */
#ifndef NW_OPENMPI_COLL_H
#define NW_OPENMPI_COLL_H

#include "openmpi/datatype.h"

#include "mpi/collective.h"

#include "ompi/communicator/communicator.h"
#include "ompi/mca/coll/base/coll_base_util.h"
#include "ompi/mca/coll/coll.h"

#include <nearwire/nearwire.h>

typedef struct nw_coll_module {
    mca_coll_base_module_t base;
    ompi_communicator_t *hosts;
    nw_comm_t *comm;
    bool owns_comm;
    int *cartesian_neighbors; /* from the first call that needs them */
} nw_coll_module_t;

/* MPI's layer above takes any collective's request for this first member. */
typedef struct nw_coll_request {
    ompi_coll_base_nbc_request_t base;
    nw_mpi_call_t call;
} nw_coll_request_t;

static inline void nw_coll_begin(nw_mpi_call_t *call, mca_coll_base_module_t *module,
                                 ompi_communicator_t *comm)
{
    nw_mpi_call_begin(call, module, ompi_comm_rank(comm), ompi_comm_size(comm));
}

static inline nw_comm_t *nw_coll_comm(const nw_mpi_call_t *call)
{
    return ((const nw_coll_module_t *)call->comm)->comm;
}

/* coll_objects.c: for a call that outlasts MPI's, in which the program may free its datatypes and
 * its operation. */
void nw_coll_hold_objects(const nw_mpi_call_t *call, bool holds);

/* coll_request.c */
int nw_coll_requests_open(bool makes_progress);
void nw_coll_requests_close(void);
nw_coll_request_t *nw_coll_request_new(mca_coll_base_module_t *module, ompi_communicator_t *comm);
/* These hand out a new request whose call has been filled in. */
int nw_coll_request_start(nw_coll_request_t *request, ompi_request_t **handle);
int nw_coll_request_prepare(nw_coll_request_t *request, ompi_request_t **handle);

/* coll_calls.c */
void nw_coll_add_calls(mca_coll_base_module_t *module);

#endif
