/* The collectives' plug-in as Open MPI loads it: start, end and communicators.
 *
 * Beside nearwire's point-to-point plug-in it uses that one's communicators. Beside another it
 * joins the job by itself, and leaves the network to that other one. */
#include "mpi/result.h"
#include "mpi/trial.h"
#include "openmpi/coll.h"
#include "openmpi/comm.h"
#include "openmpi/view.h"

#include "ompi/proc/proc.h"

#include <stdlib.h>
#include <string.h>

enum {
    PRIORITY = 90
};

static bool has_joined;

static void construct(nw_coll_module_t *module)
{
    memset((char *)module + sizeof module->base, 0, sizeof *module - sizeof module->base);
    nw_coll_add_calls(&module->base);
}

static void destruct(nw_coll_module_t *module)
{
    if (module->owns_comm)
        nw_comm_free(module->comm);
    free(module->cartesian_neighbors);
}

static OBJ_CLASS_INSTANCE(nw_coll_module_t, mca_coll_base_module_t, construct, destruct);

/* Every member comes to the same answer. */
static bool is_within_job_and_node(ompi_communicator_t *comm)
{
    for (int rank = 0; rank < ompi_comm_size(comm); rank++)
        if (ompi_group_get_proc_name(comm->c_local_group, rank).jobid != OMPI_PROC_MY_NAME->jobid)
            return false;
    return !ompi_group_have_remote_peers(comm->c_local_group);
}

static int enable(mca_coll_base_module_t *base, ompi_communicator_t *comm)
{
    nw_coll_module_t *module = (nw_coll_module_t *)base;
    module->hosts = comm;
    module->owns_comm = has_joined;
    /* Returning an error would have only this rank use another component, and hang the others. With
     * no communicator, its calls fail. */
    if (module->owns_comm)
        nw_mpi_result(nw_mpi_comm_create(comm, &module->comm));
    else
        module->comm = nw_pml_comm(comm);
    return OMPI_SUCCESS;
}

static mca_coll_base_module_t *query(ompi_communicator_t *comm, int *priority)
{
    if (OMPI_COMM_IS_INTER(comm) || ompi_comm_size(comm) < 2 ||
        (has_joined && !is_within_job_and_node(comm)))
        return NULL;
    nw_coll_module_t *module = OBJ_NEW(nw_coll_module_t);
    if (!module)
        return NULL;
    module->base.coll_module_enable = enable;
    *priority = PRIORITY;
    return &module->base;
}

/* Nothing would wake a sleeper for the other plug-in's messages. */
static bool drive_other_pml(void *unused)
{
    (void)unused;
    opal_progress();
    return true;
}

static int leave_job(void)
{
    if (!has_joined)
        return OMPI_SUCCESS;
    has_joined = false;
    nw_mpi_close_at_finalize(NULL);
    nw_host_set_view(NULL);
    nw_set_idle_hook(NULL, NULL);
    return nw_mpi_result(nw_finalize());
}

/* Under MPI_T this may never come, and by the end of MPI_Finalize Open MPI's classes are gone. */
static int close_component(void)
{
    const int result = leave_job();
    nw_coll_requests_close();
    nw_ompi_forget_types();
    return result;
}

static int init(bool has_progress_thread, bool has_threads)
{
    (void)has_progress_thread, (void)has_threads;
    if (!nw_serves(NW_SERVICE_COLLECTIVES))
        return OMPI_ERR_NOT_AVAILABLE;
    if (nw_pml_is_selected())
        return nw_coll_requests_open(false);
    if (nw_init() != NW_OK) {
        nw_mpi_print_error();
        nw_host_leave(NW_CAUSE_FAILURE);
        return OMPI_ERR_NOT_AVAILABLE;
    }
    has_joined = true;
    nw_mpi_close_at_finalize(leave_job);
    nw_set_idle_hook(drive_other_pml, NULL);
    nw_host_set_view(&nw_ompi_view);
    return nw_coll_requests_open(true);
}

NW_API mca_coll_base_component_t mca_coll_nearwire_component = {
    .collm_version =
        {
            NW_COLL_INTERFACE,
            NW_COMPONENT_IDENTITY,
            .mca_open_component = nw_mpi_check_release,
            .mca_close_component = close_component,
        },
    .collm_init_query = init,
    .collm_comm_query = query,
};

bool nw_front_end_serves(nw_subject_t subject, void *handle)
{
    const ompi_communicator_t *comm = handle;
    return subject == NW_SUBJECT_COLLECTIVES &&
           comm->c_coll->coll_barrier_module->coll_module_enable == enable;
}
