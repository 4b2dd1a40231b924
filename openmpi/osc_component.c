/* The one-sided plug-in as Open MPI loads it: making and freeing windows. It uses the
 * point-to-point plug-in's communicators, and stands aside without it. */
#include "mpi/trial.h"
#include "openmpi/comm.h"
#include "openmpi/osc.h"
#include "openmpi/osc_kernels.h"

#include "ompi/mca/osc/base/base.h"

#include <nearwire/coll.h>

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    PRIORITY = 200
};

/* An empty part has an address only if it lies between its neighbours. */
static void *base_of(const nw_osc_module_t *module, int rank)
{
    const bool has_none = module->kind == NW_WIN_SHARED && nw_win_size(module->win, rank) == 0;
    return has_none ? NULL : nw_win_base(module->win, rank);
}

static int shared_query(ompi_win_t *window, int rank, size_t *size, int *unit, void *base)
{
    const nw_osc_module_t *module = nw_osc_module(window);
    const int count = ompi_group_size(window->w_group);
    *size = 0;
    if (window->w_flavor != MPI_WIN_FLAVOR_SHARED)
        return MPI_ERR_RMA_FLAVOR;
    if (rank == MPI_PROC_NULL) {
        rank = 0;
        while (rank < count && nw_win_size(module->win, rank) == 0)
            rank++;
    }
    *size = nw_win_size(module->win, rank);
    *unit = rank < count ? module->units[rank] : 0;
    *(void **)base = base_of(module, rank);
    return MPI_SUCCESS;
}

static int attach_result(const ompi_win_t *window, nw_result_t result, int error)
{
    if (window->w_flavor != MPI_WIN_FLAVOR_DYNAMIC)
        return MPI_ERR_RMA_FLAVOR;
    return result == NW_OK ? MPI_SUCCESS : error;
}

/* Open MPI attaches whole pages, so an access may run past the range to the end of its last. */
static int attach(ompi_win_t *window, void *base, size_t size)
{
    const size_t slack = size > 0 ? -((uintptr_t)base + size) % (size_t)getpagesize() : 0;
    return attach_result(window, nw_win_attach(nw_osc_win(window), base, size + slack),
                         MPI_ERR_RMA_ATTACH);
}

static int detach(ompi_win_t *window, const void *base)
{
    return attach_result(window, nw_win_detach(nw_osc_win(window), base), MPI_ERR_BASE);
}

/* Open MPI keeps the handle after a failure, so it is marked as freed. */
static int free_window(ompi_win_t *window)
{
    const nw_result_t result = nw_win_free(nw_osc_win(window));
    window->w_flags |= OMPI_WIN_FREED;
    free(nw_osc_module(window));
    return nw_osc_result(result);
}

static nw_win_kind_t kind_of(int flavor, opal_info_t *info)
{
    bool may_have_gaps = false;
    int is_given = 0;
    char key[] = "alloc_shared_noncontig";
    switch (flavor) {
    case MPI_WIN_FLAVOR_CREATE:
        return NW_WIN_OWN;
    case MPI_WIN_FLAVOR_DYNAMIC:
        return NW_WIN_DYNAMIC;
    case MPI_WIN_FLAVOR_ALLOCATE:
        return NW_WIN_ALLOCATED;
    default:
        opal_info_get_bool(info, key, &may_have_gaps, &is_given);
        return is_given && may_have_gaps ? NW_WIN_SHARED : NW_WIN_CONTIGUOUS;
    }
}

/* The hint counts only if all ranks give it. */
static nw_result_t create(nw_osc_module_t *module, nw_comm_t *comm, nw_win_options_t options,
                          int unit)
{
    nw_result_t result = nw_allgather(comm, &unit, module->units, sizeof unit);
    if (result == NW_OK && (options.kind == NW_WIN_SHARED || options.kind == NW_WIN_CONTIGUOUS)) {
        int32_t has_gaps = options.kind == NW_WIN_SHARED;
        result = nw_allreduce(comm, &has_gaps, &has_gaps, 1, NW_INT32, NW_MIN);
        options.kind = has_gaps ? NW_WIN_SHARED : NW_WIN_CONTIGUOUS;
    }
    module->kind = options.kind;
    return result == NW_OK ? nw_win_create(comm, &options, &module->win) : result;
}

// NOLINTNEXTLINE(readability-non-const-parameter): the type is Open MPI's
static nw_mpi_info_text_t accept_hint(opal_infosubscriber_t *window, nw_mpi_info_text_t key,
                                      nw_mpi_info_text_t value)
{
    (void)window, (void)key;
    return value;
}

