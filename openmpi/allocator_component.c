/* The first plug-in: the ranks agree here on what nearwire serves and what Open MPI keeps.
 *
 * It allocates nothing. Open MPI opens the allocators once it can reach the launcher and before it
 * starts any transport, and closes them after all that nearwire serves. Transports that the job
 * will not use are kept from starting, because they probe for fabrics, need room in /dev/shm and
 * open the process to ptrace by everyone. */
#include "mpi/result.h"
#include "openmpi/causes.h"
#include "openmpi/parameters.h"
#include "openmpi/release.h"

#include "ompi/mca/coll/base/base.h"
#include "ompi/mca/osc/base/base.h"
#include "ompi/mca/pml/base/base.h"
#include "ompi/proc/proc.h"
#include "opal/mca/allocator/allocator.h"
#include "opal/mca/btl/base/base.h"
#include "opal/runtime/opal_progress.h"

#include <nearwire/job.h>

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NAME "nearwire"

static bool can_load(mca_base_framework_t *framework)
{
    const char *stem = nw_mca_file(framework, NAME);
    if (!stem)
        return false;
    char file[PATH_MAX];
    snprintf(file, sizeof file, "%s.so", stem);
    void *plugin = dlopen(file, RTLD_LAZY);
    if (plugin)
        dlclose(plugin);
    return plugin != NULL;
}

static bool is_on(mca_base_framework_t *framework)
{
    return nw_mca_allows(framework, NAME) && can_load(framework);
}

/* btl_tcp_if_include or _exclude, as nearwire spells it. An excluded name stands for all that
 * begin with it. NULL, or for the caller to free. */
static char *tcp_interfaces(void)
{
    char *included = nw_mca_text("opal", "btl", "tcp", "if_include");
    char *excluded = included ? NULL : nw_mca_text("opal", "btl", "tcp", "if_exclude");
    if (!excluded)
        return included;
    char *rules = malloc(3 * strlen(excluded) + sizeof "^*");
    char *end = rules;
    for (char *list = excluded; rules && list;) {
        const char *item = strsep(&list, ",");
        if (*item)
            end += sprintf(end, "%c%s%s", end == rules ? '^' : ',', item,
                           strchr(item, '/') ? "" : "*");
        *end = '\0';
    }
    free(excluded);
    return rules;
}

static void agree(bool has_messages)
{
    char *interfaces = tcp_interfaces();
    pmix_nspace_t parent;
    const nw_host_t host = {
        .rank = (int)OMPI_PROC_MY_NAME->vpid,
        .causes = nw_mpi_find_causes() | (has_messages ? 0 : NW_CAUSE_MESSAGES_OFF) |
                  (is_on(&ompi_coll_base_framework) ? 0 : NW_CAUSE_COLLECTIVES_OFF) |
                  (is_on(&ompi_osc_base_framework) ? 0 : NW_CAUSE_WINDOWS_OFF),
        .tcp_interfaces = interfaces,
        .parent_job = nw_mpi_parent_job(parent),
        .singleton_job = nw_mpi_singleton_job(),
        .yields = &opal_progress_yield_when_idle,
        .largest_buffered = nw_mpi_find_largest_buffered(),
    };
    const nw_result_t result = nw_host_open(&host);
    free(interfaces);
    if (result != NW_OK)
        nw_mpi_print_error();
    if (result == NW_ERR_FORMAT)
        ompi_rte_abort(EXIT_FAILURE, NULL);
}

/* The point-to-point plug-in leaves the job. */
static bool join(void)
{
    if (nw_init() == NW_OK)
        return true;
    nw_mpi_print_error();
    nw_host_leave(NW_CAUSE_FAILURE);
    return false;
}

static void keep_stock_components_out(void)
{
    nw_mca_select(&ompi_pml_base_framework, NAME);
    if (!nw_serves(NW_SERVICE_WINDOWS))
        return;
    /* The shared windows that nearwire cannot make go to osc/sm, which needs no transport. */
    mca_base_framework_t *osc = &ompi_osc_base_framework;
    nw_mca_select(osc, nw_mca_offers(osc, "sm") ? NAME ",sm" : NAME);
    /* If MPI_T has loaded the transports, a tool may count on their variables. */
    if (!mca_base_framework_is_registered(&opal_btl_base_framework))
        nw_mca_select(&opal_btl_base_framework, "self");
    mca_base_framework_t *single_copy = NW_MPI_SINGLE_COPY_FRAMEWORK;
    if (single_copy)
        nw_mca_select(single_copy, "^cma,knem,xpmem");
}

/* A selection that names nearwire, as `nearwire mpirun`'s does, would leave Open MPI no choice. */
static void let_stock_component_in(mca_base_framework_t *framework)
{
    if (nw_mca_selects_only(framework, NAME))
        nw_mca_select(framework, "^" NAME);
    else
        nw_mca_load(framework);
}

/* Under `nearwire mpirun`, or `--mca pml nearwire`, a failure ends the job. */
static void decide(bool is_required)
{
    agree(is_required || is_on(&ompi_pml_base_framework));
    const bool has_failed = nw_serves(NW_SERVICE_MESSAGES) && !join();
    if (has_failed && is_required)
        ompi_rte_abort(EXIT_FAILURE, NULL);
    if (nw_serves(NW_SERVICE_MESSAGES))
        keep_stock_components_out();
    else if (is_required)
        let_stock_component_in(&ompi_pml_base_framework);
    if (!nw_serves(NW_SERVICE_WINDOWS) && nw_mca_selects_only(&ompi_osc_base_framework, NAME))
        let_stock_component_in(&ompi_osc_base_framework);
}

static int close_component(void)
{
    nw_mpi_close_at_finalize(NULL);
    nw_host_close();
    return OMPI_SUCCESS;
}

static int open_component(void)
{
    mca_base_framework_t *pml = &ompi_pml_base_framework;
    if (nw_mpi_check_release() != OMPI_SUCCESS)
        return OMPI_ERR_NOT_AVAILABLE;
    const bool is_required = nw_mca_selects_only(pml, NAME);
    if (is_required && !can_load(pml))
        return OMPI_ERR_NOT_AVAILABLE; /* Open MPI will say why */
    /* Meanwhile the selection is the one that the job would have without `nearwire mpirun`. */
    char *given = nw_mca_copy_variable(pml);
    if (is_required)
        nw_mca_assume(pml, getenv("OMPI_MCA_nearwire_replaced_pml"));
    decide(is_required);
    nw_mca_set_variable(pml, given);
    free(given);
    nw_mpi_close_at_finalize(close_component);
    return OMPI_SUCCESS;
}

NW_API mca_allocator_base_component_t mca_allocator_nearwire_component = {
    .allocator_version =
        {
            MCA_ALLOCATOR_BASE_VERSION_2_0_0,
            NW_COMPONENT_IDENTITY,
            .mca_open_component = open_component,
            .mca_close_component = close_component,
        },
};
