#include "cli/try_environment.h"

#include "cli/program.h"
#include "cli/text.h"
#include "mpi/trial.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PML "OMPI_MCA_pml"

nw_result_t find_profiler(char path[PATH_MAX])
{
    return find_own_file(PROFILER_FROM_COMMAND, path);
}

/* Of any installation of nearwire. */
static bool is_preload(const char *path)
{
    return fnmatch("libnearwire*-preload.so", basename(path), 0) == 0;
}

static bool is_plugin_folder(const char *folder)
{
    char *plugin = join(folder, "/", "mca_pml_nearwire.so");
    const bool is_there = access(plugin, F_OK) == 0;
    free(plugin);
    return is_there;
}

/* The variable stays set, since an outer `nearwire exec` may have listed it for other nodes. */
static void remove_items(const char *variable, const char *separators,
                         bool (*is_ours)(const char *))
{
    const char *value = getenv(variable);
    if (!value)
        return;
    char *items = require_memory(strdup(value));
    char *rest = NULL;
    setenv(variable, "", 1);
    for (char *item = strtok_r(items, separators, &rest); item;
         item = strtok_r(NULL, separators, &rest))
        if (!is_ours(item))
            extend_variable(variable, ":", item);
    free(items);
}

/* Told to stand aside, they would still take time to load. And Open MPI must not insist on them. */
static void remove_plugins(void)
{
    remove_items("OMPI_MCA_mca_base_component_path", ":", is_plugin_folder);
    remove_items("OMPI_MCA_opal_mca_base_component_path", ":", is_plugin_folder);
    const char *pml = getenv(PML);
    const char *replaced = getenv("OMPI_MCA_nearwire_replaced_pml");
    if (!pml || strcmp(pml, "nearwire") != 0)
        return;
    if (replaced)
        setenv(PML, replaced, 1);
    else
        unsetenv(PML);
}

void enter_run(bool has_nearwire, const char *profiles)
{
    unsetenv(NW_TRY_WITHOUT);
    unsetenv(NW_TRY_PROFILE);
    /* In a profiled run, `nearwire exec` puts it back after the profiler. */
    if (!has_nearwire || profiles)
        remove_items("LD_PRELOAD", ": ", is_preload);
    if (!has_nearwire) {
        setenv(NW_TRY_WITHOUT, "1", 1);
        remove_plugins();
    }
    if (profiles)
        setenv(NW_TRY_PROFILE, profiles, 1);
}

bool is_without_nearwire(void)
{
    return getenv(NW_TRY_WITHOUT);
}

const char **join_trial(char **arguments, const char **variables)
{
    char path[PATH_MAX];
    if (is_without_nearwire())
        *variables++ = NW_TRY_WITHOUT;
    if (getenv(NW_TRY_PROFILE) && find_profiler(path) == NW_OK) {
        *variables++ = NW_TRY_PROFILE;
        enable_preload(arguments, path, variables);
    }
    while (*variables)
        variables++;
    return variables;
}
