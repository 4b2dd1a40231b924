/* `nearwire info`: prints the survey, as JSON or for people. */
#include "cli/command.h"
#include "cli/json_text.h"
#include "cli/process.h"
#include "cli/survey.h"

#include <stdio.h>
#include <stdlib.h>

#define COMMAND "nearwire info"

enum {
    KIB = 1024,
    MIB = 1024 * KIB
};

static const char help[] =
    "Usage: " COMMAND " [--json]\n"
    "\n"
    "Tries each way to share memory and to move messages on this host, and says which\n"
    "one a job would use, or why it cannot. Also shows the topology, the MPI on PATH and\n"
    "how it would be served, and every setting.\n"
    "\n"
    "  --json       print the same as JSON\n"
    "  -h, --help   print this help\n"
    "  --version    print the version\n";

static const char *text_of(json_object *object, const char *key)
{
    return json_object_get_string(json_object_object_get(object, key));
}

static int number_of(json_object *object, const char *key)
{
    return json_object_get_int(json_object_object_get(object, key));
}

static void print_trial(json_object *trial)
{
    const char *detail = text_of(trial, text_of(trial, "path") ? "path" : "reason");
    detail = detail ? detail : text_of(trial, "details");
    printf("  %-8s %s%s%s\n", text_of(trial, "name"), text_of(trial, "status"), detail ? ": " : "",
           detail ? detail : "");
}

static void print_setting(json_object *setting)
{
    const char *error = text_of(setting, "error");
    if (error)
        printf("  %s\n", error);
    else
        printf("  %s=%s%s\n", text_of(setting, "name"), text_of(setting, "value"),
               text_of(setting, "given") ? "" : " (default)");
    printf("      %s\n", text_of(setting, "help"));
}

static void print_rows(json_object *survey, const char *key, void (*print_row)(json_object *row))
{
    json_object *rows = json_object_object_get(survey, key);
    for (size_t i = 0; i < json_object_array_length(rows); i++)
        print_row(json_object_array_get_idx(rows, i));
}

static void print_single_copy(json_object *trial)
{
    const char *scope = text_of(trial, "yama_scope");
    printf("\nSingle copy by cross-memory attach (%s%s)\n", scope ? "Yama scope " : "no Yama",
           scope ? scope : "");
    print_trial(trial);
}

static void print_topology(json_object *topology)
{
    if (!topology)
        return;
    printf("\nTopology\n  %s\n", text_of(topology, "model"));
    printf("  packages %d, NUMA nodes %d, cores %d, threads %d, available CPUs %d\n",
           number_of(topology, "packages"), number_of(topology, "numa_nodes"),
           number_of(topology, "cores"), number_of(topology, "threads"),
           number_of(topology, "available_cpus"));
    printf("  L1 %d KiB, L2 %d KiB, L3 %d KiB\n", number_of(topology, "l1_bytes") / KIB,
           number_of(topology, "l2_bytes") / KIB, number_of(topology, "l3_bytes") / KIB);
}

static void print_mpi(json_object *mpi)
{
    const char *launcher = text_of(mpi, "launcher");
    const char *version = text_of(mpi, "version");
    printf("\nMPI on PATH\n  %s%s%s\n", launcher ? launcher : "no mpirun or mpiexec",
           version ? ": " : "", version ? version : "");
    puts("Served by");
    print_trial(json_object_object_get(mpi, "served_by"));
}

static void print_for_people(json_object *survey)
{
    print_version();
    printf("\nBackings (each tried with %d MiB)\n", number_of(survey, "trial_bytes") / MIB);
    print_rows(survey, "backings", print_trial);
    puts("\nTransports");
    print_rows(survey, "transports", print_trial);
    print_single_copy(json_object_object_get(survey, "single_copy"));
    print_topology(json_object_object_get(survey, "topology"));
    print_mpi(json_object_object_get(survey, "mpi"));
    puts("\nOpen MPI");
    print_rows(survey, "open_mpi", print_trial);
    puts("\nSettings");
    print_rows(survey, "settings", print_setting);
}

/* A bad setting does not withhold the survey, which is where its valid values are shown. */
static int show_survey(bool as_json)
{
    nw_settings_t settings;
    nw_settings_warn_unknown();
    const int status =
        nw_settings_load(&settings) == NW_OK ? EXIT_SUCCESS : report_last_error(EXIT_USAGE);
    json_object *survey = survey_host(&settings);
    (as_json ? print_json_object : print_for_people)(survey);
    json_object_put(survey);
    return status;
}

int info_main(int argc, char **argv)
{
    return run_reporting_command(COMMAND, help, argc, argv, show_survey);
}
