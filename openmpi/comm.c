#include "openmpi/comm.h"

#include "ompi/proc/proc.h"

#include <stdlib.h>

nw_result_t nw_mpi_find_peer(opal_process_name_t name, int *peer)
{
    pmix_nspace_t space;
    const bool is_own_job = name.jobid == OMPI_PROC_MY_NAME->jobid;
    return nw_connect(is_own_job ? nw_job_name() : nw_mpi_job_name(name.jobid, space),
                      (int)name.vpid, peer);
}

/* The launcher counts extended ids off one by one, so their low bits tell them apart. */
static uint32_t context_of(ompi_communicator_t *comm)
{
    const nw_mpi_comm_id_t id = nw_mpi_comm_id(comm);
    return NW_MPI_FIRST_CONTEXT + (id.is_extended ? NW_MPI_CONTEXTS_PER_KIND : 0) +
           (uint32_t)(id.number % NW_MPI_CONTEXTS_PER_KIND);
}

nw_result_t nw_mpi_comm_create(ompi_communicator_t *comm, nw_comm_t **created)
{
    const int size = ompi_group_size(comm->c_remote_group);
    int *members = malloc((size_t)size * sizeof *members);
    if (!members)
        return NW_ERR_NO_MEMORY;
    nw_result_t result = NW_OK;
    for (int rank = 0; rank < size && result == NW_OK; rank++)
        result =
            nw_mpi_find_peer(ompi_group_get_proc_name(comm->c_remote_group, rank), &members[rank]);
    if (result == NW_OK)
        result = nw_comm_create(context_of(comm), members, size, ompi_comm_rank(comm), created);
    if (result == NW_OK)
        nw_comm_set_owner(*created, comm);
    free(members);
    return result;
}
