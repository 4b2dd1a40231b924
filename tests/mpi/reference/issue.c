#include "tests/mpi/reference/issue.h"

#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
#define INIT(name) MPI_##name##_init
#else
#include <mpi-ext.h>
#define INIT(name) MPIX_##name##_init
#endif

/* The arguments end with the communicator. */
#define ISSUE(name, nonblocking_name, ...)                                                    \
    (trial->plan.form == BLOCKING      ? MPI_##name(__VA_ARGS__)                              \
     : trial->plan.form == NONBLOCKING ? MPI_##nonblocking_name(__VA_ARGS__, &trial->request) \
                                       : INIT(name)(__VA_ARGS__, MPI_INFO_NULL, &trial->request))

/* A buffer's arguments in the plain, v and w calls. */
#define PLAIN(side) (side).address, (side).counts[0], (side).types[0]
#define V(side) (side).address, (side).counts, (side).displacements, (side).types[0]
#define W(side) (side).address, (side).counts, (side).displacements, (side).types
#define WIDE(side) (side).address, (side).counts, (side).wide_displacements, (side).types

static int issue_move(trial_t *trial, buffer_t in, buffer_t out, MPI_Comm on)
{
    const int root = trial->plan.root;
    switch (trial->plan.call) {
    case BARRIER:
        return ISSUE(Barrier, Ibarrier, on);
    case BCAST:
        return ISSUE(Bcast, Ibcast, PLAIN(in.memory ? in : out), root, on);
    case GATHER:
        return ISSUE(Gather, Igather, PLAIN(in), PLAIN(out), root, on);
    case GATHERV:
        return ISSUE(Gatherv, Igatherv, PLAIN(in), V(out), root, on);
    case SCATTER:
        return ISSUE(Scatter, Iscatter, PLAIN(in), PLAIN(out), root, on);
    case SCATTERV:
        return ISSUE(Scatterv, Iscatterv, V(in), PLAIN(out), root, on);
    case ALLGATHER:
        return ISSUE(Allgather, Iallgather, PLAIN(in), PLAIN(out), on);
    case ALLGATHERV:
        return ISSUE(Allgatherv, Iallgatherv, PLAIN(in), V(out), on);
    case ALLTOALL:
        return ISSUE(Alltoall, Ialltoall, PLAIN(in), PLAIN(out), on);
    case ALLTOALLV:
        return ISSUE(Alltoallv, Ialltoallv, V(in), V(out), on);
    default:
        return ISSUE(Alltoallw, Ialltoallw, W(in), W(out), on);
    }
}

static int issue_to_neighbours(trial_t *trial, buffer_t in, buffer_t out, MPI_Comm on)
{
    switch (trial->plan.call) {
    case NEIGHBOR_ALLGATHER:
        return ISSUE(Neighbor_allgather, Ineighbor_allgather, PLAIN(in), PLAIN(out), on);
    case NEIGHBOR_ALLGATHERV:
        return ISSUE(Neighbor_allgatherv, Ineighbor_allgatherv, PLAIN(in), V(out), on);
    case NEIGHBOR_ALLTOALL:
        return ISSUE(Neighbor_alltoall, Ineighbor_alltoall, PLAIN(in), PLAIN(out), on);
    case NEIGHBOR_ALLTOALLV:
        return ISSUE(Neighbor_alltoallv, Ineighbor_alltoallv, V(in), V(out), on);
    default:
        return ISSUE(Neighbor_alltoallw, Ineighbor_alltoallw, WIDE(in), WIDE(out), on);
    }
}

static int issue_reduction(trial_t *trial, const void *in, void *out, MPI_Comm on)
{
    const buffer_t *input = trial->is_in_place ? &trial->receive : &trial->send;
    const int count = input->counts[0];
    MPI_Datatype type = input->types[0];
    MPI_Op op = trial->op;
    switch (trial->plan.call) {
    case REDUCE:
        return ISSUE(Reduce, Ireduce, in, out, count, type, op, trial->plan.root, on);
    case ALLREDUCE:
        return ISSUE(Allreduce, Iallreduce, in, out, count, type, op, on);
    case REDUCE_SCATTER:
        return ISSUE(Reduce_scatter, Ireduce_scatter, in, out, input->counts, type, op, on);
    case REDUCE_SCATTER_BLOCK:
        return ISSUE(Reduce_scatter_block, Ireduce_scatter_block, in, out, count, type, op, on);
    case SCAN:
        return ISSUE(Scan, Iscan, in, out, count, type, op, on);
    default:
        return ISSUE(Exscan, Iexscan, in, out, count, type, op, on);
    }
}

int issue_call(trial_t *trial)
{
    const call_t call = trial->plan.call;
    buffer_t in = trial->send;
    buffer_t out = trial->receive;
    if (trial->is_in_place)
        (has_trait(call, FROM_ROOT) ? &out : &in)->address = MPI_IN_PLACE;
    if (has_trait(call, REDUCES))
        return issue_reduction(trial, in.address, out.address, trial->team->comm);
    if (has_trait(call, NEIGHBORLY))
        return issue_to_neighbours(trial, in, out, trial->team->comm);
    return issue_move(trial, in, out, trial->team->comm);
}
