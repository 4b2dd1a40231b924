#include "tests/support/cases.h"

#include <errno.h>
#include <getopt.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    CASES_MAX = 128,
    EXIT_USAGE = 2,
};

const char *(*last_error_of_library)(void);

static test_case_t cases[CASES_MAX];
static bool is_left_out[CASES_MAX];
static size_t case_count;
static size_t scale = 1;
static unsigned time_limit = 50;
static uint64_t sampler;
static char whereabouts[128] = "outside any case";
static _Thread_local char noted_case[256];

void register_case(test_case_t test)
{
    CHECK(case_count < CASES_MAX);
    cases[case_count++] = test;
}

static _Noreturn void refuse(const char *problem, const char *argument)
{
    fprintf(stderr,
            "%s: %s\nusage: %s [--scale N] [--time-limit SECONDS] [--list] [CASE... | ^CASE...]\n",
            problem, argument, program_invocation_short_name);
    exit(EXIT_USAGE);
}

static unsigned positive_number(const char *text)
{
    char *end = NULL;
    const long number = strtol(text, &end, 10);
    if (*end || number < 1 || number > INT32_MAX)
        refuse("not a positive number", text);
    return (unsigned)number;
}

static size_t index_of_case(const char *name)
{
    for (size_t i = 0; i < case_count; i++)
        if (strcmp(cases[i].name, name) == 0)
            return i;
    refuse("no such case", name);
}

static _Noreturn void list_cases(void)
{
    for (size_t i = 0; i < case_count; i++)
        puts(cases[i].name);
    exit(EXIT_SUCCESS);
}

void read_case_arguments(int argc, char **argv)
{
    static const struct option options[] = {{"scale", required_argument, NULL, 's'},
                                            {"time-limit", required_argument, NULL, 't'},
                                            {"list", no_argument, NULL, 'l'},
                                            {0}};
    for (int option; (option = getopt_long(argc, argv, ":", options, NULL)) != -1;) {
        if (option == 's')
            scale = positive_number(optarg);
        else if (option == 't')
            time_limit = positive_number(optarg);
        else if (option == 'l')
            list_cases();
        else
            refuse("unknown or incomplete option", argv[optind - 1]);
    }
    if (optind < argc && argv[optind][0] != '^')
        memset(is_left_out, true, sizeof is_left_out);
    for (int i = optind; i < argc; i++) {
        const bool excludes = argv[i][0] == '^';
        is_left_out[index_of_case(argv[i] + excludes)] = excludes;
    }
}

static void report_timeout(int signal)
{
    (void)signal;
    char line[sizeof whereabouts + sizeof noted_case + 32];
    char *end = stpcpy(stpcpy(line, whereabouts), ": out of time\n  case: ");
    stpcpy(stpcpy(end, noted_case), "\n");
    _exit(write(STDERR_FILENO, line, strlen(line)) < 0 ? EXIT_USAGE : EXIT_FAILURE);
}

static rank_range_t participants_of(grouping_t grouping, int rank, int size)
{
    const int half = size / 2;
    if (grouping == ALONE)
        return (rank_range_t){rank, 1, 1};
    if (grouping == EVERYONE)
        return (rank_range_t){0, 1, size};
    return rank < 2 * half ? (rank_range_t){rank % half, half, 2} : (rank_range_t){0};
}

void run_cases(int rank, int size, fixture_fn *fixture)
{
    int passed = 0;
    int skipped = 0;
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = report_timeout}, NULL);
    for (grouping_t grouping = 0; grouping < GROUPING_COUNT; grouping++) {
        for (size_t i = 0; i < case_count; i++) {
            if (cases[i].grouping != grouping || is_left_out[i])
                continue;
            if (size == 1 && grouping != ALONE) {
                skipped++;
                continue;
            }
            snprintf(whereabouts, sizeof whereabouts, "rank %d in %s", rank, cases[i].name);
            noted_case[0] = '\0';
            sampler = 0;
            alarm(time_limit);
            fixture(&cases[i], participants_of(grouping, rank, size));
            passed++;
        }
    }
    snprintf(whereabouts, sizeof whereabouts, "rank %d after the last case", rank);
    if (rank == 0)
        printf("%d cases passed, %d skipped\n", passed, skipped);
}

size_t scaled(size_t amount, size_t least)
{
    return nw_max_size(amount / scale, least);
}

bool is_sampled(void)
{
    const bool is_first = sampler == 0;
    return random_below(&sampler, scale) == 0 || is_first;
}

void stay_away(void)
{
    struct timespec left = {.tv_nsec = 20L * 1000 * 1000};
    while (nanosleep(&left, &left) != 0)
        continue;
}

typedef struct worker {
    pthread_t thread;
    void (*body)(int thread);
    int number;
} worker_t;

static void *work(void *context)
{
    const worker_t *worker = context;
    worker->body(worker->number);
    return NULL;
}

void run_threads(int count, void (*body)(int thread))
{
    worker_t *workers = new_zeroed((size_t)count, sizeof *workers);
    for (int i = 0; i < count; i++) {
        workers[i] = (worker_t){.body = body, .number = i};
        CHECK_EQ(pthread_create(&workers[i].thread, NULL, work, &workers[i]), 0);
    }
    for (int i = 0; i < count; i++)
        CHECK_EQ(pthread_join(workers[i].thread, NULL), 0);
    free(workers);
}

void note_case(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(noted_case, sizeof noted_case, format, arguments);
    va_end(arguments);
}

void fail_case(const char *file, int line, const char *format, ...)
{
    char failure[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(failure, sizeof failure, format, arguments);
    va_end(arguments);
    fprintf(stderr, "%s:%d: %s: failed: %s\n  case: %s\n  last error: %s\n", file, line,
            whereabouts, failure, noted_case, last_error_of_library ? last_error_of_library() : "");
    fflush(NULL);
    _exit(EXIT_FAILURE);
}
