#include "verbs_btl/library.h"

#include "base/error.h"

#include <dlfcn.h>
#include <string.h>
#include <unistd.h>

#define ROW(field, symbol) {#symbol, &nw_ibv.field},

nw_ibv_t nw_ibv;

static const struct {
    const char *name;
    void *field;
} functions[] = {NW_IBV_FUNCTIONS(ROW)};

/* It is never unloaded, because the drivers that it loads in turn cannot be. */
nw_result_t nw_ibv_load(void)
{
    if (access("/dev/infiniband", F_OK) != 0)
        return NW_FAIL(NW_ERR_UNREACHABLE, "there is no RDMA device (no /dev/infiniband)");
    void *library = dlopen("libibverbs.so.1", RTLD_NOW | RTLD_NODELETE);
    if (!library)
        return NW_FAIL(NW_ERR_UNREACHABLE, "%s; install libibverbs1 and ibverbs-providers",
                       dlerror());
    for (size_t i = 0; i < NW_COUNT_OF(functions); i++) {
        const void *function = dlsym(library, functions[i].name);
        if (!function)
            return NW_FAIL(NW_ERR_UNREACHABLE, "libibverbs is too old: it lacks %s",
                           functions[i].name);
        memcpy(functions[i].field, &function, sizeof function);
    }
    return NW_OK;
}
