/* All that differs between Open MPI 4.1 and 5.0, and the refusal of any other layout. */
#ifndef NW_OPENMPI_RELEASE_H
#define NW_OPENMPI_RELEASE_H

#include "ompi_config.h"

#include "ompi/communicator/communicator.h"

#include <pmix_common.h>
#include <stdio.h>
#include <stdlib.h>

/* What all members know a communicator by: its index, unless it was made from a session. */
typedef struct nw_mpi_comm_id {
    uint64_t number;
    bool is_extended;
} nw_mpi_comm_id_t;

#if OMPI_MAJOR_VERSION == 4 && OMPI_MINOR_VERSION == 1

#include "opal/mca/pmix/pmix.h"
#include "opal/runtime/opal_params.h"

#define NW_PML_INTERFACE MCA_PML_BASE_VERSION_2_0_0
#define NW_COLL_INTERFACE MCA_COLL_BASE_VERSION_2_0_0
#define NW_MPOOL_INTERFACE MCA_MPOOL_BASE_VERSION_3_0_0
#define NW_PML_FLAGS MCA_PML_BASE_FLAG_REQUIRE_WORLD
#define NW_MPI_ALLTOALLV_SENDS_EMPTY true

/* What only one release has is weak, so that the other loads a plug-in far enough to be refused. */
#pragma weak opal_pmix
#pragma weak orte_process_info
#pragma weak ompi_group_get_proc_ptr_raw

typedef volatile int32_t nw_mpi_counter_t;
typedef char *nw_mpi_info_text_t;

static inline nw_mpi_comm_id_t nw_mpi_comm_id(ompi_communicator_t *comm)
{
    return (nw_mpi_comm_id_t){.number = ompi_comm_get_cid(comm)};
}

/* The launcher's name for a job, which may be put in `space`. */
static inline const char *nw_mpi_job_name(opal_jobid_t job, const pmix_nspace_t space)
{
    (void)space;
    return opal_pmix.get_nspace(job);
}

static inline int nw_mpi_prepare_stock_windows(void)
{
    return OMPI_SUCCESS;
}

#define NW_MPI_SINGLE_COPY_FRAMEWORK NULL /* it is part of vader */

/* The kind of device whose memory Open MPI is ready to move, or "null". */
static inline const char *nw_mpi_accelerator(void)
{
    return opal_cuda_support ? "cuda" : "null";
}

/* This job's name, if it has no launcher and would start one only to spawn. Otherwise NULL. */
static inline const char *nw_mpi_singleton_job(void)
{
    return NULL;
}

/* The launcher's name for the job that spawned this one, in `space`, or NULL. */
static inline const char *nw_mpi_parent_job(pmix_nspace_t space)
{
    const char *port = getenv("OMPI_PARENT_PORT");
    if (!port)
        return NULL;
    snprintf(space, sizeof(pmix_nspace_t), "%.*s", (int)strcspn(port, "."), port);
    return space;
}

#elif OMPI_MAJOR_VERSION == 5 && OMPI_MINOR_VERSION == 0

#include "ompi/mca/bml/base/base.h"
#include "opal/mca/accelerator/base/base.h"
#include "opal/mca/pmix/pmix-internal.h"
#include "opal/mca/smsc/base/base.h"

#define NW_PML_INTERFACE MCA_PML_BASE_VERSION_2_1_0
#define NW_COLL_INTERFACE MCA_COLL_BASE_VERSION_2_4_0
#define NW_MPOOL_INTERFACE MCA_MPOOL_BASE_VERSION_3_1_0
#define NW_PML_FLAGS (MCA_PML_BASE_FLAG_REQUIRE_WORLD | MCA_PML_BASE_FLAG_SUPPORTS_EXT_CID)
#define NW_MPI_ALLTOALLV_SENDS_EMPTY false

#pragma weak opal_pmix_convert_jobid
#pragma weak opal_accelerator_base_selected_component
#pragma weak opal_smsc_base_framework

typedef opal_atomic_int32_t nw_mpi_counter_t;
typedef const char *nw_mpi_info_text_t;

/* Before 5.0.7, an intercommunicator has the base of one other communicator, and a sub-id. */
static inline nw_mpi_comm_id_t nw_mpi_comm_id(ompi_communicator_t *comm)
{
    if (OMPI_COMM_IS_GLOBAL_INDEX(comm))
        return (nw_mpi_comm_id_t){.number = ompi_comm_get_local_cid(comm)};
    const ompi_comm_extended_cid_t id = comm->c_contextid;
    return (nw_mpi_comm_id_t){.number = 2 * id.cid_base + (id.cid_sub.u64 != 0),
                              .is_extended = true};
}

static inline const char *nw_mpi_job_name(opal_jobid_t job, pmix_nspace_t space)
{
    return opal_pmix_convert_jobid(space, job) == OPAL_SUCCESS ? space : NULL;
}

/* They use Open MPI's transports, which it leaves to the point-to-point plug-in to start. */
static inline int nw_mpi_prepare_stock_windows(void)
{
    return mca_bml_base_init(false, ompi_mpi_thread_multiple);
}

#define NW_MPI_SINGLE_COPY_FRAMEWORK (&opal_smsc_base_framework)

static inline const char *nw_mpi_accelerator(void)
{
    return opal_accelerator_base_selected_component.base_version.mca_component_name;
}

static inline const char *nw_mpi_singleton_job(void)
{
    return opal_process_info.is_singleton ? opal_process_info.myprocid.nspace : NULL;
}

static inline const char *nw_mpi_parent_job(pmix_nspace_t space)
{
    pmix_value_t *parent = NULL;
    if (!getenv("OMPI_PARENT_PORT") ||
        PMIx_Get(&opal_process_info.myprocid, PMIX_PARENT_ID, NULL, 0, &parent) != PMIX_SUCCESS)
        return NULL;
    PMIX_LOAD_NSPACE(space, parent->data.proc->nspace);
    PMIX_VALUE_RELEASE(parent);
    return space;
}

#else
#error "The plug-ins are for Open MPI 4.1 and 5.0; configure with -DNEARWIRE_OPENMPI=OFF"
#endif

/* What every plug-in says about itself, after its interface. */
#define NW_COMPONENT_IDENTITY         \
    .mca_component_name = "nearwire", \
    MCA_BASE_MAKE_VERSION(component, OMPI_MAJOR_VERSION, OMPI_MINOR_VERSION, OMPI_RELEASE_VERSION)

/* A plug-in calls this when it is opened, before it touches anything of Open MPI's. Unless the
 * running Open MPI has the layout that it was built for, this says so and fails. */
int nw_mpi_check_release(void);

/* MPI_T keeps every plug-in open until MPI_T_finalize, which may never come, and the launcher takes
 * a rank that has not left it for failed. This has MPI_Finalize call `close` then. NULL undoes it.
 */
void nw_mpi_close_at_finalize(int (*close)(void));

#endif
