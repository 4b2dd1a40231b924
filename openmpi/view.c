#include "openmpi/view.h"

#include "openmpi/release.h"

#include "ompi/runtime/mpiruntime.h"

static bool has_threads(void)
{
    return ompi_mpi_thread_multiple;
}

/* Until then the callbacks of MPI_COMM_SELF's attributes may communicate. */
static bool is_finalizing(void)
{
    return ompi_mpi_state == OMPI_MPI_STATE_FINALIZE_PAST_COMM_SELF_DESTRUCT;
}

/* The names that Open MPI makes up need not be the same on all members. */
static const char *name_comm(const void *owner)
{
    const ompi_communicator_t *comm = owner;
    return comm->c_flags & OMPI_COMM_NAMEISSET ? comm->c_name : NULL;
}

nw_host_view_t nw_ompi_view = {
    .has_threads = has_threads,
    .is_finalizing = is_finalizing,
    .name_comm = name_comm,
};
