/* `nearwire exec` and `nearwire mpirun`: turn on the plug-ins or the preload, then become the
 * command or the launcher. */
#include "base/error.h"
#include "base/settings.h"
#include "cli/command.h"
#include "cli/host_mpi.h"
#include "cli/open_mpi.h"
#include "cli/preload.h"
#include "cli/process.h"
#include "cli/program.h"
#include "cli/text.h"
#include "cli/try_environment.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define EXEC "nearwire exec"
#define MPIRUN "nearwire mpirun"

static const char exec_help[] =
    "Usage: " EXEC " COMMAND [ARGUMENT...]\n"
    "\n"
    "Runs any launcher, script or program with nearwire on, whatever its MPI.\n"
    "The exit status and the signals are the command's own.\n"
    "\n"
    "Example: NEARWIRE_STATS=1 " EXEC " mpiexec -n 4 python job.py\n";

static const char mpirun_help[] =
    "Usage: " MPIRUN " [MPIRUN-OPTION...] PROGRAM [ARGUMENT...]\n"
    "\n"
    "Runs the launcher of the program's MPI with nearwire on. The program needs no change.\n"
    "For a script, that is the first mpirun or mpiexec on PATH.\n"
    "All arguments go to the launcher, and NEARWIRE_ settings reach every rank.\n"
    "\n"
    "Example: NEARWIRE_STATS=1 " MPIRUN " -n 4 ./solver input.dat\n";

typedef struct invocation {
    char **command;
    char **options;      /* the command's arguments if it is a launcher, and otherwise none */
    mpi_family_t family; /* of the command, if it is a launcher */
    host_mpi_t mpi;
} invocation_t;

static nw_result_t turn_on_plugins(const invocation_t *call)
{
    char folder[PATH_MAX];
    const nw_result_t result = find_plugins(folder);
    if (result != NW_OK)
        return result;
    const bool is_certain = call->mpi.library[0] || call->family == FAMILY_OPEN_MPI;
    enable_plugins(call->options, folder, is_certain);
    if (is_certain)
        require_pml(call->options);
    if (call->family == FAMILY_OPEN_MPI)
        keep_launcher_off_epoll(call->options);
    return NW_OK;
}

static nw_result_t turn_on_preload(const invocation_t *call, const char **variables)
{
    char path[PATH_MAX];
    const nw_result_t result = find_preload(path);
    if (result == NW_OK)
        enable_preload(call->options, path, variables);
    return result;
}

/* Returns the end of the list. */
static const char **list_settings(const char **next)
{
    for (size_t i = 0; i < nw_setting_count; i++)
        if (getenv(nw_setting_table[i].name))
            *next++ = nw_setting_table[i].name;
    return next;
}

/* Hydra and srun send the whole environment to other nodes. Open MPI has to be told. */
static void export_variables(invocation_t *call, const char *const *variables)
{
    if (!variables[0] || call->family == FAMILY_MPICH)
        return;
    if (is_orterun(call->mpi.launcher))
        adopt_export_list(call->mpi.launcher);
    if (extend_export_list(call->options, variables))
        return;
    if (call->family == FAMILY_OPEN_MPI)
        call->command = add_export_options(call->command, variables);
    else
        export_through_orte(variables);
}

/* Where only a launcher speaks for the plug-ins, the preload is there too, in case the script loads
 * another MPI. It stands aside if they are active. `variables` gets those that other nodes need. */
static nw_result_t turn_on(invocation_t *call, const char **variables)
{
    const char **preload_variables = join_trial(call->options, list_settings(variables));
    const bool is_on = !is_without_nearwire();
    const bool has_plugins = is_on && plugins_fit(&call->mpi);
    nw_result_t result = has_plugins ? turn_on_plugins(call) : NW_OK;
    if (result == NW_OK && is_on && !(has_plugins && call->mpi.library[0]))
        result = turn_on_preload(call, preload_variables);
    if (result != NW_OK)
        return result;
    if (call->family == FAMILY_UNKNOWN)
        export_through_prrte(variables);
    if (has_plugins)
        *preload_variables = NULL;
    export_variables(call, variables);
    return NW_OK;
}

static _Noreturn void become(const char *path, invocation_t *call)
{
    static char *none[] = {NULL};
    call->family = family_of_launcher(path);
    call->options = call->family == FAMILY_UNKNOWN ? none : call->command + 1;
    const size_t most = nw_setting_count + TRIAL_VARIABLES_MAX + PRELOAD_VARIABLES_MAX + 1;
    if (turn_on(call, require_memory(calloc(most, sizeof(char *)))) != NW_OK)
        _exit(report_last_error(EXIT_FAILURE));
    execvp(path, call->command);
    nw_set_error("cannot execute %s: %s", path, strerror(errno));
    _exit(report_last_error(EXIT_NOT_EXECUTABLE));
}

static bool has_valid_settings(void)
{
    nw_settings_t settings;
    return nw_settings_load(&settings) == NW_OK;
}

int exec_command(char **command)
{
    if (!has_valid_settings())
        return report_last_error(EXIT_USAGE);
    char path[PATH_MAX];
    if (require_program(command[0], path) != NW_OK)
        return report_last_error(EXIT_NOT_FOUND);

    /* Each word that is a program takes milliseconds to look into. Hydra means the preload. */
    const mpi_family_t family = family_of_launcher(path);
    invocation_t call = {.command = command};
    if (family != FAMILY_MPICH)
        call.mpi = identify_mpi(family == FAMILY_UNKNOWN ? command : command + 1);
    if (family != FAMILY_UNKNOWN)
        memcpy(call.mpi.launcher, path, PATH_MAX);
    else
        (void)find_launcher(&call.mpi); /* the one that the command may run; it may need none */
    become(path, &call);
}

int exec_main(int argc, char **argv)
{
    static const struct option options[] = {
        {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, 'V'},
        {0},
    };
    const int code = getopt_long_only(argc, argv, "+:", options, NULL);
    if (code != -1)
        return answer_other_option(EXEC, exec_help, code, argv, options);
    if (optind == argc)
        return report_usage_error(EXEC, "no command given");
    return exec_command(argv + optind);
}

/* Started by its full path, a launcher looks for its daemons in that folder, on every node. */
static char *name_to_start(char *launcher)
{
    char *name = strrchr(launcher, '/') + 1;
    char on_path[PATH_MAX];
    return find_program(name, on_path) && strcmp(on_path, launcher) == 0 ? name : launcher;
}

int mpirun_main(int argc, char **argv)
{
    if (argc == 1)
        return report_usage_error(MPIRUN, "no program given");
    if (is_option(argv[1], "help") || is_option(argv[1], "h"))
        return print_help(mpirun_help);
    if (is_option(argv[1], "version"))
        return print_version();
    if (!has_valid_settings())
        return report_last_error(EXIT_USAGE);

    invocation_t call = {.command = argv, .mpi = identify_mpi(argv + 1)};
    if (find_launcher(&call.mpi) != NW_OK)
        return report_last_error(EXIT_FAILURE);
    argv[0] = name_to_start(call.mpi.launcher);
    become(call.mpi.launcher, &call);
}
