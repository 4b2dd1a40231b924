/* The library in LD_PRELOAD. It needs only libc and does nothing until an MPI call, so any process
 * can load it. Then it finds the host's libmpi, and opens the back end for that ABI. */
#include "mpi/trial.h"
#include "preload/loader/hide.h"
#include "preload/loader/lookup.h"
#include "preload/loader/stub.h"

#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

nw_slot_t nw_mpi_slots[NW_CALL_COUNT];
nw_slot_t nw_pmpi_slots[NW_CALL_COUNT];

static void stand_aside(void *library)
{
    for (size_t i = 0; i < NW_CALL_COUNT; i++) {
        if (i == NW_CALL_Finalize)
            continue;
        nw_entry_fn *const hosts = nw_find_entry(library, nw_pmpi_names[i]);
        if (nw_mpi_slots[i] == nw_pmpi_slots[i])
            nw_mpi_slots[i] = hosts;
        nw_pmpi_slots[i] = hosts;
    }
}

/* A site may name a link to this library, so the back ends lie beside what that leads to. */
static nw_entry_fn *const *open_backend(void *library)
{
    const char *const abi = nw_abi_of(library);
    char own_path[PATH_MAX];
    if (!abi || getenv(NW_TRY_WITHOUT) || !realpath(nw_file_of(__func__), own_path))
        return NULL;
    *strrchr(own_path, '/') = '\0';
    char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "%s/" NW_BACKEND_DIR "/%s.so", own_path, abi);
    void *const backend = dlopen(path, RTLD_NOW);
    if (backend)
        return ((nw_backend_open_fn *)nw_find_entry(backend, "nw_backend_open"))(library,
                                                                                 stand_aside);
    fprintf(stderr, "nearwire: this process runs on its own MPI: %s\n", dlerror());
    return NULL;
}

/* MPI_X goes to a profiler if there is one, whose PMPI_X comes back here. */
static void fill_slots(void *scope)
{
    void *const library = nw_open_host(scope);
    if (!library)
        return;
    nw_entry_fn *const *const entries = open_backend(library);
    for (size_t i = 0; i < NW_CALL_COUNT; i++) {
        const char *const mpi_name = nw_pmpi_names[i] + (nw_pmpi_names[i][0] == 'P');
        nw_entry_fn *const hosts = nw_find_entry(library, nw_pmpi_names[i]);
        nw_entry_fn *const next = nw_find_entry(scope, mpi_name);
        nw_pmpi_slots[i] = hosts && entries ? entries[i] : hosts;
        nw_mpi_slots[i] =
            next == nw_find_entry(library, mpi_name) && hosts ? nw_pmpi_slots[i] : next;
    }
    nw_hide_stubs_lacking_in(scope);
}

nw_entry_fn *nw_fill_slot(nw_slot_t *slot, const char *symbol)
{
    static pthread_mutex_t mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    static bool has_host;
    pthread_mutex_lock(&mutex);
    void *scope = has_host ? NULL : nw_scope_of(NW_MARK_OF_MPI);
    if (scope) {
        has_host = true;
        fill_slots(scope);
    }
    /* Such as the stand-in for MPI in a serial build of a solver. */
    if (!*slot)
        *slot = nw_require_entry(symbol);
    pthread_mutex_unlock(&mutex);
    return *slot;
}
