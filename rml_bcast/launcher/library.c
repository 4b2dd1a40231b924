#include "rml_bcast/launcher/library.h"

#include "base/error.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ROW(name) {"PMIx_" #name, &nw_pmix.name},

nw_pmix_t nw_pmix;

static const struct {
    const char *name;
    void *field;
} functions[] = {NW_PMIX_FUNCTIONS(ROW)};

/* Its symbols are global, for its own plug-ins. It is never unloaded. */
static nw_result_t load(int flags)
{
    void *library = dlopen("libpmix.so.2", RTLD_LAZY | RTLD_GLOBAL | RTLD_NODELETE | flags);
    if (!library) {
        const char *cause = dlerror();
        return NW_FAIL(NW_ERR_LAUNCHER, "%s; install PMIx, or add its folder to LD_LIBRARY_PATH",
                       cause ? cause : "libpmix is not loaded");
    }
    for (size_t i = 0; i < NW_COUNT_OF(functions); i++) {
        const void *function = dlsym(library, functions[i].name);
        if (!function)
            return NW_FAIL(NW_ERR_LAUNCHER, "libpmix lacks %s; nearwire needs PMIx 4.2 or later",
                           functions[i].name);
        memcpy(functions[i].field, &function, sizeof function);
    }
    return NW_OK;
}

nw_result_t nw_pmix_load(void)
{
    return load(0);
}

bool nw_pmix_is_running(void)
{
    return load(RTLD_NOLOAD) == NW_OK && nw_pmix.Initialized();
}

pmix_proc_t nw_pmix_process(const char *job, pmix_rank_t rank)
{
    pmix_proc_t process = {.rank = rank};
    snprintf(process.nspace, sizeof process.nspace, "%s", job);
    return process;
}

pmix_info_t nw_pmix_flag(const char *key)
{
    pmix_info_t flag = {0};
    nw_pmix.Info_load(&flag, key, &(bool){true}, PMIX_BOOL);
    return flag;
}

void nw_pmix_free_value(pmix_value_t *value)
{
    nw_pmix.Value_destruct(value);
    free(value);
}
