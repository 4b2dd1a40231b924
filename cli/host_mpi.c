#include "cli/host_mpi.h"

#include "base/compiler.h"
#include "base/error.h"
#include "cli/program.h"
#include "cli/text.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

/* A line of the loader's is "\tNAME => PATH (ADDRESS)", or "\tNAME => not found". */
static void note_library(char *line, void *context)
{
    host_mpi_t *mpi = context;
    /* The standard ABI's library has one name in both families. What it needs is listed later. */
    if (starts_with(line, "\tlibmpi.so.40 ") ||
        (starts_with(line, "\tlibopen-pal.so") && mpi->library[0]))
        mpi->family = FAMILY_OPEN_MPI;
    if (!starts_with(line, "\tlibmpi.so") && !starts_with(line, "\tlibmpich.so") &&
        !starts_with(line, "\tlibmpi_abi.so"))
        return;
    if (mpi->family == FAMILY_UNKNOWN)
        mpi->family = FAMILY_MPICH;
    const char *arrow = strstr(line, " => ");
    char *address = strrchr(line, '(');
    if (!arrow || !address || mpi->library[0])
        return;
    address[-1] = '\0';
    if (!realpath(arrow + strlen(" => "), mpi->library))
        mpi->library[0] = '\0';
}

/* Asks the dynamic loader, as ldd does. Launchers also look for a program in this folder. */
static void trace_libraries(const char *name, host_mpi_t *mpi)
{
    char found[PATH_MAX];
    char path[PATH_MAX];
    Dl_info loader;
    const void *in_loader = (void *)getauxval(AT_BASE); // NOLINT(performance-no-int-to-ptr)
    if (realpath(find_program(name, found) ? found : name, path) && is_executable_file(path) &&
        program_links(path, "lib") && dladdr(in_loader, &loader))
        read_output((const char *[]){loader.dli_fname, path, NULL}, "LD_TRACE_LOADED_OBJECTS",
                    note_library, mpi);
}

host_mpi_t identify_mpi(char *const *words)
{
    for (; *words; words++) {
        host_mpi_t mpi = {.program = *words};
        trace_libraries(*words, &mpi);
        if (mpi.family != FAMILY_UNKNOWN)
            return mpi;
    }
    return (host_mpi_t){0};
}

/* Splits the path without links into its folder, left in `folder`, and the name, returned. */
static const char *resolve(const char *path, char folder[PATH_MAX])
{
    if (!realpath(path, folder))
        snprintf(folder, PATH_MAX, "/");
    char *slash = strrchr(folder, '/');
    *slash = '\0';
    return slash + 1;
}

bool is_orterun(const char *path)
{
    char folder[PATH_MAX];
    return strcmp(resolve(path, folder), "orterun") == 0;
}

mpi_family_t family_of_launcher(const char *path)
{
    char folder[PATH_MAX];
    const char *name = resolve(path, folder);
    if (starts_with(name, "mpiexec.hydra"))
        return FAMILY_MPICH;
    char tool[PATH_MAX + sizeof "/ompi_info"];
    snprintf(tool, sizeof tool, "%s/ompi_info", folder);
    const bool is_version_5 = starts_with(name, "mpirun") && is_executable_file(tool);
    return is_version_5 || is_orterun(path) ? FAMILY_OPEN_MPI : FAMILY_UNKNOWN;
}

static bool find_launcher_in(const char *folder, mpi_family_t family, char path[PATH_MAX])
{
    /* On Debian the plain names may belong to either family. */
    static const char *const names[] = {"mpirun", "mpiexec", "mpirun.openmpi", "orterun",
                                        "mpiexec.hydra"};
    for (size_t i = 0; i < NW_COUNT_OF(names); i++)
        if (snprintf(path, PATH_MAX, "%s/%s", folder, names[i]) < PATH_MAX &&
            is_executable_file(path) &&
            (family == FAMILY_UNKNOWN || family_of_launcher(path) == family))
            return true;
    path[0] = '\0';
    return false;
}

/* The library is in PREFIX/lib, or in a folder of that. */
static bool find_launcher_beside(const char *library, mpi_family_t family, char path[PATH_MAX])
{
    char prefix[PATH_MAX];
    char folder[PATH_MAX + sizeof "/bin"];
    resolve(library, prefix);
    for (int level = 0; level < 2 && strchr(prefix, '/'); level++) {
        *strrchr(prefix, '/') = '\0';
        snprintf(folder, sizeof folder, "%s/bin", prefix);
        if (find_launcher_in(folder, family, path))
            return true;
    }
    return false;
}

nw_result_t find_launcher(host_mpi_t *mpi)
{
    if (find_launcher_beside(mpi->library, mpi->family, mpi->launcher))
        return NW_OK;
    char folder[PATH_MAX];
    for (const char *folders = search_path(); next_folder(&folders, folder);)
        if (find_launcher_in(folder, mpi->family, mpi->launcher))
            return NW_OK;
    static const char *const needs[] = {
        [FAMILY_UNKNOWN] = "an MPI's mpirun or mpiexec",
        [FAMILY_OPEN_MPI] = "Open MPI's mpirun",
        [FAMILY_MPICH] = "the mpiexec.hydra of MPICH, Intel MPI or MVAPICH",
    };
    return NW_FAIL(NW_ERR_SYSTEM,
                   "%s needs %s; add its folder to PATH, or name a launcher: nearwire exec "
                   "LAUNCHER ARGUMENT...",
                   mpi->program ? mpi->program : "a job", needs[mpi->family]);
}

/* The library's real name has its release in it, so an upgrade in place is another Open MPI. The
 * launcher counts too, because it may put its own library first. */
bool plugins_fit(const host_mpi_t *mpi)
{
    char own[PATH_MAX];
    char own_folder[PATH_MAX];
    char folder[PATH_MAX];
    return (mpi->library[0] == '\0' || strcmp(mpi->library, PLUGINS_LIBMPI) == 0) &&
           find_launcher_beside(PLUGINS_LIBMPI, FAMILY_OPEN_MPI, own) &&
           strcmp(resolve(own, own_folder), resolve(mpi->launcher, folder)) == 0 &&
           strcmp(own_folder, folder) == 0;
}
