/* In doubt these say yes: standing aside costs speed, and not doing so can cost the job. */
#include "preload/causes.h"

#include "mpi/datatype.h"
#include "mpi/devices.h"
#include "preload/host.h"

#include <nearwire/job.h>

#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>

/* Its launcher gives a host's options to the ranks in these. */
static const struct {
    const char *variable;
    nw_cause_t cause;
} options[] = {
    {"OMPI_MCA_mpi_ft_enable", NW_CAUSE_FAULT_TOLERANCE},
    {"MPIR_CVAR_ENABLE_FT", NW_CAUSE_FAULT_TOLERANCE},
    {"OMPI_MCA_pml_monitoring_enable", NW_CAUSE_MONITORING},
    {"I_MPI_OFFLOAD", NW_CAUSE_DEVICE_MEMORY},
};

/* Not 0, false, no or off. */
static bool is_on(const char *value)
{
    return value && !strchr("0fFnN", value[0]) && strcasecmp(value, "off") != 0;
}

static bool supports(const char *query)
{
    int (*function)(void) = NULL;
    *(void **)&function = dlsym(nw_host.library, query);
    return function && function();
}

/* The standard ABI has no queries. Open MPI's know nothing of what UCX can do. */
static bool can_move_device_memory(void)
{
    const bool is_unknown = !dlsym(nw_host.library, "MPIX_Query_cuda_support") ||
                            (NW_BY_ABI(false, true, false) && nw_is_ucx_loaded());
    return ((is_unknown || supports("MPIX_Query_cuda_support")) && nw_mpi_has_cuda_device()) ||
           ((is_unknown || supports("MPIX_Query_hip_support") ||
             supports("MPIX_Query_rocm_support")) &&
            nw_mpi_has_rocm_device()) ||
           supports("MPIX_Query_ze_support");
}

unsigned nw_find_causes(void)
{
    unsigned causes = can_move_device_memory() ? NW_CAUSE_DEVICE_MEMORY : 0;
    for (size_t i = 0; i < NW_COUNT_OF(options); i++)
        causes |= is_on(getenv(options[i].variable)) ? options[i].cause : 0;
    /* The program has joined a job by itself, and there can be only one. */
    return causes | (nw_world() ? NW_CAUSE_FAILURE : 0);
}

static const ElfW(Dyn) * dynamic_section_of(const struct dl_phdr_info *object)
{
    for (const ElfW(Phdr) *segment = object->dlpi_phdr;
         segment < object->dlpi_phdr + object->dlpi_phnum; segment++)
        if (segment->p_type == PT_DYNAMIC)
            return nw_mpi_at(object->dlpi_addr, (ptrdiff_t)segment->p_vaddr);
    return NULL;
}

/* In C or in Fortran. The host's own libraries always do. */
static int names_notifications(struct dl_phdr_info *object, size_t unused_size, void *unused)
{
    static const char name[] = "_create_notify";
    (void)unused_size, (void)unused;
    uintptr_t names = 0;
    size_t size = 0;
    for (const ElfW(Dyn) *entry = dynamic_section_of(object); entry && entry->d_tag != DT_NULL;
         entry++) {
        names = entry->d_tag == DT_STRTAB ? entry->d_un.d_ptr : names;
        size = entry->d_tag == DT_STRSZ ? entry->d_un.d_val : size;
    }
    /* The dynamic linker relocates it only where it can write. */
    names += names < object->dlpi_addr ? object->dlpi_addr : 0;
    return !strstr(object->dlpi_name, "/libmpi.") && !strstr(object->dlpi_name, "/libmpifort.") &&
           !strstr(object->dlpi_name, "/libmpi_") &&
           memmem(nw_mpi_at(names, 0), size, name, strlen(name));
}

static bool may_notify;

static void search_for_notifications(void)
{
    may_notify = dlsym(nw_host.library, "PMPIX_Win_create_notify") &&
                 dl_iterate_phdr(names_notifications, NULL);
}

bool nw_may_notify_through_windows(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, search_for_notifications);
    return may_notify;
}
