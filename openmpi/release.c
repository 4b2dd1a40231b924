/* Open MPI's internal structures change between releases, even within 5.0, and with the options
 * that it was configured with. Its classes carry their sizes, which shows such a change. */
#include "openmpi/release.h"

#include "mpi/trial.h"

#include "ompi/datatype/ompi_datatype.h"
#include "ompi/mca/coll/coll.h"
#include "ompi/mca/hook/base/base.h"
#include "ompi/message/message.h"
#include "ompi/op/op.h"
#include "ompi/proc/proc.h"
#include "ompi/request/request.h"
#include "ompi/runtime/mpiruntime.h"
#include "ompi/win/win.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define TEXT(value) #value
#define SERIES(major, minor) "Open MPI v" TEXT(major) "." TEXT(minor) "."
#define OWN_SERIES SERIES(OMPI_MAJOR_VERSION, OMPI_MINOR_VERSION)
#define LAYOUT(type) OBJ_CLASS(type), sizeof(type)

static const struct {
    const opal_class_t *running;
    size_t size;
} layouts[] = {
    {LAYOUT(ompi_communicator_t)},    {LAYOUT(ompi_datatype_t)}, {LAYOUT(ompi_group_t)},
    {LAYOUT(ompi_message_t)},         {LAYOUT(ompi_op_t)},       {LAYOUT(opal_proc_t)},
    {LAYOUT(ompi_request_t)},         {LAYOUT(ompi_win_t)},      {LAYOUT(opal_convertor_t)},
    {LAYOUT(opal_free_list_t)},
#ifdef NW_PLUGIN_coll
    {LAYOUT(mca_coll_base_module_t)},
#endif
};

/* It serves the job instead, unless the job insists on the plug-ins. */
static bool preload_takes_over(void)
{
    const char *preloaded = getenv("LD_PRELOAD");
    const char *pml = getenv("OMPI_MCA_pml");
    return preloaded && strstr(preloaded, "libnearwire") && !(pml && strcmp(pml, "nearwire") == 0);
}

static int refuse(const char *running, const char *difference)
{
    if (preload_takes_over())
        return OMPI_ERR_NOT_AVAILABLE;
    fprintf(stderr,
            "nearwire: the " NW_PLUGIN " plug-in was built for " OWN_SERIES "%d and cannot serve "
            "this %.*s, whose %s differs; build nearwire against this Open MPI\n",
            OMPI_RELEASE_VERSION, (int)strcspn(running, ","), running, difference);
    return OMPI_ERR_NOT_AVAILABLE;
}

int nw_mpi_check_release(void)
{
    if (getenv(NW_TRY_WITHOUT))
        return OMPI_ERR_NOT_AVAILABLE;
    char running[MPI_MAX_LIBRARY_VERSION_STRING] = "";
    PMPI_Get_library_version(running, &(int){0});
    if (strncmp(running, OWN_SERIES, strlen(OWN_SERIES)) != 0)
        return refuse(running, "plug-in interface");
    for (size_t i = 0; i < sizeof layouts / sizeof *layouts; i++)
        if (layouts[i].running->cls_sizeof != layouts[i].size)
            return refuse(running, layouts[i].running->cls_name);
    return OMPI_SUCCESS;
}

static int (*close_plugin)(void);

static void after_finalize(void)
{
    /* A session can outlast MPI_Finalize. */
    if (close_plugin && !ompi_rte_initialized)
        close_plugin();
}

/* Open MPI drops its hooks when it unloads the plug-ins. */
void nw_mpi_close_at_finalize(int (*close)(void))
{
    static ompi_hook_base_component_t hook = {.hookm_mpi_finalize_bottom = after_finalize};
    close_plugin = close;
    if (close)
        ompi_hook_base_register_callbacks(&hook);
}
