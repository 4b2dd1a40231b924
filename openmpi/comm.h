/* Open MPI's processes and communicators as nearwire's. */
#ifndef NW_OPENMPI_COMM_H
#define NW_OPENMPI_COMM_H

#include "openmpi/release.h"

#include "ompi/mca/pml/base/base.h"

#include <nearwire/job.h>

#include <limits.h>
#include <string.h>

/* The lower contexts stay free for a program that also calls nearwire itself. The rest are shared
 * out equally, to communicators with an index and to those with an extended id. */
#define NW_MPI_FIRST_CONTEXT (NW_CONTEXT_MAX / 2 + 1)
#define NW_MPI_CONTEXTS_PER_KIND (NW_MPI_FIRST_CONTEXT / 2)

/* The status of a nonblocking collective has this tag while nearwire is running it. */
#define NW_MPI_OWN_COLLECTIVE INT_MIN

/* A process of another job must ask for this one in turn. */
nw_result_t nw_mpi_find_peer(opal_process_name_t name, int *peer);

nw_result_t nw_mpi_comm_create(ompi_communicator_t *comm, nw_comm_t **created);

static inline bool nw_pml_is_selected(void)
{
    return strcmp(mca_pml_base_selected_component.pmlm_version.mca_component_name, "nearwire") == 0;
}

/* The one that the point-to-point plug-in has made, if that is selected. */
static inline nw_comm_t *nw_pml_comm(const ompi_communicator_t *comm)
{
    return (nw_comm_t *)comm->c_pml_comm;
}

#endif
