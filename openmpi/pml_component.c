/* The point-to-point plug-in as Open MPI loads it: start, end, processes and communicators. */
#include "openmpi/pml.h"

#include "mpi/trial.h"
#include "openmpi/parameters.h"

#include "ompi/proc/proc.h"
#include "opal/mca/allocator/base/base.h"

#include <limits.h>
#include <string.h>

enum {
    PRIORITY = 100
};

/* Ranks of other jobs call this for each other at the same point of a spawn or a connect. */
static int add_procs(ompi_proc_t **procs, size_t count)
{
    nw_result_t result = NW_OK;
    for (size_t i = 0; i < count && result == NW_OK; i++)
        result = nw_mpi_find_peer(procs[i]->super.proc_name, &(int){0});
    if (result != NW_OK)
        nw_mpi_print_error();
    return result == NW_OK ? OMPI_SUCCESS : OMPI_ERR_UNREACH;
}

static int del_procs(ompi_proc_t **procs, size_t count)
{
    (void)procs, (void)count;
    return OMPI_SUCCESS;
}

static int enable(bool unused)
{
    (void)unused;
    nw_pml_take_over_waiting();
    return OMPI_SUCCESS;
}

static int add_comm(ompi_communicator_t *comm)
{
    nw_comm_t *created = NULL;
    const nw_result_t result = nw_mpi_comm_create(comm, &created);
    comm->c_pml_comm = (struct mca_pml_comm_t *)created;
    return nw_mpi_result(result);
}

static int del_comm(ompi_communicator_t *comm)
{
    nw_comm_free(nw_pml_comm(comm));
    comm->c_pml_comm = NULL;
    return OMPI_SUCCESS;
}

static int dump(ompi_communicator_t *comm, int verbosity)
{
    (void)comm, (void)verbosity;
    return OMPI_ERR_NOT_SUPPORTED;
}

static mca_pml_base_module_t module = {
    .pml_add_procs = add_procs,
    .pml_del_procs = del_procs,
    .pml_enable = enable,
    .pml_add_comm = add_comm,
    .pml_del_comm = del_comm,
    .pml_irecv_init = nw_pml_irecv_init,
    .pml_irecv = nw_pml_irecv,
    .pml_recv = nw_pml_recv,
    .pml_isend_init = nw_pml_isend_init,
    .pml_isend = nw_pml_isend,
    .pml_send = nw_pml_send,
    .pml_iprobe = nw_pml_iprobe,
    .pml_probe = nw_pml_probe,
    .pml_start = nw_pml_start,
    .pml_improbe = nw_pml_improbe,
    .pml_mprobe = nw_pml_mprobe,
    .pml_imrecv = nw_pml_imrecv,
    .pml_mrecv = nw_pml_mrecv,
    .pml_dump = dump,
    .pml_max_contextid = NW_MPI_CONTEXTS_PER_KIND - 1,
    .pml_max_tag = INT_MAX,
    .pml_flags = NW_PML_FLAGS,
};

/* The user's choice of allocators is not meant to turn nearwire off, but may leave its first
 * plug-in out. If the vote then goes against this one, and Open MPI has no other, it needs its own.
 */
static void vote_if_left_out(void)
{
    mca_base_framework_t *pml = &ompi_pml_base_framework;
    if (nw_mca_allows(&opal_allocator_base_framework, "nearwire"))
        return;
    nw_mca_open_late(&opal_allocator_base_framework, (char[]){"nearwire"});
    if (!nw_serves(NW_SERVICE_MESSAGES) && opal_list_get_size(&pml->framework_components) == 1)
        nw_mca_open_late(pml, pml->framework_selection);
}

/* Open MPI considers only the point-to-point components on this list. */
static int open_component(void)
{
    if (nw_mpi_check_release() != OMPI_SUCCESS)
        return OMPI_ERR_NOT_AVAILABLE;
    vote_if_left_out();
    if (!nw_serves(NW_SERVICE_MESSAGES))
        return OMPI_ERR_NOT_AVAILABLE;
    opal_pointer_array_add(&mca_pml_base_pml, strdup("nearwire"));
    return OMPI_SUCCESS;
}

/* The first plug-in has joined the job for this one, while it could still fall back. */
static mca_pml_base_module_t *init(int *priority, bool has_progress_thread, bool has_threads)
{
    (void)has_progress_thread, (void)has_threads;
    if (nw_mpi_prepare_stock_windows() != OMPI_SUCCESS || nw_pml_requests_open() != OPAL_SUCCESS) {
        nw_finalize();
        return NULL;
    }
    *priority = PRIORITY;
    return &module;
}

static int finalize(void)
{
    nw_pml_give_back_waiting();
    const nw_result_t result = nw_finalize();
    nw_pml_requests_close();
    nw_ompi_forget_types();
    return nw_mpi_result(result);
}

NW_API mca_pml_base_component_t mca_pml_nearwire_component = {
    .pmlm_version =
        {
            NW_PML_INTERFACE,
            NW_COMPONENT_IDENTITY,
            .mca_open_component = open_component,
        },
    .pmlm_init = init,
    .pmlm_finalize = finalize,
};

bool nw_front_end_serves(nw_subject_t subject, void *handle)
{
    (void)handle;
    return subject == NW_SUBJECT_MESSAGES && mca_pml.pml_send == nw_pml_send;
}
