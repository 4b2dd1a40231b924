#include "bench/mpi/grid/collective_calls.h"

#define CALL(name, blocking, nonblocking, ...)                                      \
    static int name(const arguments_t *a, MPI_Request *request)                     \
    {                                                                               \
        return request ? nonblocking(__VA_ARGS__, request) : blocking(__VA_ARGS__); \
    }
#define OUT a->out, a->sent.count, a->sent.type
#define IN a->in, a->received.count, a->received.type
#define V(buffer) a->buffer, a->counts, a->starts, MPI_DOUBLE
#define W(buffer, starts) a->buffer, a->counts, a->starts, a->types
#define ROOT_OR(at_root, elsewhere) (a->out ? a->at_root : a->elsewhere)
#define SUM(count) a->out, a->in, a->count, a->sent.type, a->op

CALL(barrier, MPI_Barrier, MPI_Ibarrier, a->comm)
CALL(bcast, MPI_Bcast, MPI_Ibcast, ROOT_OR(out, in), ROOT_OR(sent, received).count,
     ROOT_OR(sent, received).type, ROOT, a->comm)
CALL(gather, MPI_Gather, MPI_Igather, OUT, IN, ROOT, a->comm)
CALL(gatherv, MPI_Gatherv, MPI_Igatherv, OUT, V(in), ROOT, a->comm)
CALL(scatter, MPI_Scatter, MPI_Iscatter, OUT, IN, ROOT, a->comm)
CALL(scatterv, MPI_Scatterv, MPI_Iscatterv, V(out), IN, ROOT, a->comm)
CALL(allgather, MPI_Allgather, MPI_Iallgather, OUT, IN, a->comm)
CALL(allgatherv, MPI_Allgatherv, MPI_Iallgatherv, OUT, V(in), a->comm)
CALL(alltoall, MPI_Alltoall, MPI_Ialltoall, OUT, IN, a->comm)
CALL(alltoallv, MPI_Alltoallv, MPI_Ialltoallv, V(out), V(in), a->comm)
CALL(alltoallw, MPI_Alltoallw, MPI_Ialltoallw, W(out, byte_starts), W(in, byte_starts), a->comm)
CALL(reduce, MPI_Reduce, MPI_Ireduce, SUM(sent.count), ROOT, a->comm)
CALL(allreduce, MPI_Allreduce, MPI_Iallreduce, SUM(sent.count), a->comm)
CALL(reduce_scatter, MPI_Reduce_scatter, MPI_Ireduce_scatter, SUM(counts), a->comm)
CALL(reduce_scatter_block, MPI_Reduce_scatter_block, MPI_Ireduce_scatter_block, SUM(sent.count),
     a->comm)
CALL(scan, MPI_Scan, MPI_Iscan, SUM(sent.count), a->comm)
CALL(exscan, MPI_Exscan, MPI_Iexscan, SUM(sent.count), a->comm)
CALL(neighbor_allgather, MPI_Neighbor_allgather, MPI_Ineighbor_allgather, OUT, IN, a->comm)
CALL(neighbor_allgatherv, MPI_Neighbor_allgatherv, MPI_Ineighbor_allgatherv, OUT, V(in), a->comm)
CALL(neighbor_alltoall, MPI_Neighbor_alltoall, MPI_Ineighbor_alltoall, OUT, IN, a->comm)
CALL(neighbor_alltoallv, MPI_Neighbor_alltoallv, MPI_Ineighbor_alltoallv, V(out), V(in), a->comm)
CALL(neighbor_alltoallw, MPI_Neighbor_alltoallw, MPI_Ineighbor_alltoallw, W(out, wide_starts),
     W(in, wide_starts), a->comm)

/* What neighbor_alltoall does, by point-to-point messages. */
static int halo(const arguments_t *a, MPI_Request *request)
{
    (void)request;
    MPI_Request requests[2 * NEIGHBOURS];
    MPI_Status statuses[2 * NEIGHBOURS];
    for (int i = 0; i < NEIGHBOURS; i++)
        MPI_Irecv(a->in + a->starts[i], a->counts[i], MPI_DOUBLE, a->neighbours[i], i ^ 1, a->comm,
                  &requests[i]);
    for (int i = 0; i < NEIGHBOURS; i++)
        MPI_Isend(a->out + a->starts[i], a->counts[i], MPI_DOUBLE, a->neighbours[i], i, a->comm,
                  &requests[NEIGHBOURS + i]);
    return MPI_Waitall(2 * NEIGHBOURS, requests, statuses);
}

#define NAMED(call) #call, call
const call_t collective_calls[] = {
    {NAMED(barrier), NOTHING, NOTHING, FROM_ROOT, 0},
    {NAMED(bcast), ONE_AT_ROOT, ONE_OFF_ROOT, FROM_ROOT, EVERY_SIZE | EVERY_SHAPE},
    {NAMED(gather), ONE, EACH_AT_ROOT, FROM_EACH, 0},
    {NAMED(gatherv), ONE, EACH_AT_ROOT, FROM_EACH, 0},
    {NAMED(scatter), EACH_AT_ROOT, ONE, FROM_ROOT, 0},
    {NAMED(scatterv), EACH_AT_ROOT, ONE, FROM_ROOT, 0},
    {NAMED(allgather), ONE, EACH, FROM_EACH, EVERY_SIZE},
    {NAMED(allgatherv), ONE, EACH, FROM_EACH, EVERY_SIZE},
    {NAMED(alltoall), EACH, EACH, FROM_EACH, EVERY_SIZE | EVERY_SHAPE},
    {NAMED(alltoallv), EACH, EACH, FROM_EACH, EVERY_SIZE},
    {NAMED(alltoallw), EACH, EACH, FROM_EACH, 0},
    {NAMED(reduce), ONE, ONE_AT_ROOT, SUM_OF_ALL, EVERY_SIZE | EVERY_OP},
    {NAMED(allreduce), ONE, ONE, SUM_OF_ALL, EVERY_SIZE | EVERY_OP},
    {NAMED(reduce_scatter), EACH, ONE, SUM_OF_ALL, 0},
    {NAMED(reduce_scatter_block), EACH, ONE, SUM_OF_ALL, 0},
    {NAMED(scan), ONE, ONE, SUM_UP_TO_SELF, 0},
    {NAMED(exscan), ONE, ONE, SUM_BELOW_SELF, 0},
    {NAMED(neighbor_allgather), ONE, EACH_NEIGHBOUR, FROM_NEIGHBOUR, 0},
    {NAMED(neighbor_allgatherv), ONE, EACH_NEIGHBOUR, FROM_NEIGHBOUR, 0},
    {NAMED(neighbor_alltoall), EACH_NEIGHBOUR, EACH_NEIGHBOUR, FROM_NEIGHBOUR, 0},
    {NAMED(neighbor_alltoallv), EACH_NEIGHBOUR, EACH_NEIGHBOUR, FROM_NEIGHBOUR, 0},
    {NAMED(neighbor_alltoallw), EACH_NEIGHBOUR, EACH_NEIGHBOUR, FROM_NEIGHBOUR, 0},
    {NAMED(halo), EACH_NEIGHBOUR, EACH_NEIGHBOUR, FROM_NEIGHBOUR, NO_REQUEST},
    {0},
};
