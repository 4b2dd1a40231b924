/* mpi-rows: the benchmark that scripts/compare runs on every MPI. It uses standard MPI only. */
#include "bench/mpi/grid/grid.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define KIB 1024
#define MIB (1024 * KIB)
#define OPTION_MAX 1000000
#define EXIT_USAGE 2

static const row_t rows[] = {
    {"latency-8B", row_latency, 8, 1},
    {"latency-1KiB", row_latency, KIB, 1},
    {"latency-16KiB", row_latency, 16 * KIB, 1},
    {"rate-8B", row_stream, 8, 64},
    {"stream-64KiB", row_stream, 64 * KIB, 64},
    {"stream-1MiB", row_stream, MIB, 64},
    {"fresh-1MiB", row_fresh, MIB, 1},
    {"fresh-32MiB", row_fresh, 32 * MIB, 1},
    {"strided-1MiB", row_strided, MIB, 1},
    {"match-1024", row_match, 8, 1024},
    {"alloc-mem-1MiB", row_fresh_alloc_mem, MIB, 1},
    {"barrier", row_barrier, 0, 1},
    {"allreduce-8B", row_allreduce, 8, 1},
    {"allreduce-1MiB", row_allreduce, MIB, 1},
    {"bcast-1MiB", row_bcast, MIB, 1},
    {"alltoall-64KiB", row_alltoall, 64 * KIB, 1},
    {"put-fence-8B", row_put_fence, 8, 1},
    {"crowded-halo", row_halo, KIB, 1},
    {"crowded-allreduce", row_allreduce, 8, 1},
    {"match-10000", row_match, 8, 10000},
    {"pending-2000", row_pending, KIB, 2000},
    {"pending-20000", row_pending, KIB, 20000},
    {"pending-200000", row_pending, KIB, 200000},
    {"latency-among-idle", row_latency_among_idle, 8, 1},
    {"tcp-latency-8B", row_latency, 8, 1},
    {"tcp-rate-8B", row_stream, 8, 64},
    {"tcp-stream-1MiB", row_stream, MIB, 64},
    {"tcp-two-links-1MiB", row_stream, MIB, 32},
    {"latency-beside-tcp", row_latency_among_idle, 8, 1},
    {"cpu-in-recv", row_cpu_in_recv, 0, 1},
    {"cpu-in-wait", row_cpu_in_wait, 0, 1},
    {"shared-memory", row_shared_memory, 256 * KIB, 1},
};
#define ROW_COUNT (sizeof rows / sizeof *rows)

static const char usage[] =
    "Usage: mpirun -n RANKS mpi-rows [OPTION]... ROW...\n"
    "Prints a line for each sample: ROW VALUE UNIT FLOOR_BEFORE FLOOR_AFTER\n"
    "\n"
    "  --samples N     samples of each row (3)\n"
    "  --sample-ms N   length of a sample (15)\n"
    "  --wait-ms N     how long the cpu- rows wait (2000)\n"
    "  --no-floor      do not read the floor, which spins, on busy CPUs\n"
    "  --list          print the rows' names\n"
    "  --list-grid N   print those of the grid's rows that fit N ranks\n"
    "  --help          print this text\n";

static _Noreturn void refuse(const char *problem, const char *text)
{
    fprintf(stderr, "mpi-rows: %s '%s'; try --help or --list\n", problem, text);
    exit(EXIT_USAGE);
}

static const row_t *find_row(const char *name)
{
    for (size_t i = 0; i < ROW_COUNT; i++)
        if (strcmp(rows[i].name, name) == 0)
            return &rows[i];
    const row_t *const row = grid_find(name);
    if (!row)
        refuse("there is no row", name);
    return row;
}

static int parse_count(const char *text)
{
    char *end = NULL;
    const long count = strtol(text, &end, 10);
    if (*end != '\0' || count < 1 || count > OPTION_MAX)
        refuse("expected a number from 1 to 1000000, not", text);
    return (int)count;
}

static void parse_options(int argc, char **argv, session_t *session)
{
    static const struct option options[] = {
        {"samples", required_argument, NULL, 's'}, {"sample-ms", required_argument, NULL, 'm'},
        {"wait-ms", required_argument, NULL, 'w'}, {"no-floor", no_argument, NULL, 'f'},
        {"list", no_argument, NULL, 'l'},          {"list-grid", required_argument, NULL, 'g'},
        {"help", no_argument, NULL, 'h'},          {0},
    };
    for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        switch (option) {
        case 's':
            session->samples = parse_count(optarg);
            break;
        case 'm':
            session->sample_ms = parse_count(optarg);
            break;
        case 'w':
            session->wait_ms = parse_count(optarg);
            break;
        case 'f':
            session->skips_floor = true;
            break;
        case 'l':
            for (size_t i = 0; i < ROW_COUNT; i++)
                puts(rows[i].name);
            exit(EXIT_SUCCESS);
        case 'g':
            grid_list(parse_count(optarg));
            exit(EXIT_SUCCESS);
        case 'h':
            fputs(usage, stdout);
            exit(EXIT_SUCCESS);
        default:
            exit(EXIT_USAGE);
        }
    }
}

int main(int argc, char **argv)
{
    session_t session = {.samples = 3, .sample_ms = 15, .wait_ms = 2000};
    parse_options(argc, argv, &session);
    const int first = optind;
    if (first == argc) {
        fputs(usage, stderr);
        return EXIT_USAGE;
    }
    int threads = MPI_THREAD_SINGLE;
    for (int i = first; i < argc; i++)
        if (strstr(find_row(argv[i])->name, THREADED_ROW)) /* a mistyped name ends it here */
            threads = MPI_THREAD_MULTIPLE;

    int provided = MPI_THREAD_SINGLE;
    MPI_Init_thread(NULL, NULL, threads, &provided);
    if (provided < threads)
        abort_job("MPI_Init_thread", "this MPI lacks MPI_THREAD_MULTIPLE");
    session_open(&session);
    for (int i = first; i < argc; i++) {
        const row_t *const row = find_row(argv[i]);
        row->measure(&session, row);
    }
    session_close(&session);
    MPI_Finalize();
    return EXIT_SUCCESS;
}
