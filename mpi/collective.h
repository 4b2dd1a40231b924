/* MPI's collectives as nearwire's. A front end begins a call, describes it, runs or starts its
 * `collective` if its `result` is NW_OK, and ends it. Arguments that only the root gives are not
 * looked at elsewhere. */
#ifndef NW_MPI_COLLECTIVE_H
#define NW_MPI_COLLECTIVE_H

#include "mpi/datatype.h"

#include <mpi.h>

#include <nearwire/coll.h>

enum {
    NW_MPI_FEW_BLOCKS = 20,
    NW_MPI_SHORT_COUNT = 7, /* the most elements for which nw_allreduce may have a straight path */
};

/* Of int, or in a large-count call, of MPI_Count or MPI_Aint. */
typedef struct nw_mpi_array {
    const void *items;
    bool is_wide;
} nw_mpi_array_t;

/* A buffer as any of MPI's calls gives it: whole, or in blocks. */
typedef struct nw_mpi_blocks {
    const void *address;
    MPI_Count count; /* of elements in each, unless they vary */
    bool varies;
    nw_mpi_array_t counts;
    nw_mpi_array_t displacements; /* without them, each follows the last */
    MPI_Datatype datatype;
    const MPI_Datatype *datatypes; /* with these, displacements are in bytes */
} nw_mpi_blocks_t;

/* These gather the parameters whose names begin with `b`: of a plain call, a v call, a w call, and
 * a reduce-scatter. */
#define NW_ARRAY(items)                      \
    {                                        \
        items, sizeof *(items) > sizeof(int) \
    }
#define NW_EQUAL(b) (&(nw_mpi_blocks_t){.address = (b), .count = b##_count, .datatype = b##_type})
#define NW_VARYING(b, ...) \
    (&(nw_mpi_blocks_t){   \
        .address = (b), .varies = true, .counts = NW_ARRAY(b##_counts), __VA_ARGS__})
#define NW_V(b) NW_VARYING(b, .displacements = NW_ARRAY(b##_displacements), .datatype = b##_type)
#define NW_W(b) NW_VARYING(b, .displacements = NW_ARRAY(b##_displacements), .datatypes = b##_types)
#define NW_COUNTED(b) NW_VARYING(b, .datatype = b##_type)

/* What one buffer's layouts point to. */
typedef struct nw_mpi_storage {
    nw_mpi_walker_t walker;
    nw_layout_t *blocks; /* then a walker for each, unless no datatype has gaps */
    int block_count;
    nw_layout_t few_blocks[NW_MPI_FEW_BLOCKS];
} nw_mpi_storage_t;

/* An operation that the host applies, for nearwire's packed elements. */
typedef struct nw_mpi_op {
    MPI_Op handle;
    MPI_Datatype datatype;
    const nw_mpi_type_t *type;
    bool is_predefined;
    bool commutes;
    size_t per_element; /* MPI's elements in one of nearwire's */
    size_t at_once;     /* how many fit in each half of `unpacked` */
    size_t half;
    ptrdiff_t gap;
    char *unpacked; /* for a datatype with gaps */
} nw_mpi_op_t;

/* It must not move once it is described. */
typedef struct nw_mpi_call {
    nw_collective_t collective;
    void *comm; /* the front end's */
    int rank;
    int size;
    nw_result_t result; /* NW_ERR_ARGUMENT or NW_ERR_NO_MEMORY if it could not be described */
    bool is_aliased;    /* it names one buffer twice, where it should say MPI_IN_PLACE */
    bool is_idle;       /* a v or w call in which this rank has no bytes to move */
    nw_mpi_op_t op;
    nw_mpi_storage_t in;
    nw_mpi_storage_t out;
} nw_mpi_call_t;

/* Whether a blocking call need not be run. */
static inline bool nw_mpi_is_over(const nw_mpi_call_t *call)
{
    return call->is_idle && !(call->collective.flags & NW_COLL_SENDS_EMPTY);
}

/* buffers.c */
void nw_mpi_call_begin(nw_mpi_call_t *call, void *comm, int rank, int size);
void nw_mpi_set_whole(nw_mpi_call_t *call, nw_coll_buffer_t *buffer, const nw_mpi_blocks_t *whole);
void nw_mpi_set_blocks(nw_mpi_call_t *call, nw_coll_buffer_t *buffer, int block_count,
                       const nw_mpi_blocks_t *blocks);
MPI_Count nw_mpi_block_count(const nw_mpi_blocks_t *blocks, int index);
/* Whether that many blocks hold no element. */
bool nw_mpi_are_empty(const nw_mpi_blocks_t *blocks, int block_count);
/* For a call that outlasts MPI's, in which the program may free its datatypes. */
void nw_mpi_call_hold_types(const nw_mpi_call_t *call, bool holds);
void nw_mpi_call_end(nw_mpi_call_t *call);

/* operation.c */
void nw_mpi_set_op(nw_mpi_call_t *call, MPI_Op handle, MPI_Datatype datatype, size_t count);

/* How many of a kernel's elements an MPI element of that size has. */
static inline size_t nw_mpi_parts(size_t size, nw_type_t type)
{
    return type == NW_DOUBLE ? size / sizeof(double) : type == NW_FLOAT ? size / sizeof(float) : 1;
}

/* collective.c. Of a gatherv or a scatterv: `own` is this rank's block, and `all` are the root's.
 */
bool nw_mpi_is_idle_with_root(int rank, int size, const nw_mpi_blocks_t *own,
                              const nw_mpi_blocks_t *all, int root);
void nw_mpi_describe_bcast(nw_mpi_call_t *call, const nw_mpi_blocks_t *data, int root);
void nw_mpi_describe_gather(nw_mpi_call_t *call, const nw_mpi_blocks_t *in,
                            const nw_mpi_blocks_t *out, int root);
void nw_mpi_describe_scatter(nw_mpi_call_t *call, const nw_mpi_blocks_t *in,
                             const nw_mpi_blocks_t *out, int root);
void nw_mpi_describe_allgather(nw_mpi_call_t *call, const nw_mpi_blocks_t *in,
                               const nw_mpi_blocks_t *out);
void nw_mpi_describe_alltoall(nw_mpi_call_t *call, const nw_mpi_blocks_t *in,
                              const nw_mpi_blocks_t *out);
void nw_mpi_describe_reduction(nw_mpi_call_t *call, nw_coll_kind_t kind, const nw_mpi_blocks_t *in,
                               const void *out, MPI_Op op, int root);
void nw_mpi_describe_reduce_scatter(nw_mpi_call_t *call, const nw_mpi_blocks_t *in, const void *out,
                                    MPI_Op op);
void nw_mpi_describe_neighbor_allgather(nw_mpi_call_t *call, const nw_mpi_blocks_t *in,
                                        const nw_mpi_blocks_t *out);
void nw_mpi_describe_neighbor_alltoall(nw_mpi_call_t *call, const nw_mpi_blocks_t *in,
                                       const nw_mpi_blocks_t *out);

#endif
