/* Open MPI's table of collectives. From a description in mpi/collective.h, FORMS makes the
 * blocking, the nonblocking and the persistent call. */
#include "base/compiler.h"
#include "mpi/result.h"
#include "openmpi/coll.h"
#include "openmpi/release.h"

#include "mpi/front_end.h"

static int run(nw_mpi_call_t *call)
{
    if (nw_mpi_is_over(call))
        return MPI_SUCCESS;
    const nw_result_t result = call->result == NW_OK
                                   ? nw_collective_run(nw_coll_comm(call), &call->collective)
                                   : call->result;
    nw_mpi_call_end(call);
    return nw_mpi_result(result);
}

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are declarations
#define WITH_REQUEST(description, launch)                               \
    {                                                                   \
        nw_coll_request_t *request = nw_coll_request_new(module, comm); \
        if (!request)                                                   \
            return MPI_ERR_NO_MEM;                                      \
        nw_mpi_call_t *const call = &request->call;                     \
        description;                                                    \
        return launch(request, handle);                                 \
    }

/* The parameters are all but those that the three forms differ in. */
#define NONBLOCKING_FORMS(name, description, ...)                                            \
    static int i##name(__VA_ARGS__, ompi_request_t **handle, mca_coll_base_module_t *module) \
        WITH_REQUEST(description, nw_coll_request_start) static int name##_init(             \
            __VA_ARGS__, __attribute__((unused)) struct ompi_info_t *info,                   \
            ompi_request_t **handle, mca_coll_base_module_t *module)                         \
            WITH_REQUEST(description, nw_coll_request_prepare)

/* Flattened, since describing a short call takes a fifth of its time. */
#define BLOCKING_FORM(name, description, ...)                                              \
    NW_FLATTEN NW_OUT_OF_LINE static int name(__VA_ARGS__, mca_coll_base_module_t *module) \
    {                                                                                      \
        nw_mpi_call_t on_stack;                                                            \
        nw_mpi_call_t *const call = &on_stack;                                             \
        nw_coll_begin(call, module, comm);                                                 \
        description;                                                                       \
        return run(call);                                                                  \
    }

#define FORMS(...) BLOCKING_FORM(__VA_ARGS__) NONBLOCKING_FORMS(__VA_ARGS__)
// NOLINTEND(bugprone-macro-parentheses)

// NOLINTBEGIN(bugprone-macro-parentheses): they are declarations
#define IN const void *in, int in_count, ompi_datatype_t *in_type
#define OUT void *out, int out_count, ompi_datatype_t *out_type
#define IN_V \
    const void *in, const int *in_counts, const int *in_displacements, ompi_datatype_t *in_type
#define OUT_V \
    void *out, const int *out_counts, const int *out_displacements, ompi_datatype_t *out_type
#define IN_W(displacement_t)                                                      \
    const void *in, const int *in_counts, const displacement_t *in_displacements, \
        ompi_datatype_t *const *in_types
#define OUT_W(displacement_t)                                                  \
    void *out, const int *out_counts, const displacement_t *out_displacements, \
        ompi_datatype_t *const *out_types
#define OPERANDS const void *in, void *out, int in_count, ompi_datatype_t *in_type, ompi_op_t *op
#define ROOT int root
#define COMM ompi_communicator_t *comm
// NOLINTEND(bugprone-macro-parentheses)

// clang-format off
NONBLOCKING_FORMS(barrier, call->collective.kind = NW_COLL_BARRIER, COMM)
FORMS(bcast, nw_mpi_describe_bcast(call, NW_EQUAL(out), root), OUT, ROOT, COMM)

FORMS(gather, nw_mpi_describe_gather(call, NW_EQUAL(in), NW_EQUAL(out), root), IN, OUT, ROOT, COMM)
FORMS(gatherv, nw_mpi_describe_gather(call, NW_EQUAL(in), NW_V(out), root), IN, OUT_V, ROOT, COMM)
FORMS(scatter, nw_mpi_describe_scatter(call, NW_EQUAL(in), NW_EQUAL(out), root), IN, OUT, ROOT, COMM)
FORMS(scatterv, nw_mpi_describe_scatter(call, NW_V(in), NW_EQUAL(out), root), IN_V, OUT, ROOT, COMM)
FORMS(allgather, nw_mpi_describe_allgather(call, NW_EQUAL(in), NW_EQUAL(out)), IN, OUT, COMM)
FORMS(allgatherv, nw_mpi_describe_allgather(call, NW_EQUAL(in), NW_V(out)), IN, OUT_V, COMM)
FORMS(alltoall, nw_mpi_describe_alltoall(call, NW_EQUAL(in), NW_EQUAL(out)), IN, OUT, COMM)
FORMS(alltoallw, nw_mpi_describe_alltoall(call, NW_W(in), NW_W(out)), IN_W(int), OUT_W(int), COMM)
NONBLOCKING_FORMS(alltoallv, nw_mpi_describe_alltoall(call, NW_V(in), NW_V(out)), IN_V, OUT_V, COMM)
BLOCKING_FORM(alltoallv, (nw_mpi_describe_alltoall(call, NW_V(in), NW_V(out)),
                          call->collective.flags |= NW_MPI_ALLTOALLV_SENDS_EMPTY ? NW_COLL_SENDS_EMPTY : 0),
              IN_V, OUT_V, COMM)

