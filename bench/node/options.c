#include "bench/node/options.h"

#include "bench/node/sizes.h"
#include "bench/node/try.h"

#include <getopt.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define DEFAULT_SIZES "1:4M"
#define DEFAULT_POINT_MS 30
#define DEFAULT_CPUS 32
#define POINT_MS_MAX 60000

const char options_help[] =
    "Usage: nearwire bench [TEST...] [OPTION...]\n"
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

static nw_result_t parse_number(const char *option, const char *text, int min, int max, int *number)
{
    char *end = NULL;
    const long value = strtol(text, &end, 10);
    if (*end != '\0' || value < min || value > max)
        return NW_FAIL(NW_ERR_ARGUMENT, "%s takes a number from %d to %d, not '%s'", option, min,
                       max, text);
    *number = (int)value;
    return NW_OK;
}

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

static nw_result_t apply(int code, const char *typed, options_t *options)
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
    case 'l':
        options->label = optarg;
        return NW_OK;
    case ':':
        return NW_FAIL(NW_ERR_ARGUMENT, "%s needs a value", typed);
    default:
        return NW_FAIL(NW_ERR_ARGUMENT, "unknown option '%s'", typed);
    }
}

/* A launcher has already bound the ranks and chosen their backing. */
static nw_result_t settle_tests(options_t *options)
{
    const unsigned possible = options->launched ? TEST_SWEEPS : TEST_ALL;
    if (options->plan.tests & ~possible)
        return NW_FAIL(NW_ERR_ARGUMENT, "run the cores and backings tests without a launcher");
    if (options->plan.tests == 0)
        options->plan.tests = possible;
    return NW_OK;
}

nw_result_t options_parse(int argc, char **argv, options_t *options)
{
    *options = (options_t){.plan.point_ms = DEFAULT_POINT_MS,
                           .launched = getenv("PMIX_RANK") != NULL,
                           .most_cpus = DEFAULT_CPUS,
                           .label = ""};
    TRY(sizes_parse(DEFAULT_SIZES, &options->plan));
    optind = 0; /* makes getopt start afresh */
    for (int code; (code = getopt_long_only(argc, argv, "-:m:t:h", known_options, NULL)) != -1;) {
        if (code == 'h' || code == 'V') {
            options->output = code == 'h' ? OUTPUT_HELP : OUTPUT_VERSION;
            return NW_OK;
        }
        TRY(apply(code, argv[optind - 1], options));
    }
    for (int i = optind; i < argc; i++)
        TRY(add_test(argv[i], &options->plan));
    return settle_tests(options);
}
