/* The `nearwire` command: finds the subcommand and hands over. */
#include "cli/command.h"
#include "cli/text.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct subcommand {
    const char *name;
    int (*main)(int argc, char **argv);
    const char *summary;
} subcommand_t;

static const subcommand_t subcommands[] = {
    {"mpirun", mpirun_main, "run an MPI program, with its messages carried by nearwire"},
    {"exec", exec_main, "run any launcher or script with nearwire on"},
    {"try", try_main, "run a command with and without nearwire, and say what was gained"},
    {"run", run_main, "run a program that links libnearwire, on this node"},
    {"info", info_main, "show what works on this host, and every setting"},
    {"ps", ps_main, "list your running jobs, and whom each rank is waiting for"},
    {"bench", bench_main, "measure the latency, message rate and bandwidth of this node"},
};

static int print_overview(void)
{
    puts("Usage: nearwire COMMAND [ARGUMENT...]\n\n"
         "Fast messaging between the processes of a parallel job.\n\n"
         "Commands:");
    for (size_t i = 0; i < NW_COUNT_OF(subcommands); i++)
        printf("  %-8s %s\n", subcommands[i].name, subcommands[i].summary);
    return print_help("\nEach command takes --help and --version.\n");
}

static int run_subcommand(int argc, char **argv)
{
    const char *typed = argv[0];
    const subcommand_t *nearest = &subcommands[0];
    /* "mpiexec" looks like exec, but means mpirun. */
    for (size_t i = 1; i < NW_COUNT_OF(subcommands) && !starts_with(typed, "mpi"); i++) {
        if (is_nearer(typed, subcommands[i].name, nearest->name))
            nearest = &subcommands[i];
    }
    if (strcmp(typed, nearest->name) != 0)
        return report_usage_error("nearwire", "unknown command '%s'; did you mean '%s'?", typed,
                                  nearest->name);
    optind = 0; /* makes getopt start afresh */
    return nearest->main(argc, argv);
}

static int dispatch(int argc, char **argv)
{
    static const struct option options[] = {
        {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, 'V'},
        {0},
    };
    const int code = getopt_long_only(argc, argv, "+:", options, NULL);
    if (code == 'h')
        return print_overview();
    if (code != -1)
        return answer_other_option("nearwire", "", code, argv, options);
    if (optind == argc)
        return report_usage_error("nearwire", "no command given");
    if (strcmp(argv[optind], "help") == 0)
        return print_overview();
    return run_subcommand(argc - optind, argv + optind);
}

/* Otherwise the next file opened would stand in for a closed stdin, stdout or stderr. */
static void fill_standard_descriptors(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", O_RDWR);
    }
}

int main(int argc, char **argv)
{
    fill_standard_descriptors();
    const int status = dispatch(argc, argv);
    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    fprintf(stderr, "nearwire: cannot write the output: %s\n", strerror(errno));
    return EXIT_FAILURE;
}
