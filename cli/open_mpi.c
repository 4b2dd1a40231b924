#include "cli/open_mpi.h"

#include "base/error.h"
#include "cli/program.h"
#include "cli/text.h"

#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MCA_PREFIX "OMPI_MCA_"
#define EXPORT_LIST MCA_PREFIX "mca_base_env_list"

nw_result_t find_plugins(char folder[PATH_MAX])
{
    if (PLUGINS_LIBMPI[0] == '\0')
        return NW_FAIL(NW_ERR_SYSTEM, "nearwire was built without Open MPI's internal headers");
    const nw_result_t result = find_own_file(PLUGINS_FROM_COMMAND "/mca_pml_nearwire.so", folder);
    if (result == NW_OK)
        *strrchr(folder, '/') = '\0';
    return result;
}

/* Where the command line holds the value of the parameter that `variable` stands for, or NULL. */
static char **find_parameter(char **arguments, const char *variable)
{
    for (; arguments[0] && arguments[1] && arguments[2]; arguments++) {
        if ((is_option(arguments[0], "mca") || is_option(arguments[0], "gmca")) &&
            strcmp(arguments[1], variable + strlen(MCA_PREFIX)) == 0)
            return &arguments[2];
    }
    return NULL;
}

/* As in Open MPI, the command line wins over the environment. */
static const char *get_parameter(char **arguments, const char *variable)
{
    char **given = find_parameter(arguments, variable);
    return given ? *given : getenv(variable);
}

/* Unless it is there already, from an outer `nearwire exec`. */
static void prepend_to_parameter(char **arguments, const char *variable, const char *item,
                                 const char *separator)
{
    const char *others = get_parameter(arguments, variable);
    if (has_item(others, *separator, item))
        return;
    char *list = join(item, separator, others);
    setenv(variable, list, 1);
    free(list);
    char **given = find_parameter(arguments, variable);
    if (given)
        *given = getenv(variable);
}

/* Whether the command line has -x for this variable, with or without a value. */
static bool is_exported(char **arguments, const char *variable)
{
    for (; arguments[0] && arguments[1]; arguments++)
        if (is_option(arguments[0], "x") && strcspn(arguments[1], "=") == strlen(variable) &&
            strncmp(arguments[1], variable, strlen(variable)) == 0)
            return true;
    return false;
}

void enable_plugins(char **arguments, const char *folder, bool is_certain)
{
    const char *path = MCA_PREFIX "mca_base_component_path";
    /* Under its long name the parameter does not reach PMIx, whatever the version. */
    if (!is_certain && !getenv(path))
        path = MCA_PREFIX "opal_mca_base_component_path";
    setenv(path, "SYSTEM_DEFAULT:USER_DEFAULT", 0);
    prepend_to_parameter(arguments, path, folder, ":");
    /* Version 5 would hand that path on to PMIx, which complains of each plug-in in it. The
     * folder above has no files. An empty value would crash the launch on other nodes. */
    if (IS_FOR_OPEN_MPI_5) {
        char *above = join(folder, "/", "..");
        setenv("PMIX_MCA_mca_base_component_path", above, 0);
        free(above);
    }
}

/* With no other candidate, a plug-in that cannot load is an error, which Open MPI explains. The
 * plug-ins go back to the replaced value if they leave messages to Open MPI. */
void require_pml(char **arguments)
{
    static const char pml[] = MCA_PREFIX "pml";
    /* In version 5 the environment would win over -x. */
    if (is_exported(arguments, pml))
        return;
    const char *replaced = getenv(pml);
    if (replaced && strcmp(replaced, "nearwire") != 0)
        setenv(MCA_PREFIX "nearwire_replaced_pml", replaced, 1);
    setenv(pml, "nearwire", 1);
    const char *chosen = get_parameter(arguments, pml);
    if (strcmp(chosen, "nearwire") != 0)
        nw_warn("with '--mca pml %s', nearwire may not carry this job's messages", chosen);
}

/* If mpirun learns of a rank's exit before its PMIx server has read the end of that rank's socket,
 * the server closes the socket without telling libevent. On epoll, the next rank to get the same
 * descriptor is then never heard, and MPI_Comm_spawn hangs. poll reports the closed one. */
void keep_launcher_off_epoll(char **arguments)
{
    static const char methods[] = MCA_PREFIX "opal_event_include";
    /* Open MPI's default, because a parameter file that allowed only epoll would leave it none. */
    setenv(methods, "poll", 0);
    if (strcmp(get_parameter(arguments, methods), "poll") == 0)
        setenv("EVENT_NOEPOLL", "1", 0);
}

/* A value with a colon comes in quotes. */
static void adopt_line(char *line, void *unused)
{
    (void)unused;
    char variable[64] = MCA_PREFIX;
    char *name = variable + strlen(variable);
    int start = 0;
    if (sscanf(line, "mca:mca:base:param:%50[^:]:value:%n", name, &start) != 1 || start == 0 ||
        !starts_with(variable, EXPORT_LIST))
        return;
    char *value = line + start;
    if (value[0] == '"' && strchr(value, ':'))
        *strrchr(value++, '"') = '\0';
    if (*value)
        setenv(variable, value, 0);
}

void adopt_export_list(const char *orterun)
{
    char path[PATH_MAX];
    char *tool = join(realpath(orterun, path) ? dirname(path) : "", "/", "ompi_info");
    const char *command[] = {tool, "--parsable", "--level", "9", "--param", "mca", "base", NULL};
    /* Without its components, ompi_info answers in milliseconds. */
    read_output(command, MCA_PREFIX "mca_base_component_disable_dlopen", adopt_line, NULL);
    free(tool);
}

bool extend_export_list(char **arguments, const char *const *variables)
{
    if (!get_parameter(arguments, EXPORT_LIST))
        return false;
    const char *separator = get_parameter(arguments, EXPORT_LIST "_delimiter");
    for (; *variables; variables++)
        prepend_to_parameter(arguments, EXPORT_LIST, *variables, separator ? separator : ";");
    return true;
}

static size_t count_of(const char *const *list)
{
    size_t count = 0;
    while (list[count])
        count++;
    return count;
}

char **add_export_options(char **command, const char *const *variables)
{
    const size_t most = count_of((void *)command) * (2 * count_of(variables) + 1) + 1;
    const char **line = require_memory(calloc(most, sizeof *line));
    const char **next = line;
    for (char **word = command; *word; word++) {
        *next++ = *word;
        /* A colon starts the options of another program. */
        const bool options_follow = word == command || strcmp(*word, ":") == 0;
        for (size_t i = 0; options_follow && variables[i]; i++) {
            *next++ = "-x";
            *next++ = variables[i];
        }
    }
    return (void *)line;
}

/* This is the list that the -x lines of parameter files make, so it goes with a script's -x. */
void export_through_orte(const char *const *variables)
{
    for (; *variables; variables++)
        extend_variable(EXPORT_LIST "_internal", ";", *variables);
}

void export_through_prrte(const char *const *variables)
{
    static const char patterns[] = "PMIX_MCA_pmdl_ompi_include_envars";
    for (; *variables; variables++) {
        setenv(patterns, "OMPI_*,OPAL_*", 0); /* the default */
        extend_variable(patterns, ",", *variables);
    }
}
