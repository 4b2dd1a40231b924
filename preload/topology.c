/* A communicator's neighbours, for mpi/collective.c. MPI_PROC_NULL is negative under every ABI. */
#include "mpi/front_end.h"
#include "preload/comm.h"

#include <stdlib.h>

typedef struct nw_topology {
    unsigned flags;
    nw_neighbors_t sources;
    nw_neighbors_t destinations;
    int ranks[];
} nw_topology_t;

/* With room for `count` ranks, which are both its sources and its destinations. */
static nw_topology_t *new_topology(int count)
{
    nw_topology_t *const topology = malloc(sizeof *topology + ((size_t)count + 1) * sizeof(int));
    if (topology)
        *topology = (nw_topology_t){0, {topology->ranks, count}, {topology->ranks, count}};
    return topology;
}

static nw_topology_t *cartesian(MPI_Comm comm)
{
    int dimensions = 0;
    nw_pmpi.Cartdim_get(comm, &dimensions);
    nw_topology_t *const topology = new_topology(2 * dimensions);
    if (!topology)
        return NULL;
    topology->flags = NW_COLL_CARTESIAN;
    for (int *pair = topology->ranks, i = 0; i < dimensions; i++, pair += 2)
        nw_pmpi.Cart_shift(comm, i, 1, &pair[0], &pair[1]);
    return topology;
}

static nw_topology_t *graph(MPI_Comm comm, int rank)
{
    int count = 0;
    nw_pmpi.Graph_neighbors_count(comm, rank, &count);
    nw_topology_t *const topology = new_topology(count);
    if (topology)
        nw_pmpi.Graph_neighbors(comm, rank, count, topology->ranks);
    return topology;
}

/* The weights need room too. */
static nw_topology_t *distributed_graph(MPI_Comm comm)
{
    int in = 0;
    int out = 0;
    nw_pmpi.Dist_graph_neighbors_count(comm, &in, &out, &(int){0});
    nw_topology_t *const topology = new_topology(2 * (in + out));
    if (!topology)
        return NULL;
    int *const weights = topology->ranks + in + out;
    nw_pmpi.Dist_graph_neighbors(comm, in, topology->ranks, weights, out, topology->ranks + in,
                                 weights + in);
    topology->sources.count = in;
    topology->destinations = (nw_neighbors_t){topology->ranks + in, out};
    return topology;
}

void nw_mpi_find_neighbors(nw_mpi_call_t *call)
{
    nw_served_comm_t *const comm = call->comm;
    if (!comm->topology) {
        int kind = MPI_UNDEFINED;
        nw_pmpi.Topo_test(comm->handle, &kind);
        comm->topology = kind == MPI_CART         ? cartesian(comm->handle)
                         : kind == MPI_GRAPH      ? graph(comm->handle, comm->rank)
                         : kind == MPI_DIST_GRAPH ? distributed_graph(comm->handle)
                                                  : NULL;
        if (!comm->topology) {
            call->result = kind == MPI_UNDEFINED ? NW_ERR_ARGUMENT : NW_ERR_NO_MEMORY;
            return;
        }
    }
    call->collective.flags |= comm->topology->flags;
    call->collective.sources = comm->topology->sources;
    call->collective.destinations = comm->topology->destinations;
}