FORMS(reduce, nw_mpi_describe_reduction(call, NW_COLL_REDUCE, NW_EQUAL(in), out, op, root), OPERANDS, ROOT, COMM)
FORMS(allreduce, nw_mpi_describe_reduction(call, NW_COLL_ALLREDUCE, NW_EQUAL(in), out, op, 0), OPERANDS, COMM)
FORMS(scan, nw_mpi_describe_reduction(call, NW_COLL_SCAN, NW_EQUAL(in), out, op, 0), OPERANDS, COMM)
FORMS(exscan, nw_mpi_describe_reduction(call, NW_COLL_EXSCAN, NW_EQUAL(in), out, op, 0), OPERANDS, COMM)
FORMS(reduce_scatter_block, nw_mpi_describe_reduce_scatter(call, NW_EQUAL(in), out, op), OPERANDS, COMM)
FORMS(reduce_scatter, nw_mpi_describe_reduce_scatter(call, NW_COUNTED(in), out, op),
      const void *in, void *out, const int *in_counts, ompi_datatype_t *in_type, ompi_op_t *op, COMM)

FORMS(neighbor_allgather, nw_mpi_describe_neighbor_allgather(call, NW_EQUAL(in), NW_EQUAL(out)), IN, OUT, COMM)
FORMS(neighbor_allgatherv, nw_mpi_describe_neighbor_allgather(call, NW_EQUAL(in), NW_V(out)), IN, OUT_V, COMM)
FORMS(neighbor_alltoall, nw_mpi_describe_neighbor_alltoall(call, NW_EQUAL(in), NW_EQUAL(out)), IN, OUT, COMM)
FORMS(neighbor_alltoallv, nw_mpi_describe_neighbor_alltoall(call, NW_V(in), NW_V(out)), IN_V, OUT_V, COMM)
FORMS(neighbor_alltoallw, nw_mpi_describe_neighbor_alltoall(call, NW_W(in), NW_W(out)),
      IN_W(MPI_Aint), OUT_W(MPI_Aint), COMM)
// clang-format on

/* These have a straight path, which describing them would double the cost of. */

static int barrier(COMM, mca_coll_base_module_t *module)
{
    (void)comm;
    return nw_mpi_result(nw_barrier(((nw_coll_module_t *)module)->comm));
}

static int short_or_any_allreduce(OPERANDS, COMM, mca_coll_base_module_t *module)
{
    nw_reduction_t kernel;
    if (in_count > NW_MPI_SHORT_COUNT || !nw_mpi_find_kernel(in_type, op, &kernel))
        return allreduce(in, out, in_count, in_type, op, comm, module);
    const size_t count = nw_mpi_parts(in_type->super.size, kernel.type) * (size_t)in_count;
    return nw_mpi_result(nw_allreduce(((nw_coll_module_t *)module)->comm,
                                      in == MPI_IN_PLACE ? out : in, out, count, kernel.type,
                                      kernel.op));
}

NW_FLATTEN static int idle_or_any_gatherv(IN, OUT_V, ROOT, COMM, mca_coll_base_module_t *module)
{
    if (nw_mpi_is_idle_with_root(ompi_comm_rank(comm), ompi_comm_size(comm), NW_EQUAL(in),
                                 NW_V(out), root))
        return MPI_SUCCESS;
    return gatherv(in, in_count, in_type, out, out_counts, out_displacements, out_type, root, comm,
                   module);
}

NW_FLATTEN static int idle_or_any_scatterv(IN_V, OUT, ROOT, COMM, mca_coll_base_module_t *module)
{
    if (nw_mpi_is_idle_with_root(ompi_comm_rank(comm), ompi_comm_size(comm), NW_EQUAL(out),
                                 NW_V(in), root))
        return MPI_SUCCESS;
    return scatterv(in, in_counts, in_displacements, in_type, out, out_count, out_type, root, comm,
                    module);
}

#define ADD(name)                                                  \
    (module->coll_##name = (name), module->coll_i##name = i##name, \
     module->coll_##name##_init = name##_init)

void nw_coll_add_calls(mca_coll_base_module_t *module)
{
    ADD(barrier), ADD(bcast), ADD(gather), ADD(gatherv), ADD(scatter), ADD(scatterv);
    ADD(allgather), ADD(allgatherv), ADD(alltoall), ADD(alltoallv), ADD(alltoallw);
    ADD(reduce), ADD(allreduce), ADD(scan), ADD(exscan), ADD(reduce_scatter),
        ADD(reduce_scatter_block);
    ADD(neighbor_allgather), ADD(neighbor_allgatherv);
    ADD(neighbor_alltoall), ADD(neighbor_alltoallv), ADD(neighbor_alltoallw);
    module->coll_allreduce = short_or_any_allreduce;
    module->coll_gatherv = idle_or_any_gatherv;
    module->coll_scatterv = idle_or_any_scatterv;
}
