/* `nearwire mpirun`: turns the plug-ins on, then becomes Open MPI's mpirun. */
#include "base/error.h"
#include "base/settings.h"
#include "cli/command.h"
#include "cli/open_mpi.h"
#include "cli/process.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define COMMAND "nearwire mpirun"
#define MCA_PREFIX "OMPI_MCA_"

static const char help[] =
    "Usage: " COMMAND " [MPIRUN-OPTION...] PROGRAM [ARGUMENT...]\n"
    "\n"
    "Runs Open MPI's mpirun with nearwire's plug-ins on. The program needs no change.\n"
    "All arguments go to mpirun, and NEARWIRE_ settings reach every rank.\n"
    "\n"
    "Example: NEARWIRE_STATS=1 " COMMAND " -n 4 ./solver input.dat\n";

/* Memory for the new command line lasts until exec, and without it there is nothing to do. */
static void *require_memory(void *memory)
{
    if (!memory) {
        fputs("nearwire: out of memory\n", stderr);
        _exit(EXIT_FAILURE);
    }
    return memory;
}

static char *join(const char *first, const char *separator, const char *second)
{
    char *text = NULL;
    return require_memory(asprintf(&text, "%s%s%s", first, separator, second) < 0 ? NULL : text);
}

static bool is_option(const char *argument, const char *name)
{
    const size_t dashes = strspn(argument, "-");
    return dashes > 0 && strcmp(argument + dashes, name) == 0;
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

static void prepend_to_parameter(char **arguments, const char *variable, const char *item,
                                 const char *separator)
{
    char *list = join(item, separator, get_parameter(arguments, variable));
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

static void enable_plugins(char **arguments, const char *folder)
{
    static const char path[] = MCA_PREFIX "mca_base_component_path";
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
static void require_pml(char **arguments)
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
static void keep_launcher_off_epoll(char **arguments)
{
    static const char methods[] = MCA_PREFIX "opal_event_include";
    /* Open MPI's default, because a parameter file that allowed only epoll would leave it none. */
    setenv(methods, "poll", 0);
    if (strcmp(get_parameter(arguments, methods), "poll") == 0)
        setenv("EVENT_NOEPOLL", "1", 0);
}

static bool has_settings(void)
{
    for (size_t i = 0; i < nw_setting_count; i++)
        if (getenv(nw_setting_table[i].name))
            return true;
    return false;
}

/* Open MPI has two ways to send a variable to other nodes, and refuses a mix of them. So this
 * extends the user's list if there is one, and otherwise appends -x options at `next`. */
static const char **export_settings(char **arguments, const char **next)
{
    static const char list[] = MCA_PREFIX "mca_base_env_list";
    const char *separator = get_parameter(arguments, MCA_PREFIX "mca_base_env_list_delimiter");
    for (size_t i = 0; i < nw_setting_count; i++) {
        const char *name = nw_setting_table[i].name;
        if (!getenv(name))
            continue;
        if (get_parameter(arguments, list)) {
            prepend_to_parameter(arguments, list, name, separator ? separator : ";");
        } else {
            *next++ = "-x";
            *next++ = name;
        }
    }
    return next;
}

static const char **build_command_line(int count, char **arguments)
{
    const size_t most = ((size_t)count + 1) * (2 * nw_setting_count + 1) + 1;
    const char **line = require_memory(calloc(most, sizeof *line));
    line[0] = "mpirun";
    const char **exports = &line[1];
    const char **next = export_settings(arguments, exports);
    const size_t export_count = (size_t)(next - exports);
    for (int i = 0; i < count; i++) {
        *next++ = arguments[i];
        /* A colon starts the options of another program. */
        for (size_t j = 0; j < export_count && strcmp(arguments[i], ":") == 0; j++)
            *next++ = exports[j];
    }
    return line;
}

int mpirun_main(int argc, char **argv)
{
    if (argc == 1)
        return report_usage_error(COMMAND, "no program given");
    if (is_option(argv[1], "help") || is_option(argv[1], "h"))
        return print_help(help);
    if (is_option(argv[1], "version"))
        return print_version();

    nw_settings_t settings;
    if (nw_settings_load(&settings) != NW_OK)
        return report_last_error(EXIT_USAGE);
    char mpirun[PATH_MAX];
    char plugins[PATH_MAX];
    if (find_mpirun(mpirun) != NW_OK || find_plugins(plugins) != NW_OK)
        return report_last_error(EXIT_FAILURE);

    enable_plugins(argv + 1, plugins);
    require_pml(argv + 1);
    keep_launcher_off_epoll(argv + 1);
    /* Version 5 accepts -x beside a list in a parameter file. */
    if (!IS_FOR_OPEN_MPI_5 && has_settings())
        adopt_base_parameters(mpirun, "mca_base_env_list");
    void *line = build_command_line(argc - 1, argv + 1);
    execv(mpirun, line);
    nw_set_error("cannot execute %s: %s", mpirun, strerror(errno));
    free(line);
    return report_last_error(EXIT_NOT_EXECUTABLE);
}
