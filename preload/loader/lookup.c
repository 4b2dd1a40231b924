#include "preload/loader/lookup.h"

#include <dlfcn.h>
#include <link.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *nw_file_of(const void *address)
{
    Dl_info object = {0};
    dladdr(address, &object);
    return object.dli_fname;
}

nw_entry_fn *nw_find_entry(void *scope, const char *symbol)
{
    nw_entry_fn *entry = NULL;
    *(void **)&entry = dlsym(scope, symbol);
    return entry;
}

/* Python opens libmpi with RTLD_LOCAL. */
void *nw_scope_of(const char *symbol)
{
    if (dlsym(RTLD_NEXT, symbol))
        return RTLD_NEXT;
    struct link_map *object = NULL;
    dladdr1(__func__, &(Dl_info){0}, (void **)&object, RTLD_DL_LINKMAP);
    while (object && (object = object->l_next)) {
        void *const scope = dlopen(object->l_name, RTLD_LAZY | RTLD_NOLOAD);
        if (scope && dlsym(scope, symbol))
            return scope;
        if (scope)
            dlclose(scope);
    }
    return NULL;
}

nw_entry_fn *nw_require_entry(const char *symbol)
{
    void *const scope = nw_scope_of(symbol);
    nw_entry_fn *const entry = scope ? nw_find_entry(scope, symbol) : NULL;
    if (entry)
        return entry;
    fprintf(stderr, "nearwire: the program has called %s, which no library defines\n", symbol);
    abort();
}

/* Open MPI's handles are symbols, which the back end has to see. */
void *nw_open_host(void *scope)
{
    return dlopen(nw_file_of(dlsym(scope, NW_MARK_OF_MPI)), RTLD_LAZY | RTLD_NOLOAD | RTLD_GLOBAL);
}

/* The two queries may come before MPI_Init. */
const char *nw_abi_of(void *library)
{
    enum {
        LONGEST_VERSION = 8192
    };
    int (*get_abi_version)(int *, int *) =
        (int (*)(int *, int *))nw_find_entry(library, "PMPI_Abi_get_version");
    int major = -1;
    if (get_abi_version)
        get_abi_version(&major, &(int){0});
    if (major >= 0)
        return major == 1 ? "standard" : NULL;
    if (dlsym(library, "ompi_mpi_comm_world"))
        return "openmpi";
    static char version[LONGEST_VERSION + 1];
    ((int (*)(char *, int *))nw_find_entry(library, NW_MARK_OF_MPI))(version, &(int){0});
    version[strcspn(version, "\n")] = '\0'; /* a wrapper goes on to name the MPI within it */
    const bool is_mpich =
        strstr(version, "MPICH") || strstr(version, "MVAPICH") || strstr(version, "Intel(R) MPI");
    return is_mpich ? "mpich" : NULL;
}
