/* Open MPI's datatypes, operations and topologies, as mpi/ asks for them. */
#include "openmpi/coll.h"
#include "openmpi/op.h"

#include "mpi/front_end.h"

#include "ompi/datatype/ompi_datatype_internal.h"
#include "ompi/mca/topo/base/base.h"

#include <stdlib.h>

const nw_mpi_type_t *nw_mpi_type_of(MPI_Datatype datatype)
{
    return nw_ompi_type(datatype);
}

static void hold_datatype(ompi_datatype_t *datatype, bool holds)
{
    if (holds) {
        OMPI_DATATYPE_RETAIN(datatype);
    } else {
        OMPI_DATATYPE_RELEASE(datatype);
    }
}

void nw_mpi_hold_type(const nw_mpi_type_t *type, bool holds)
{
    hold_datatype(type->owner, holds);
}

void nw_coll_hold_objects(const nw_mpi_call_t *call, bool holds)
{
    nw_mpi_call_hold_types(call, holds);
    if (!call->collective.reduction.function)
        return;
    ompi_op_t *op = call->op.handle;
    hold_datatype(call->op.datatype, holds);
    if (holds) {
        OBJ_RETAIN(op);
    } else {
        OBJ_RELEASE(op);
    }
}

bool nw_mpi_find_kernel(MPI_Datatype datatype, MPI_Op op, nw_reduction_t *reduction)
{
    return nw_mpi_reduction_of_parts(datatype, op, &reduction->type, &reduction->op);
}

/* Open MPI has checked it already. */
bool nw_mpi_describe_op(nw_mpi_op_t *op)
{
    op->is_predefined = ompi_op_is_intrinsic(op->handle);
    op->commutes = ompi_op_is_commute(op->handle);
    return true;
}

void nw_mpi_apply_op(const nw_mpi_op_t *op, void *left, void *right, size_t count)
{
    ompi_op_reduce(op->handle, left, right, count, op->datatype);
}

static nw_neighbors_t cartesian_neighbors(nw_mpi_call_t *call, nw_coll_module_t *module)
{
    const int dimensions = module->hosts->c_topo->mtc.cart->ndims;
    int **neighbors = &module->cartesian_neighbors;
    if (!*neighbors && (*neighbors = calloc(2 * (size_t)dimensions + 1, sizeof **neighbors)))
        for (int *pair = *neighbors, i = 0; i < dimensions; i++, pair += 2)
            mca_topo_base_cart_shift(module->hosts, i, 1, &pair[0], &pair[1]);
    if (!*neighbors)
        call->result = NW_ERR_NO_MEMORY;
    return (nw_neighbors_t){*neighbors, *neighbors ? 2 * dimensions : 0};
}

void nw_mpi_find_neighbors(nw_mpi_call_t *call)
{
    nw_coll_module_t *module = call->comm;
    nw_collective_t *collective = &call->collective;
    const mca_topo_base_module_t *topology = module->hosts->c_topo;
    if (OMPI_COMM_IS_CART(module->hosts)) {
        collective->flags |= NW_COLL_CARTESIAN;
        collective->sources = collective->destinations = cartesian_neighbors(call, module);
    } else if (OMPI_COMM_IS_GRAPH(module->hosts)) {
        const int *ends = topology->mtc.graph->index;
        const int first = call->rank > 0 ? ends[call->rank - 1] : 0;
        collective->sources = collective->destinations =
            (nw_neighbors_t){topology->mtc.graph->edges + first, ends[call->rank] - first};
    } else {
        const mca_topo_base_comm_dist_graph_2_2_0_t *graph = topology->mtc.dist_graph;
        collective->sources = (nw_neighbors_t){graph->in, graph->indegree};
        collective->destinations = (nw_neighbors_t){graph->out, graph->outdegree};
    }
}
