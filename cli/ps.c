/* `nearwire ps`: takes the census, and prints it. */
#include "cli/census_json.h"
#include "cli/census_text.h"
#include "cli/command.h"
#include "cli/diagnosis_text.h"

#include <stdio.h>
#include <stdlib.h>

#define COMMAND "nearwire ps"

static const char help[] =
    "Usage: " COMMAND " [--json]\n"
    "\n"
    "Lists your running jobs on this node, with the MPI call that each rank is in and\n"
    "whom it is waiting for. It follows the waits, and names a deadlock and its cause,\n"
    "or the ranks that the others are waiting for. The jobs are not stopped.\n"
    "\n"
    "  --json       print the same as JSON, with more detail\n"
    "  -h, --help   print this help\n"
    "  --version    print the version\n";

static void print_for_people(const census_t *census)
{
    if (census->count == 0)
        puts("You have no job running on this node.");
    for (size_t first = 0; first < census->count;) {
        const census_t job = job_at(census, first);
        printf("%s", first > 0 ? "\n" : "");
        print_job(&job);
        print_diagnosis(&job);
        first += job.count;
    }
}

static int show_census(bool as_json)
{
    census_t census;
    const nw_result_t result = take_census(&census);
    if (result == NW_OK)
        (as_json ? print_census_as_json : print_for_people)(&census);
    free(census.ranks);
    return result == NW_OK ? EXIT_SUCCESS : report_last_error(EXIT_FAILURE);
}

int ps_main(int argc, char **argv)
{
    return run_reporting_command(COMMAND, help, argc, argv, show_census);
}