/* MPI_Win_get_info shows only the keys that somebody has subscribed to. These are Open MPI's. */
static void show_hints(ompi_win_t *window, int flavor)
{
    static struct {
        bool is_for_shared;
        char key[sizeof "alloc_shared_noncontig"];
        char value[sizeof "false"];
    } defaults[] = {{false, "no_locks", "false"},
                    {true, "alloc_shared_noncontig", "false"},
                    {true, "blocking_fence", "true"}};
    for (size_t i = 0; i < sizeof defaults / sizeof *defaults; i++)
        if (defaults[i].is_for_shared == (flavor == MPI_WIN_FLAVOR_SHARED))
            opal_infosubscribe_subscribe(&window->super, defaults[i].key, defaults[i].value,
                                         accept_hint);
}

static void install(nw_osc_module_t *module, ompi_win_t *window, int flavor)
{
    module->base = (ompi_osc_base_module_t){.osc_win_shared_query = shared_query,
                                            .osc_win_attach = attach,
                                            .osc_win_detach = detach,
                                            .osc_free = free_window};
    nw_osc_add_copies(&module->base);
    nw_osc_add_updates(&module->base);
    nw_osc_add_epochs(&module->base);
    window->w_osc_module = &module->base;
    nw_win_relax(module->win, NW_RULE_LOCKS | NW_RULE_RANGES |
                                  (nw_osc_has_rules_of_sm(flavor) ? NW_RULE_EPOCHS : 0));
    show_hints(window, flavor);
}

/* NULL if the user has left it out. */
static const ompi_osc_base_component_t *find_osc_sm(void)
{
    mca_base_component_list_item_t *item = NULL;
    OPAL_LIST_FOREACH(item, &ompi_osc_base_framework.framework_components,
                      mca_base_component_list_item_t)
    if (strcmp(item->cli_component->mca_component_name, "sm") == 0)
        return (const ompi_osc_base_component_t *)item->cli_component;
    return NULL;
}

static int select_for(ompi_win_t *window, void **base, size_t size, int unit,
                      ompi_communicator_t *comm, opal_info_t *info, int flavor, int *model)
{
    nw_osc_module_t *module =
        calloc(1, sizeof *module + (size_t)comm->c_local_group->grp_proc_count * sizeof unit);
    if (!module)
        return MPI_ERR_NO_MEM;
    const nw_win_options_t options = {kind_of(flavor, info), size,
                                      flavor == MPI_WIN_FLAVOR_CREATE ? *base : NULL,
                                      nw_mpi_combine};
    const nw_result_t result = create(module, nw_pml_comm(comm), options, unit);
    if (result != NW_OK) {
        free(module);
        /* Ranks of one node that nearwire joins by a network, such as spawned ones, can still
         * share. */
        const ompi_osc_base_component_t *sm = result == NW_ERR_UNREACHABLE ? find_osc_sm() : NULL;
        if (sm && sm->osc_query(window, base, size, unit, comm, info, flavor) >= 0)
            return sm->osc_select(window, base, size, unit, comm, info, flavor, model);
        const int error = nw_osc_result(result);
        return result == NW_ERR_UNREACHABLE ? MPI_ERR_RMA_SHARED : error;
    }
    module->is_all_mapped = options.kind < NW_WIN_OWN;
    for (int rank = 0; rank < ompi_comm_size(comm); rank++)
        module->is_all_mapped &=
            nw_win_base(module->win, rank) || nw_win_size(module->win, rank) == 0;
    install(module, window, flavor);
    if (options.kind < NW_WIN_OWN)
        *base = base_of(module, ompi_comm_rank(comm));
    *model = MPI_WIN_UNIFIED;
    return MPI_SUCCESS;
}

static int query(ompi_win_t *window, void **base, size_t size, int unit, ompi_communicator_t *comm,
                 opal_info_t *info, int flavor)
{
    (void)window, (void)base, (void)size, (void)unit, (void)comm, (void)info, (void)flavor;
    return nw_serves(NW_SERVICE_WINDOWS) ? PRIORITY : -1;
}

static int init(bool has_progress_thread, bool has_threads)
{
    (void)has_progress_thread, (void)has_threads;
    nw_osc_list_kernels();
    return OMPI_SUCCESS;
}

static int finalize(void)
{
    return OMPI_SUCCESS;
}

/* Not in finalize, which comes while messages may still use a type that was compiled here. */
static int close_component(void)
{
    nw_ompi_forget_types();
    return OMPI_SUCCESS;
}

NW_API ompi_osc_base_component_t mca_osc_nearwire_component = {
    .osc_version =
        {
            OMPI_OSC_BASE_VERSION_3_0_0,
            NW_COMPONENT_IDENTITY,
            .mca_open_component = nw_mpi_check_release,
            .mca_close_component = close_component,
        },
    .osc_init = init,
    .osc_query = query,
    .osc_select = select_for,
    .osc_finalize = finalize,
};

bool nw_front_end_serves(nw_subject_t subject, void *handle)
{
    const ompi_win_t *window = handle;
    return subject == NW_SUBJECT_WINDOW && window->w_osc_module->osc_free == free_window;
}
