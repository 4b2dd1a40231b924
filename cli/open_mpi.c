#include "cli/open_mpi.h"

#include "base/error.h"
#include "cli/program.h"

#include <errno.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PML_PLUGIN "mca_pml_nearwire.so"

nw_result_t find_mpirun(char path[PATH_MAX])
{
    /* The plain name is the user's own choice of Open MPI, unless it belongs to another MPI. */
    if (find_program("mpirun", path) && program_links(path, "libopen-"))
        return NW_OK;
    if (find_program("mpirun.openmpi", path) || find_program("orterun", path))
        return NW_OK;
    return NW_FAIL(NW_ERR_SYSTEM, "Open MPI's mpirun is not on PATH; install Open MPI 4.1 or 5.0 "
                                  "(the package openmpi-bin on Debian and Ubuntu)");
}

nw_result_t find_plugins(char folder[PATH_MAX])
{
    char command[PATH_MAX];
    if (!realpath("/proc/self/exe", command))
        return NW_FAIL(NW_ERR_SYSTEM, "cannot resolve /proc/self/exe: %s", strerror(errno));
    char plugin[PATH_MAX + sizeof "/" PLUGINS_FROM_COMMAND "/" PML_PLUGIN];
    snprintf(plugin, sizeof plugin, "%s/" PLUGINS_FROM_COMMAND "/" PML_PLUGIN, dirname(command));
    if (access(plugin, R_OK) != 0 || !realpath(dirname(plugin), folder))
        return NW_FAIL(NW_ERR_SYSTEM,
                       "cannot read the Open MPI plug-in %s: %s; build nearwire with Open MPI's "
                       "headers installed (libopenmpi-dev), and keep its folders together",
                       plugin, strerror(errno));
    if (strchr(folder, ':'))
        return NW_FAIL(NW_ERR_SYSTEM, "Open MPI cannot load plug-ins from %s, because of the ':'",
                       folder);
    return NW_OK;
}
