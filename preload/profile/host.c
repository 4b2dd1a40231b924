#include "preload/profile/host.h"

#include "preload/loader/hide.h"
#include "preload/loader/lookup.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

typedef int comm_query_fn(uintptr_t comm, int *answer);
typedef int type_size_fn(uintptr_t type, int64_t *size);

/* All zero under a stand-in for MPI, as in a serial build of a solver. */
static struct {
    void *library;
    uintptr_t world;
    bool has_int_handles;
    comm_query_fn *comm_size;
    comm_query_fn *comm_test_inter;
    type_size_fn *type_size;
} host;

/* MPI_COMM_WORLD, or 0 in an unknown ABI. */
static uintptr_t world_of(const char *abi)
{
    if (strcmp(abi, "openmpi") == 0)
        return (uintptr_t)dlsym(RTLD_DEFAULT, "ompi_mpi_comm_world");
    return strcmp(abi, "mpich") == 0 ? 0x44000000 : strcmp(abi, "standard") == 0 ? 0x101 : 0;
}

static void find_host(void)
{
    void *const scope = nw_scope_of(NW_MARK_OF_MPI);
    host.library = scope ? nw_open_host(scope) : NULL;
    if (!host.library)
        return;
    const char *const abi = nw_abi_of(host.library);
    host.world = abi ? world_of(abi) : 0;
    host.has_int_handles = !abi || strcmp(abi, "mpich") == 0;
    host.comm_size = (comm_query_fn *)nw_find_entry(host.library, "PMPI_Comm_size");
    host.comm_test_inter = (comm_query_fn *)nw_find_entry(host.library, "PMPI_Comm_test_inter");
    host.type_size = (type_size_fn *)nw_find_entry(host.library, "PMPI_Type_size_x");
    nw_hide_stubs_lacking_in(host.library);
}

/* A script may put the preload first. It then takes this for any profiler, whose MPI_X must come
 * back by PMPI_X: the host's own MPI_X would pass nearwire by. */
nw_entry_fn *nw_find_next(const char *symbol)
{
    static pthread_mutex_t mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    pthread_mutex_lock(&mutex);
    if (!host.library)
        find_host();
    nw_entry_fn *next = nw_require_entry(symbol);
    char shifted[64];
    snprintf(shifted, sizeof shifted, "P%s", symbol);
    if (host.library && next == nw_find_entry(host.library, symbol) && dlsym(host.library, shifted))
        next = nw_find_entry(RTLD_DEFAULT, shifted);
    pthread_mutex_unlock(&mutex);
    return next;
}

int nw_world_size(void)
{
    int size = 0;
    if (host.world)
        host.comm_size(host.world, &size);
    return size;
}

/* With a count of 0, a host may accept a type that is not one. */
int64_t nw_bytes(int64_t count, uintptr_t type)
{
    int64_t size = 0;
    if (count > 0 && (!host.type_size || host.type_size(type, &size) != 0))
        return NW_UNSIZED;
    return count * size;
}

int64_t nw_mean_bytes(uintptr_t counts, bool are_wide, uintptr_t type, uintptr_t comm)
{
    int is_inter = true;
    int size = 0;
    if (!host.world || host.comm_test_inter(comm, &is_inter) || is_inter ||
        host.comm_size(comm, &size))
        return NW_UNSIZED;
    int64_t sum = 0;
    for (int i = 0; i < size; i++)
        sum += are_wide ? ((int64_t *)nw_pointer(counts))[i] : ((int *)nw_pointer(counts))[i];
    const int64_t bytes = nw_bytes(sum, type);
    return bytes > 0 && size > 0 ? bytes / size : bytes;
}

/* No buffer lies at either ABI's value. */
bool nw_is_in_place(uintptr_t buffer)
{
    return buffer == 1 || buffer == UINTPTR_MAX;
}

uintptr_t nw_handle_at(uintptr_t address)
{
    const void *const handle = nw_pointer(address);
    return host.has_int_handles ? *(const unsigned *)handle : *(const uintptr_t *)handle;
}
