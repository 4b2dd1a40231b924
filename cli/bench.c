/* `nearwire bench`: reads the command line, and hands over to the benchmarks. */
#include "base/settings.h"
#include "bench/node/run.h"
#include "bench/node/sizes.h"
#include "bench/node/try.h"
#include "cli/command.h"
#include "cli/process.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define COMMAND "nearwire bench"

#define DEFAULT_SIZES "1:4M"
#define DEFAULT_POINT_MS 30
#define DEFAULT_CPUS 32
#define POINT_MS_MAX 60000

static const char help[] =
    "Usage: " COMMAND " [TEST...] [OPTION...]\n"
    "\n"
    "Measures this node, and checks every payload. It starts two ranks by itself;\n"
    "under a PMIx launcher it measures between ranks 0 and 1.\n"
    "\n"
    "Tests (all by default; under a launcher, the sweeps):\n"
    "  latency            ping-pong by size, with percentiles and the hardware's floor\n"
    "  bandwidth, rate    bytes and messages a second, by size\n"
    "  cores              cache-line latency between each two CPUs\n"
    "  backings           the kinds of shared memory, side by side\n"
    "\n"
    "  -m, --sizes LIST   sizes, and ranges that double: 8,1k,64KiB:4M (" DEFAULT_SIZES ")\n"
    "  -t, --time MS      milliseconds for each size (30)\n"
    "  --cpus N           at most N CPUs in the matrix, evenly spread (32)\n"
    "  --json, --csv      print that instead of tables\n"
    "  --svg FILE         also draw a chart\n"
    "  --label TEXT       a name for this run, kept in every output\n"
    "  -h, --help         print this help\n"
    "  --version          print the version\n";

static const struct option known_options[] = {
    {"sizes", required_argument, NULL, 'm'},
    {"time", required_argument, NULL, 't'},
    {"cpus", required_argument, NULL, 'c'},
    {"json", no_argument, NULL, 'J'},
    {"csv", no_argument, NULL, 'C'},
    {"raw", no_argument, NULL, 'R'},
    {"svg", required_argument, NULL, 's'},
    {"label", required_argument, NULL, 'l'},
    {"help", no_argument, NULL, 'h'},
    {"version", no_argument, NULL, 'V'},
    {0},
};

static const struct {
    const char *name;
    test_t test;
} known_tests[] = {
    {"latency", TEST_LATENCY}, {"bandwidth", TEST_BANDWIDTH}, {"rate", TEST_BANDWIDTH},
    {"cores", TEST_CORES},     {"backings", TEST_BACKINGS},
};

static nw_result_t add_test(const char *name, plan_t *plan)
{
    for (size_t i = 0; i < NW_COUNT_OF(known_tests); i++) {
        if (strcasecmp(name, known_tests[i].name) == 0) {
            plan->tests |= known_tests[i].test;
            return NW_OK;
        }
    }
    return NW_FAIL(NW_ERR_ARGUMENT,
                   "unknown test '%s'; there are latency, bandwidth, rate, cores and backings",
                   name);
}

static nw_result_t set_format(options_t *options, output_t format)
{
    if (options->output != OUTPUT_TEXT && options->output != format)
        return NW_FAIL(NW_ERR_ARGUMENT, "give only one of --json and --csv");
    options->output = format;
    return NW_OK;
}

static nw_result_t apply(int code, options_t *options)
{
    switch (code) {
    case 1: /* not an option */
        return add_test(optarg, &options->plan);
    case 'm':
        options->sizes_given = true;
        return sizes_parse(optarg, &options->plan);
    case 't':
        return parse_number("--time", optarg, 1, POINT_MS_MAX, &options->plan.point_ms);
    case 'c':
        return parse_number("--cpus", optarg, 2, CPU_SETSIZE, &options->most_cpus);
    case 'J':
        return set_format(options, OUTPUT_JSON);
    case 'C':
        return set_format(options, OUTPUT_CSV);
    case 'R':
        return set_format(options, OUTPUT_RAW);
    case 's':
        options->svg_path = optarg;
        return NW_OK;
    default:
        options->label = optarg;
        return NW_OK;
    }
}

/* A launcher has already bound the ranks and chosen their backing. */
static nw_result_t settle_tests(char **more_names, options_t *options)
{
    for (; *more_names; more_names++)
        TRY(add_test(*more_names, &options->plan));
    const unsigned possible = options->launched ? TEST_SWEEPS : TEST_ALL;
    if (options->plan.tests & ~possible)
        return NW_FAIL(NW_ERR_ARGUMENT, "run the cores and backings tests without a launcher");
    if (options->plan.tests == 0)
        options->plan.tests = possible;
    return options->sizes_given ? NW_OK : sizes_parse(DEFAULT_SIZES, &options->plan);
}

/* Under a launcher nw_init judges the settings, so that every rank hears of a bad one. */
static int check_and_run(const options_t *options)
{
    nw_settings_t settings;
    if (!options->launched && nw_settings_load(&settings) != NW_OK)
        return report_last_error(EXIT_USAGE);
    return bench_run(options) == NW_OK ? EXIT_SUCCESS : report_last_error(EXIT_FAILURE);
}

int bench_main(int argc, char **argv)
{
    options_t options = {.plan.point_ms = DEFAULT_POINT_MS,
                         .launched = getenv("PMIX_RANK") || getenv("PMI_SIZE"),
                         .most_cpus = DEFAULT_CPUS,
                         .label = ""};
    for (int code; (code = getopt_long_only(argc, argv, "-:m:t:h", known_options, NULL)) != -1;) {
        if (strchr("hV:?", code))
            return answer_other_option(COMMAND, help, code, argv, known_options);
        if (apply(code, &options) != NW_OK)
            return report_usage_error(COMMAND, "%s", nw_last_error());
    }
    if (settle_tests(argv + optind, &options) != NW_OK)
        return report_usage_error(COMMAND, "%s", nw_last_error());
    return check_and_run(&options);
}
