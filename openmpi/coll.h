/* The parts of the collectives' plug-in. The signatures of its operations are Open MPI's. */
#ifndef NW_OPENMPI_COLL_H
#define NW_OPENMPI_COLL_H

#include "openmpi/datatype.h"

#include "ompi/communicator/communicator.h"
#include "ompi/mca/coll/base/coll_base_util.h"
#include "ompi/mca/coll/coll.h"

#include <nearwire/nearwire.h>

typedef struct nw_coll_module {
    mca_coll_base_module_t base;
    nw_comm_t *comm;
    bool owns_comm;
    int *cartesian_neighbors; /* from the first call that needs them */
} nw_coll_module_t;

enum {
    NW_COLL_FEW_BLOCKS = 20
};

/* What one buffer's layouts point to. */
typedef struct nw_coll_storage {
    nw_mpi_walker_t walker;
    nw_layout_t *blocks; /* then a walker for each, unless no datatype has gaps */
    int block_count;
    nw_layout_t few_blocks[NW_COLL_FEW_BLOCKS];
} nw_coll_storage_t;

/* An operation that Open MPI applies, for nearwire's packed elements. */
typedef struct nw_coll_op {
    ompi_op_t *op;
    ompi_datatype_t *datatype;
    size_t per_element; /* MPI's elements in one of nearwire's */
    size_t at_once;     /* how many fit in each half of `unpacked` */
    size_t half;
    ptrdiff_t gap;
    char *unpacked; /* for a datatype with gaps */
} nw_coll_op_t;

/* A call of MPI's in nearwire's terms. It must not move once it is filled in. */
typedef struct nw_coll_call {
    nw_collective_t collective;
    nw_coll_module_t *module;
    ompi_communicator_t *comm;
    bool is_blocking;
    bool lacks_memory;
    nw_coll_op_t op;
    nw_coll_storage_t in;
    nw_coll_storage_t out;
} nw_coll_call_t;

/* MPI's layer above takes any collective's request for this first member. */
typedef struct nw_coll_request {
    ompi_coll_base_nbc_request_t base;
    nw_coll_call_t call;
} nw_coll_request_t;

/* The blocks of a buffer, as any of MPI's calls give them. */
typedef struct nw_coll_blocks {
    const void *address;
    int count;         /* of elements in each, */
    const int *counts; /* or else this */
    const int *displacements;
    const MPI_Aint *wide_displacements;
    ompi_datatype_t *datatype;
    ompi_datatype_t *const *datatypes; /* with these, displacements are in bytes */
} nw_coll_blocks_t;

/* coll_describe.c */
void nw_coll_begin(nw_coll_call_t *call, mca_coll_base_module_t *module, ompi_communicator_t *comm);
void nw_coll_set_whole(nw_coll_call_t *call, nw_coll_buffer_t *buffer, const void *address,
                       int count, ompi_datatype_t *datatype);
void nw_coll_set_blocks(nw_coll_call_t *call, nw_coll_buffer_t *buffer, int block_count,
                        const nw_coll_blocks_t *blocks);
void nw_coll_set_neighbors(nw_coll_call_t *call);
/* For a call that outlasts MPI's, in which the program may free its datatypes and operation. */
void nw_coll_hold_objects(nw_coll_call_t *call, bool holds);
void nw_coll_end(nw_coll_call_t *call);

/* coll_op.c */
void nw_coll_set_op(nw_coll_call_t *call, ompi_op_t *op, ompi_datatype_t *datatype, size_t count);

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
