#include "cli/open_mpi.h"

#include "base/error.h"
#include "cli/process.h"
#include "cli/program.h"

#include <errno.h>
#include <fcntl.h>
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

/* Without its components, ompi_info answers in milliseconds. */
static _Noreturn void become_ompi_info(const char *mpirun, int output)
{
    char path[PATH_MAX];
    char tool[PATH_MAX + sizeof "/ompi_info"];
    snprintf(tool, sizeof tool, "%s/ompi_info", realpath(mpirun, path) ? dirname(path) : "");
    setenv("OMPI_MCA_mca_base_component_disable_dlopen", "1", 1);
    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
    execl(tool, tool, "--parsable", "--level", "9", "--param", "mca", "base", (char *)NULL);
    _exit(EXIT_NOT_FOUND);
}

/* A value with a colon comes in quotes. */
static void adopt_line(char *line, const char *prefix)
{
    char name[64];
    int start = 0;
    if (sscanf(line, "mca:mca:base:param:%63[^:]:value:%n", name, &start) != 1 || start == 0 ||
        strncmp(name, prefix, strlen(prefix)) != 0)
        return;
    char *value = line + start;
    value[strcspn(value, "\n")] = '\0';
    if (value[0] == '"' && strchr(value, ':'))
        *strrchr(value++, '"') = '\0';
    char variable[sizeof "OMPI_MCA_" + sizeof name];
    snprintf(variable, sizeof variable, "OMPI_MCA_%s", name);
    if (*value)
        setenv(variable, value, 0);
}

void adopt_base_parameters(const char *mpirun, const char *prefix)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return;
    const pid_t child = fork();
    if (child == 0)
        become_ompi_info(mpirun, ends[1]);
    close(ends[1]);
    FILE *answer = fdopen(ends[0], "r");
    char *line = NULL;
    for (size_t capacity = 0; answer && getline(&line, &capacity, answer) > 0;)
        adopt_line(line, prefix);
    free(line);
    answer ? fclose(answer) : close(ends[0]);
    if (child > 0)
        await_child(child);
}
