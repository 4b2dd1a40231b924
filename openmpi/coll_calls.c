/* MPI's collectives as nearwire's. Each has a function that describes it, from which FORMS makes
 * the blocking, the nonblocking and the persistent call. Arguments that only the root gives are not
 * looked at elsewhere. */
#include "openmpi/coll.h"
#include "openmpi/op.h"
#include "openmpi/release.h"
#include "openmpi/result.h"

/* The parameters of a buffer: all of it or equal blocks, as in a v call, and as in a w call. */
#define EQUAL(b) b##_count, b##_type
#define EQUAL_OF(b) int b##_count, ompi_datatype_t *b##_type
#define V(b) b##_counts, b##_displacements, b##_type
#define V_OF(b) const int *b##_counts, const int *b##_displacements, ompi_datatype_t *b##_type
#define W(b) b##_counts, b##_displacements, b##_types
#define W_OF(b, displacement_t)                                     \
    const int *b##_counts, const displacement_t *b##_displacements, \
        ompi_datatype_t *const *b##_types

#define EQUAL_BLOCKS(b) (&(nw_coll_blocks_t){b, .count = b##_count, .datatype = b##_type})
#define V_BLOCKS(b)                                                                   \
    (&(nw_coll_blocks_t){b, .counts = b##_counts, .displacements = b##_displacements, \
                         .datatype = b##_type})
#define W_BLOCKS(b, field)                                                    \
    (&(nw_coll_blocks_t){b, .counts = b##_counts, .field = b##_displacements, \
                         .datatypes = b##_types})

static bool is_root(nw_coll_call_t *call, int root)
{
    call->collective.root = root;
    return ompi_comm_rank(call->comm) == root;
}

static void set_input(nw_coll_call_t *call, const void *in, EQUAL_OF(in))
{
    if (in == MPI_IN_PLACE)
        call->collective.flags |= NW_COLL_IN_PLACE;
    else
        nw_coll_set_whole(call, &call->collective.in, in, EQUAL(in));
}

static void set_blocks(nw_coll_call_t *call, nw_coll_buffer_t *buffer,
                       const nw_coll_blocks_t *blocks)
{
    nw_coll_set_blocks(call, buffer, ompi_comm_size(call->comm), blocks);
}

static void describe_bcast(nw_coll_call_t *call, void *data, EQUAL_OF(data), int root)
{
    call->collective.kind = NW_COLL_BCAST;
    call->collective.root = root;
    nw_coll_set_whole(call, &call->collective.out, data, EQUAL(data));
}

static void describe_gather(nw_coll_call_t *call, unsigned flags, const void *in, EQUAL_OF(in),
                            const nw_coll_blocks_t *out, int root)
{
    call->collective.kind = NW_COLL_GATHER;
    call->collective.flags |= flags;
    set_input(call, in, EQUAL(in));
    if (is_root(call, root))
        set_blocks(call, &call->collective.out, out);
}

static void describe_scatter(nw_coll_call_t *call, unsigned flags, const nw_coll_blocks_t *in,
                             void *out, EQUAL_OF(out), int root)
{
    call->collective.kind = NW_COLL_SCATTER;
    call->collective.flags |= flags | (out == MPI_IN_PLACE ? NW_COLL_IN_PLACE : 0);
    if (out != MPI_IN_PLACE)
        nw_coll_set_whole(call, &call->collective.out, out, EQUAL(out));
    if (is_root(call, root))
        set_blocks(call, &call->collective.in, in);
}

static void describe_allgather(nw_coll_call_t *call, const void *in, EQUAL_OF(in),
                               const nw_coll_blocks_t *out)
{
    call->collective.kind = NW_COLL_ALLGATHER;
    set_input(call, in, EQUAL(in));
    set_blocks(call, &call->collective.out, out);
}

static void describe_alltoall(nw_coll_call_t *call, const nw_coll_blocks_t *in,
                              const nw_coll_blocks_t *out)
{
    call->collective.kind = NW_COLL_ALLTOALL;
    if (in->address == MPI_IN_PLACE)
        call->collective.flags |= NW_COLL_IN_PLACE;
    else
        set_blocks(call, &call->collective.in, in);
    set_blocks(call, &call->collective.out, out);
    if (NW_MPI_ALLTOALLV_SENDS_EMPTY && call->is_blocking && out->counts && !out->datatypes)
        call->collective.flags |= NW_COLL_SENDS_EMPTY;
}

/* Open MPI lets a program pass one buffer twice where it should say MPI_IN_PLACE. */
static void describe_reduction(nw_coll_call_t *call, nw_coll_kind_t kind, const void *in, void *out,
                               EQUAL_OF(data), ompi_op_t *op, int root)
{
    call->collective.kind = kind;
    const bool has_out = kind != NW_COLL_REDUCE || is_root(call, root);
    if (kind == NW_COLL_EXSCAN && ompi_comm_rank(call->comm) == 0 && in != MPI_IN_PLACE)
        out = nw_mpi_at((uintptr_t)in, 0); /* it may be NULL there, and is not written */
    set_input(call, has_out && in == out ? MPI_IN_PLACE : in, EQUAL(data));
    if (has_out)
        nw_coll_set_whole(call, &call->collective.out, out, EQUAL(data));
    nw_coll_set_op(call, op, data_type, (size_t)data_count);
}

static void describe_reduce_scatter(nw_coll_call_t *call, nw_coll_blocks_t in, void *out,
                                    ompi_op_t *op)
{
    call->collective.kind = NW_COLL_REDUCE_SCATTER;
    if (in.address == MPI_IN_PLACE || in.address == out) {
        call->collective.flags |= NW_COLL_IN_PLACE;
        in.address = out;
    }
    size_t total = 0;
    for (int rank = 0; rank < ompi_comm_size(call->comm); rank++)
        total += (size_t)(in.counts ? in.counts[rank] : in.count);
    set_blocks(call, &call->collective.in, &in);
    nw_coll_set_whole(call, &call->collective.out, out,
                      in.counts ? in.counts[ompi_comm_rank(call->comm)] : in.count, in.datatype);
    nw_coll_set_op(call, op, in.datatype, total);
}

static void describe_neighbor_allgather(nw_coll_call_t *call, const void *in, EQUAL_OF(in),
                                        const nw_coll_blocks_t *out)
{
    call->collective.kind = NW_COLL_NEIGHBOR_ALLGATHER;
    nw_coll_set_neighbors(call);
    if (call->collective.destinations.count > 0)
        nw_coll_set_whole(call, &call->collective.in, in, EQUAL(in));
    nw_coll_set_blocks(call, &call->collective.out, call->collective.sources.count, out);
}

static void describe_neighbor_alltoall(nw_coll_call_t *call, const nw_coll_blocks_t *in,
                                       const nw_coll_blocks_t *out)
{
    call->collective.kind = NW_COLL_NEIGHBOR_ALLTOALL;
    nw_coll_set_neighbors(call);
    nw_coll_set_blocks(call, &call->collective.in, call->collective.destinations.count, in);
    nw_coll_set_blocks(call, &call->collective.out, call->collective.sources.count, out);
}

static int run(nw_coll_call_t *call)
{
    const nw_result_t result = call->lacks_memory
                                   ? NW_ERR_NO_MEMORY
                                   : nw_collective_run(call->module->comm, &call->collective);
    nw_coll_end(call);
    return nw_mpi_result(result);
}

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are declarations
#define WITH_REQUEST(description, launch)                               \
    {                                                                   \
        nw_coll_request_t *request = nw_coll_request_new(module, comm); \
        if (!request)                                                   \
            return MPI_ERR_NO_MEM;                                      \
        nw_coll_call_t *const call = &request->call;                    \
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

#define FORMS(name, description, ...)                            \
    static int name(__VA_ARGS__, mca_coll_base_module_t *module) \
    {                                                            \
        nw_coll_call_t on_stack;                                 \
        nw_coll_call_t *const call = &on_stack;                  \
        nw_coll_begin(call, module, comm);                       \
        call->is_blocking = true;                                \
        description;                                             \
        return run(call);                                        \
    }                                                            \
    NONBLOCKING_FORMS(name, description, __VA_ARGS__)
// NOLINTEND(bugprone-macro-parentheses)

// NOLINTBEGIN(bugprone-macro-parentheses): they are declarations
#define IN const void *in
#define OUT void *out
#define ROOT int root
#define OP ompi_op_t *op
#define COMM ompi_communicator_t *comm
// NOLINTEND(bugprone-macro-parentheses)

// clang-format off
NONBLOCKING_FORMS(barrier, call->collective.kind = NW_COLL_BARRIER, COMM)
FORMS(bcast, describe_bcast(call, out, EQUAL(out), root), OUT, EQUAL_OF(out), ROOT, COMM)

FORMS(gather, describe_gather(call, 0, in, EQUAL(in), EQUAL_BLOCKS(out), root),
      IN, EQUAL_OF(in), OUT, EQUAL_OF(out), ROOT, COMM)
FORMS(gatherv, describe_gather(call, NW_COLL_VARYING, in, EQUAL(in), V_BLOCKS(out), root),
      IN, EQUAL_OF(in), OUT, V_OF(out), ROOT, COMM)
FORMS(scatter, describe_scatter(call, 0, EQUAL_BLOCKS(in), out, EQUAL(out), root),
      IN, EQUAL_OF(in), OUT, EQUAL_OF(out), ROOT, COMM)
FORMS(scatterv, describe_scatter(call, NW_COLL_VARYING, V_BLOCKS(in), out, EQUAL(out), root),
      IN, V_OF(in), OUT, EQUAL_OF(out), ROOT, COMM)
FORMS(allgather, describe_allgather(call, in, EQUAL(in), EQUAL_BLOCKS(out)),
      IN, EQUAL_OF(in), OUT, EQUAL_OF(out), COMM)
FORMS(allgatherv, describe_allgather(call, in, EQUAL(in), V_BLOCKS(out)),
      IN, EQUAL_OF(in), OUT, V_OF(out), COMM)
FORMS(alltoall, describe_alltoall(call, EQUAL_BLOCKS(in), EQUAL_BLOCKS(out)),
      IN, EQUAL_OF(in), OUT, EQUAL_OF(out), COMM)
FORMS(alltoallv, describe_alltoall(call, V_BLOCKS(in), V_BLOCKS(out)),
      IN, V_OF(in), OUT, V_OF(out), COMM)
FORMS(alltoallw, describe_alltoall(call, W_BLOCKS(in, displacements), W_BLOCKS(out, displacements)),
      IN, W_OF(in, int), OUT, W_OF(out, int), COMM)

FORMS(reduce, describe_reduction(call, NW_COLL_REDUCE, in, out, EQUAL(data), op, root),
      IN, OUT, EQUAL_OF(data), OP, ROOT, COMM)
FORMS(allreduce, describe_reduction(call, NW_COLL_ALLREDUCE, in, out, EQUAL(data), op, 0),
      IN, OUT, EQUAL_OF(data), OP, COMM)
FORMS(scan, describe_reduction(call, NW_COLL_SCAN, in, out, EQUAL(data), op, 0),
      IN, OUT, EQUAL_OF(data), OP, COMM)
FORMS(exscan, describe_reduction(call, NW_COLL_EXSCAN, in, out, EQUAL(data), op, 0),
      IN, OUT, EQUAL_OF(data), OP, COMM)
FORMS(reduce_scatter_block, describe_reduce_scatter(call, *EQUAL_BLOCKS(in), out, op),
      IN, OUT, EQUAL_OF(in), OP, COMM)
FORMS(reduce_scatter,
      describe_reduce_scatter(call, ((nw_coll_blocks_t){in, .counts = counts, .datatype = type}), out, op),
      IN, OUT, const int *counts, ompi_datatype_t *type, OP, COMM)

FORMS(neighbor_allgather, describe_neighbor_allgather(call, in, EQUAL(in), EQUAL_BLOCKS(out)),
      IN, EQUAL_OF(in), OUT, EQUAL_OF(out), COMM)
FORMS(neighbor_allgatherv, describe_neighbor_allgather(call, in, EQUAL(in), V_BLOCKS(out)),
      IN, EQUAL_OF(in), OUT, V_OF(out), COMM)
FORMS(neighbor_alltoall, describe_neighbor_alltoall(call, EQUAL_BLOCKS(in), EQUAL_BLOCKS(out)),
      IN, EQUAL_OF(in), OUT, EQUAL_OF(out), COMM)
FORMS(neighbor_alltoallv, describe_neighbor_alltoall(call, V_BLOCKS(in), V_BLOCKS(out)),
      IN, V_OF(in), OUT, V_OF(out), COMM)
FORMS(neighbor_alltoallw,
      describe_neighbor_alltoall(call, W_BLOCKS(in, wide_displacements), W_BLOCKS(out, wide_displacements)),
      IN, W_OF(in, MPI_Aint), OUT, W_OF(out, MPI_Aint), COMM)
// clang-format on

/* These two have a straight path, which describing them would double the cost of. */

static int barrier(COMM, mca_coll_base_module_t *module)
{
    (void)comm;
    return nw_mpi_result(nw_barrier(((nw_coll_module_t *)module)->comm));
}

static int short_or_any_allreduce(IN, OUT, EQUAL_OF(data), OP, COMM, mca_coll_base_module_t *module)
{
    enum {
        SHORT = 7
    };
    nw_type_t type;
    nw_op_t own_op;
    if (data_count > SHORT || !nw_mpi_reduction(data_type, op, &type, &own_op))
        return allreduce(in, out, EQUAL(data), op, comm, module);
    return nw_mpi_result(nw_allreduce(((nw_coll_module_t *)module)->comm,
                                      in == MPI_IN_PLACE ? out : in, out, (size_t)data_count, type,
                                      own_op));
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
}
