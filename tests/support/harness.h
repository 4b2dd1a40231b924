/* What the suites share: running commands and jobs as real processes, under a time limit. */
#ifndef NW_TESTS_HARNESS_H
#define NW_TESTS_HARNESS_H

#include <check.h>
#include <stdbool.h>
#include <stdint.h>

/* How a command ended. The texts are freed when the test's process ends. */
typedef struct outcome {
    int status; /* the exit status, or 128 plus the signal */
    const char *out;
    const char *err;
} outcome_t;

/* Runs a line of sh in a process group of its own, with the built `nearwire` first on PATH. All
 * that it started is killed when it ends, or when the test's time limit does. It can use:
 *   $SELF            this test program
 *   $SCRATCH         a folder for this test alone
 *   $BUILD, $SOURCE  the build and source trees
 *   $PLUGIN_DIR      the Open MPI plug-ins, relative to the build tree or an installation
 *   $CC, $CFLAGS     what compiles a program that can link this build */
outcome_t run_shell(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Runs `ENVIRONMENT nearwire run -n RANKS $SELF --rank BODY`. */
outcome_t run_job(int ranks, const char *body, const char *environment);

/* Fail the test, showing the command's output. */
void expect_success(outcome_t outcome);
void expect_failure(outcome_t outcome, const char *text_in_err);
void expect_text(const char *text, const char *part);
void expect_no_text(const char *text, const char *part);

/* For the last command, which ends in `$BUILD/tests/PROGRAM ARGUMENTS...` (see cases.h): it
 * succeeded, and passed every case that the arguments select. */
void expect_cases_passed(outcome_t job);
/* The same for a job of one rank, which passes exactly `passed` of them and skips the rest. */
void expect_cases_passed_alone(outcome_t job, int passed);

/* How often `part` occurs in `text`. */
int count_text(const char *text, const char *part);

/* The number in an environment variable, which lengthens or seeds a test. */
uint64_t number_from(const char *variable, uint64_t otherwise);

/* Ends a test that this machine cannot run. It is counted as skipped, or fails if CI=true. */
_Noreturn void skip_test(const char *reason);
bool is_in_ci(void);

/* In a rank body: a shell command that must succeed. */
void run_command(const char *command);

/* Skips the test unless scripts/nodes works here. */
void require_nodes(void);

/* The next six change the calling process, a test or a rank body, and all that it starts later.
 * They must be called before it has threads, and skip the test where the kernel refuses. */

/* An empty /dev/shm and SysV namespace of its own. `shm_options` are those of a tmpfs, such as
 * "size=256k", "ro" or "". Files under /proc/sys/kernel/shm* then concern only this namespace. */
void use_private_ipc(const char *shm_options);

/* The same for a test that needs them only for expect_nothing_left. Where the kernel refuses, and
 * outside CI, the test runs on the machine's own, and without that check. */
void prefer_private_ipc(void);

/* Makes a system call, such as "process_vm_readv", fail with `error`. */
void deny_system_call(const char *name, int error);

/* Makes it raise SIGSYS instead of running, which by default ends the process. */
void trap_system_call(const char *name);

/* Raises SIGSYS at a membarrier call that would interrupt other processes. */
void forbid_global_memory_barriers(void);

/* Gives up root's power to bypass file modes, limits and ptrace rules. The user id stays, so that
 * the build tree is still readable. */
void drop_privileges(void);

/* After use_private_ipc: fails the test if /dev/shm or `ipcs` lists anything. */
void expect_nothing_left(void);

/* RANK_BODY(name) { ... } defines what `$SELF --rank name ARGUMENTS...` runs, as one rank of a
 * job. The body calls nw_init and nw_finalize itself; returning exits with status 0. */
#define RANK_BODY(name)                                            \
    static void name(void);                                        \
    __attribute__((constructor)) static void register_##name(void) \
    {                                                              \
        register_rank_body(#name, name);                           \
    }                                                              \
    static void name(void)
void register_rank_body(const char *name, void (*body)(void));

/* In a rank body: the arguments after its name, or NULL past the last. */
const char *rank_argument(int index);

/* In a rank body: prints the place, the condition and nw_last_error(), and exits with status 1. */
#define REQUIRE(condition) ((condition) ? (void)0 : fail_rank(__FILE__, __LINE__, #condition))
#define REQUIRE_OK(call) REQUIRE((call) == NW_OK)
_Noreturn void fail_rank(const char *file, int line, const char *condition);

/* Each test program defines this; the harness has main. A test has 60 seconds, unless
 * tcase_set_timeout says otherwise. */
Suite *make_suite(void);

#endif
