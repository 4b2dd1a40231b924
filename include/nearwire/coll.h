/* Operations that all ranks of a communicator call, in the same order and with the same root, size,
 * type and operation. The commonest have a function each, and an nw_collective_t describes any.
 *
 * A call returns once this rank's buffers are final. Only the barrier promises that the others have
 * arrived, but any call may wait for them; messages keep moving meanwhile. Threads may be in
 * collectives on different communicators at once, but not on the same one. The communicator must
 * hold this process at its own rank, so one that joins two groups does not qualify. Buffers must
 * not overlap, except where a call says so, and may be NULL if the size is 0.
 *
 * After NW_ERR_ARGUMENT, or NW_ERR_STATE before nw_init, this rank has not taken part. Any other
 * failure can leave anything in the output, and the communicator is of no more use for collectives,
 * nor is its context. NW_ERR_PEER_GONE means that a member has died, finalized without making the
 * call, or failed in it; ranks that needed nothing from that member may succeed. NW_ERR_TRUNCATED
 * means that the ranks' sizes differ, which is not always noticed. NW_ERR_NO_MEMORY and
 * NW_ERR_UNREACHABLE are as for messages. */
#ifndef NEARWIRE_COLL_H
#define NEARWIRE_COLL_H

#include <nearwire/job.h>
#include <nearwire/layout.h>
#include <nearwire/p2p.h>
#include <nearwire/reduce.h>

#include <stddef.h>

/* Returns once every rank has called it. */
NW_API nw_result_t nw_barrier(nw_comm_t *comm);

/* Copies the root's `size` bytes to every other rank's `data`, as with NW_COLL_LENIENT. The root
 * waits only as a send does. */
NW_API nw_result_t nw_bcast(nw_comm_t *comm, int root, void *data, size_t size);

/* Combine the ranks' arrays of `count` elements, element by element. `in` may equal `out`.
 * nw_reduce uses `out` only at the root.
 *
 * The order of the operands depends only on the number of ranks, on their nodes and the CPUs that
 * they are bound to, and on the size of the arrays. So floating-point results have the same bits on
 * every rank, from either call, and in every run. */
NW_API nw_result_t nw_reduce(nw_comm_t *comm, int root, const void *in, void *out, size_t count,
                             nw_type_t type, nw_op_t op);
NW_API nw_result_t nw_allreduce(nw_comm_t *comm, const void *in, void *out, size_t count,
                                nw_type_t type, nw_op_t op);

/* `out` has a block of `size` bytes for each rank, and block i receives rank i's `in`. `in` may be
 * this rank's own block of `out`. */
NW_API nw_result_t nw_allgather(nw_comm_t *comm, const void *in, void *out, size_t size);

/* Both buffers have a block of `size` bytes for each rank. Block j of rank i's `in` goes to block i
 * of rank j's `out`. `in` may equal `out`. */
NW_API nw_result_t nw_alltoall(nw_comm_t *comm, const void *in, void *out, size_t size);

/* The calls mean what MPI's do. "Blocks" are one for each rank, or for each neighbour. */
typedef enum nw_coll_kind {
    NW_COLL_BARRIER,
    NW_COLL_BCAST,              /* `out` on every rank, the root too; it is always lenient */
    NW_COLL_GATHER,             /* `in`, to the blocks of the root's `out` */
    NW_COLL_SCATTER,            /* the blocks of the root's `in`, to `out` */
    NW_COLL_ALLGATHER,          /* `in`, to the blocks of `out` */
    NW_COLL_ALLTOALL,           /* the blocks of `in`, to those of `out` */
    NW_COLL_REDUCE,             /* `in`, to the root's `out` */
    NW_COLL_ALLREDUCE,          /* `in`, to `out` */
    NW_COLL_REDUCE_SCATTER,     /* the blocks of `in`, to `out` */
    NW_COLL_SCAN,               /* `in`, to `out` */
    NW_COLL_EXSCAN,             /* the same; rank 0's `out` is left alone */
    NW_COLL_NEIGHBOR_ALLGATHER, /* `in`, to the blocks of `out` */
    NW_COLL_NEIGHBOR_ALLTOALL,  /* the blocks of `in`, to those of `out` */
} nw_coll_kind_t;

/* Blocks may differ in size, as in MPI's v and w calls. Every rank must say so. */
#define NW_COLL_VARYING 1u
/* This rank's input lies in `out`, and `in` is not used. But a scatter's root keeps its block in
 * `in`, and has no `out`; and a reduce-scatter has both, with `out` at the start of `in`. */
#define NW_COLL_IN_PLACE 2u
/* A rank may send less than there is room for. Where it sends more, only the rank that lacks room
 * gets NW_ERR_TRUNCATED, and the communicator stays fit for use. */
#define NW_COLL_LENIENT 4u
/* A varying alltoall sends its empty blocks too, so that a lenient rank may expect more. */
#define NW_COLL_SENDS_EMPTY 8u
/* Neighbours come in pairs, below and above in one dimension. What is sent downward arrives from
 * above, even where the two are one rank. */
#define NW_COLL_CARTESIAN 16u
/* In a broadcast, a rank that gets less than its size also gets NW_ERR_TRUNCATED. */
#define NW_COLL_EXACT 32u

/* A custom layout needs both of its functions. */
typedef struct nw_coll_buffer {
    nw_layout_t layout;        /* where the call has blocks, equal ones back to back */
    const nw_layout_t *blocks; /* or else one layout for each */
} nw_coll_buffer_t;

/* right[i] = left[i] op right[i], for `count` packed elements. It runs on a thread of the program,
 * within some call of nearwire, and must not wait. */
typedef void nw_op_fn(void *context, const void *left, void *right, size_t count);

/* `type` and `op`, or else an associative function of the program's own. */
typedef struct nw_reduction {
    nw_type_t type;
    nw_op_t op;
    nw_op_fn *function;
    void *context;
    size_t element_size;
    bool keeps_order; /* it does not commute, so operands stay in the order of their ranks */
} nw_reduction_t;

/* A negative rank is no neighbour: its block is left alone. */
typedef struct nw_neighbors {
    const int *ranks;
    int count;
} nw_neighbors_t;

/* Start from zero, and set what the kind of call uses. */
typedef struct nw_collective {
    nw_coll_kind_t kind;
    unsigned flags;
    int root;
    int series; /* see nw_collective_prepare */
    nw_coll_buffer_t in;
    nw_coll_buffer_t out;
    nw_reduction_t reduction;
    nw_neighbors_t sources;
    nw_neighbors_t destinations;
} nw_collective_t;

/* Blocking. On one node, ranks that have heard from all others in a call can also find every
 * message that was sent to them before it. */
NW_API nw_result_t nw_collective_run(nw_comm_t *comm, const nw_collective_t *call);

/* Nonblocking: it matches only another rank's nw_collective_start. Any number may be under way. It
 * copies `call`, but what that points to must stay valid until the request completes. One that
 * completes at once sets *request to NULL. Freeing the communicator, or finalizing, ends it with
 * NW_ERR_CANCELLED, and fails it on the ranks that still need this one. */
NW_API nw_result_t nw_collective_start(nw_comm_t *comm, const nw_collective_t *call,
                                       nw_request_t **request);

/* Makes `call` persistent, by giving it a `series`. All ranks prepare their calls in one order, and
 * may then start them in any, each again once it has completed. There is nothing to free. */
NW_API nw_result_t nw_collective_prepare(nw_comm_t *comm, nw_collective_t *call);

#endif
