/* Operations that all ranks of a communicator call, in the same order and with the same root, size,
 * type and operation.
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
#include <nearwire/reduce.h>

#include <stddef.h>

/* Returns once every rank has called it. */
NW_API nw_result_t nw_barrier(nw_comm_t *comm);

/* Copies the root's `size` bytes to every other rank's `data`, which may have room for more. The
 * root waits only as a send does. A rank with too little room gets NW_ERR_TRUNCATED, and so do
 * those that were to get the data through it; the communicator stays fit for use. */
NW_API nw_result_t nw_bcast(nw_comm_t *comm, int root, void *data, size_t size);

/* The same for any layout. A custom one needs both functions. */
NW_API nw_result_t nw_bcast_layout(nw_comm_t *comm, int root, const nw_layout_t *layout);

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

#endif
