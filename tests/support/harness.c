/* The main of every test program: it runs the suite, or one rank body of it. */
#include "tests/support/harness.h"

#include <nearwire/result.h>

#include <errno.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    RANK_BODIES_MAX = 256,
    OPEN_FOLDERS_MAX = 16
};

typedef struct rank_body {
    const char *name;
    void (*run)(void);
} rank_body_t;

static rank_body_t bodies[RANK_BODIES_MAX];
static size_t body_count;
static char **rank_arguments;
static int rank_argument_count;

/* Shared with the process that Check forks for each test. NULL in a rank body. */
static int *skipped;

void register_rank_body(const char *name, void (*body)(void))
{
    REQUIRE(body_count < RANK_BODIES_MAX);
    bodies[body_count++] = (rank_body_t){name, body};
}

const char *rank_argument(int index)
{
    return index < rank_argument_count ? rank_arguments[index] : NULL;
}

uint64_t number_from(const char *variable, uint64_t otherwise)
{
    const char *text = getenv(variable);
    if (!text)
        return otherwise;
    char *end = NULL;
    const uint64_t number = strtoull(text, &end, 10);
    if (end == text || *end || *text == '-') {
        fprintf(stderr, "%s=%s is not a whole number\n", variable, text);
        exit(EXIT_FAILURE);
    }
    return number;
}

void fail_rank(const char *file, int line, const char *condition)
{
    const char *rank = getenv("PMIX_RANK");
    fprintf(stderr, "%s:%d: rank %s: failed: %s (%s)\n", file, line, rank ? rank : "0", condition,
            nw_last_error());
    fflush(NULL);
    _exit(EXIT_FAILURE);
}

static int run_rank_body(const char *name, int argc, char **argv)
{
    rank_argument_count = argc;
    rank_arguments = argv;
    for (size_t i = 0; i < body_count; i++) {
        if (strcmp(bodies[i].name, name) == 0) {
            bodies[i].run();
            return EXIT_SUCCESS;
        }
    }
    fprintf(stderr, "no rank body is named %s\n", name);
    return EXIT_FAILURE;
}

void run_command(const char *command)
{
    REQUIRE(system(command) == 0); // NOLINT(cert-env33-c): nothing in it comes from outside
}

bool is_in_ci(void)
{
    const char *ci = getenv("CI");
    return ci && strcmp(ci, "true") == 0;
}

void skip_test(const char *reason)
{
    if (!skipped)
        fail_rank(__FILE__, __LINE__, reason);
    ck_assert_msg(!is_in_ci(), "CI allows no skipped test: %s", reason);
    printf("SKIPPED %s: %s\n", tcase_name() ? tcase_name() : "in a fixture", reason);
    fflush(stdout);
    ++*skipped;
    _exit(EXIT_SUCCESS);
}

static void clear_inherited_settings(void)
{
    static const char prefix[] = "NEARWIRE_";
    for (size_t i = 0; environ[i];) {
        if (strncmp(environ[i], prefix, strlen(prefix)) != 0) {
            i++;
            continue;
        }
        char *name = strndup(environ[i], strcspn(environ[i], "="));
        REQUIRE(name && unsetenv(name) == 0);
        free(name);
    }
}

static void prepare_sanitizers(void)
{
    /* PMIx has hwloc name every PCI device, which takes a sanitized process over a second. */
    if (SANITIZE[0])
        setenv("HWLOC_PLUGINS_BLACKLIST", "hwloc_pci", 0);
#ifdef SANITIZED_RANK
    /* PMIx leaks in every rank, and finding the names on its stacks takes longer than most ranks
     * run. Inherited options come last, so they can turn that back on. */
    const char *inherited = getenv("LSAN_OPTIONS");
    char *options = NULL;
    REQUIRE(asprintf(&options, "suppressions='%s':print_suppressions=0:symbolize=0:%s",
                     SOURCE_DIR "/tests/support/leaks.supp", inherited ? inherited : "") > 0);
    setenv("LSAN_OPTIONS", options, 1);
    free(options);
    setenv("OMPI_MCA_orte_fork_agent", SANITIZED_RANK, 1);
#endif
}

static void prepare_environment(void)
{
    char self[PATH_MAX];
    REQUIRE(realpath("/proc/self/exe", self));
#ifdef EMULATOR_SCRIPT_SUFFIX
    /* The kernel cannot start a program for another CPU; a script beside it can. */
    strncat(self, EMULATOR_SCRIPT_SUFFIX, sizeof self - strlen(self) - 1);
#endif
    const char *inherited_path = getenv("PATH");
    char *path = NULL;
    REQUIRE(asprintf(&path, "%s:%s", COMMAND_DIR, inherited_path ? inherited_path : "/bin") > 0);

    clear_inherited_settings();
    setenv("PATH", path, 1);
    setenv("SELF", self, 1);
    setenv("BUILD", BUILD_DIR, 1);
    setenv("SOURCE", SOURCE_DIR, 1);
    setenv("PLUGIN_DIR", PLUGIN_DIR, 1);
    setenv("CC", COMPILER, 1);
    setenv("CFLAGS", SANITIZE[0] ? "-fsanitize=" SANITIZE : "", 1);
    setenv("NEARWIRE_TCP_INTERFACES", "lo", 1); /* no test listens on this machine's network */
    setenv("OMPI_ALLOW_RUN_AS_ROOT", "1", 1);
    setenv("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1", 1);
    setenv("CK_DEFAULT_TIMEOUT", "60", 0);
    prepare_sanitizers();
    free(path);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    return remove(path);
}

static int run_suite(void)
{
    skipped =
        mmap(NULL, sizeof *skipped, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    REQUIRE(skipped != MAP_FAILED);
    SRunner *runner = srunner_create(make_suite());
    srunner_run_all(runner, CK_ENV);
    const int failed = srunner_ntests_failed(runner);
    const int passed = srunner_ntests_run(runner) - failed - *skipped;
    srunner_free(runner);
    /* scripts/test adds these lines up. */
    printf("%s: %d passed, %d failed, %d skipped\n", program_invocation_short_name, passed, failed,
           *skipped);
    return failed == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

int main(int argc, char **argv)
{
    if (argc > 2 && strcmp(argv[1], "--rank") == 0)
        return run_rank_body(argv[2], argc - 3, argv + 3);

    char scratch[] = "/tmp/nearwire-test-XXXXXX";
    REQUIRE(mkdtemp(scratch));
    setenv("SCRATCH_ROOT", scratch, 1);
    prepare_environment();
    const int status = run_suite();
    nftw(scratch, remove_entry, OPEN_FOLDERS_MAX, FTW_DEPTH | FTW_PHYS);
    return status;
}
