/* The library in LD_PRELOAD. It needs only libc and does nothing until an MPI call, so any process
 * can load it. Then it finds the host's libmpi, and opens the back end for that ABI. */
#include "preload/loader/hide.h"
#include "preload/loader/stub.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

nw_slot_t nw_mpi_slots[NW_CALL_COUNT];
nw_slot_t nw_pmpi_slots[NW_CALL_COUNT];

/* Every MPI has it, and it has no stub. */
static const char mark_of_mpi[] = "PMPI_Get_library_version";

static Dl_info object_of(const void *address)
{
    Dl_info object = {0};
    dladdr(address, &object);
    return object;
}

static nw_entry_fn *find_entry(void *scope, const char *symbol)
{
    nw_entry_fn *entry = NULL;
    *(void **)&entry = dlsym(scope, symbol);
    return entry;
}

/* What to give dlsym to find another's symbol, or NULL. Python opens libmpi with RTLD_LOCAL. */
static void *scope_of(const char *symbol)
{
    if (dlsym(RTLD_NEXT, symbol))
        return RTLD_NEXT;
    const struct link_map *object = NULL;
    dlinfo(dlopen(NULL, RTLD_LAZY), RTLD_DI_LINKMAP, &object);
    const char *const own_name = object_of(mark_of_mpi).dli_fname;
    while (object && (object = object->l_next)) {
        void *const scope = dlopen(object->l_name, RTLD_LAZY | RTLD_NOLOAD);
        if (scope && strcmp(object->l_name, own_name) != 0 && dlsym(scope, symbol))
            return scope;
        if (scope)
            dlclose(scope);
    }
    return NULL;
}

/* The two queries may come before MPI_Init. NULL is an ABI that has no back end. */
static const char *abi_of(void *library)
{
    enum {
        LONGEST_VERSION = 8192
    };
    int (*get_abi_version)(int *, int *) =
        (int (*)(int *, int *))find_entry(library, "PMPI_Abi_get_version");
    int major = -1;
    if (get_abi_version)
        get_abi_version(&major, &(int){0});
    if (major >= 0)
        return major == 1 ? "standard" : NULL;
    if (dlsym(library, "ompi_mpi_comm_world"))
        return "openmpi";
    static char version[LONGEST_VERSION + 1];
    ((int (*)(char *, int *))find_entry(library, mark_of_mpi))(version, &(int){0});
    const bool is_mpich =
        strstr(version, "MPICH") || strstr(version, "MVAPICH") || strstr(version, "Intel(R) MPI");
    return is_mpich ? "mpich" : NULL;
}

/* A site may name a link to this library, so the back ends lie beside what that leads to. */
static nw_entry_fn *const *open_backend(void *library)
{
    const char *const abi = abi_of(library);
    char own_path[PATH_MAX];
    if (!abi || !realpath(object_of(mark_of_mpi).dli_fname, own_path))
        return NULL;
    *strrchr(own_path, '/') = '\0';
    char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "%s/" NW_BACKEND_DIR "/%s.so", own_path, abi);
    void *const backend = dlopen(path, RTLD_NOW);
    if (backend)
        return ((nw_backend_open_fn *)find_entry(backend, "nw_backend_open"))(library);
    fprintf(stderr, "nearwire: this process runs on its own MPI: %s\n", dlerror());
    return NULL;
}

/* MPI_X goes to a profiler if there is one, whose PMPI_X comes back here. */
static void fill_slots(void *scope)
{
    /* Open MPI's handles are symbols, which the back end has to see. */
    void *const library = dlopen(object_of(dlsym(scope, mark_of_mpi)).dli_fname,
                                 RTLD_LAZY | RTLD_NOLOAD | RTLD_GLOBAL);
    if (!library)
        return;
    nw_entry_fn *const *const entries = open_backend(library);
    for (size_t i = 0; i < NW_CALL_COUNT; i++) {
        const char *const mpi_name = nw_pmpi_names[i] + 1;
        nw_entry_fn *const hosts = find_entry(library, nw_pmpi_names[i]);
        nw_entry_fn *const next = find_entry(scope, mpi_name);
        nw_pmpi_slots[i] = hosts && entries ? entries[i] : hosts;
        nw_mpi_slots[i] = next == find_entry(library, mpi_name) && hosts ? nw_pmpi_slots[i] : next;
    }
    nw_hide_stubs_lacking_in(scope);
}

nw_entry_fn *nw_fill_slot(nw_slot_t *slot, const char *symbol)
{
    static pthread_mutex_t mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    static bool has_host;
    pthread_mutex_lock(&mutex);
    void *scope = has_host ? NULL : scope_of(mark_of_mpi);
    if (scope) {
        has_host = true;
        fill_slots(scope);
    }
    /* Such as the stand-in for MPI in a serial build of a solver. */
    if (!*slot && (scope = scope_of(symbol)))
        *slot = find_entry(scope, symbol);
    pthread_mutex_unlock(&mutex);
    if (*slot)
        return *slot;
    fprintf(stderr, "nearwire: the program has called %s, which no library defines\n", symbol);
    abort();
}
