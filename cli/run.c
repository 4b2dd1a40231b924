/* `nearwire run`: checks what the user asked for, then launches it. */
#include "base/error.h"
#include "base/settings.h"
#include "cli/command.h"
#include "cli/launch.h"
#include "cli/process.h"
#include "cli/program.h"

#include <stdint.h>
#include <stdlib.h>

#define COMMAND "nearwire run"

/* PMIx numbers the ranks of a node in 16 bits. */
enum {
    RANKS_MAX = UINT16_MAX
};

static const char help[] =
    "Usage: " COMMAND " -n N [OPTION...] PROGRAM [ARGUMENT...]\n"
    "\n"
    "Runs N ranks of a program that links libnearwire, on this node.\n"
    "For an MPI program, use 'nearwire mpirun'.\n"
    "\n"
    "  -n, -np N      the number of ranks\n"
    "  --keep-going   when a rank fails, let the others go on\n"
    "  --no-bind      do not bind each rank to a core of its own\n"
    "  -h, --help     print this help\n"
    "  --version      print the version\n"
    "\n"
    "Rank 0 gets stdin. The exit status is that of the first rank to fail.\n";

static const struct option options[] = {
    {"np", required_argument, NULL, 'n'}, {"keep-going", no_argument, NULL, 'k'},
    {"no-bind", no_argument, NULL, 'b'},  {"help", no_argument, NULL, 'h'},
    {"version", no_argument, NULL, 'V'},  {0},
};

/* An MPI ignores this launcher, so each rank would quietly run as a job of one. */
static nw_result_t refuse_mpi(const char *path, int ranks)
{
    static const char *const libraries[] = {"libmpi.so", "libmpi_abi.so", "libmpi_mpifh.so",
                                            "libmpich", "libmpifort.so"};
    for (size_t i = 0; i < NW_COUNT_OF(libraries); i++)
        if (program_links(path, libraries[i]))
            return NW_FAIL(NW_ERR_ARGUMENT,
                           "%s is an MPI program; start it with: nearwire mpirun -n %d %s", path,
                           ranks, path);
    /* For a program that loads Open MPI later: MPI_Init stops, and names this as a missing
     * component. */
    setenv("OMPI_MCA_schizo", "(start Open MPI programs with: nearwire mpirun)", 1);
    return NW_OK;
}

static int check_and_launch(launch_plan_t plan)
{
    if (plan.ranks == 0)
        return report_usage_error(COMMAND, "the number of ranks is missing; give it as -n N");
    const char *name = plan.arguments[0];
    if (!name)
        return report_usage_error(COMMAND, "no program given");
    char path[PATH_MAX];
    if (require_program(name, path) != NW_OK)
        return report_last_error(EXIT_NOT_FOUND);
    nw_settings_t settings;
    if (nw_settings_load(&settings) != NW_OK || refuse_mpi(path, plan.ranks) != NW_OK)
        return report_last_error(EXIT_USAGE);
    plan.path = path;
    return launch(&plan);
}

int run_main(int argc, char **argv)
{
    launch_plan_t plan = {.bind = true};
    for (int code; (code = getopt_long_only(argc, argv, "+:n:", options, NULL)) != -1;) {
        if (code == 'k')
            plan.keep_going = true;
        else if (code == 'b')
            plan.bind = false;
        else if (code != 'n')
            return answer_other_option(COMMAND, help, code, argv, options);
        else if (parse_number("-n", optarg, 1, RANKS_MAX, &plan.ranks) != NW_OK)
            return report_usage_error(COMMAND, "%s", nw_last_error());
    }
    plan.arguments = argv + optind;
    return check_and_launch(plan);
}
