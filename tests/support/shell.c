/* Running commands for a test, and checking what they printed. */
#include "tests/support/harness.h"

#include "base/compiler.h"
#include "cli/process.h"

#include <ctype.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* Check limits the length of a failure's message. */
#define SHOWN "%.1500s"

/* Named in a failure that expect_success or expect_failure finds. */
static char *last_command;

static void make_scratch_folder(void)
{
    static char *folder;
    if (folder)
        return;
    ck_assert_int_gt(asprintf(&folder, "%s/XXXXXX", getenv("SCRATCH_ROOT")), 0);
    ck_assert_ptr_nonnull(mkdtemp(folder));
    setenv("SCRATCH", folder, 1);
}

static int open_capture(void)
{
    const int fd = memfd_create("capture", MFD_CLOEXEC);
    ck_assert_int_ge(fd, 0);
    ck_assert_int_eq(fcntl(fd, F_SETFL, O_APPEND), 0);
    return fd;
}

/* Mapped, not allocated, so that tests need not free it. */
static const char *close_capture(int fd)
{
    ck_assert_int_eq(write(fd, "", 1), 1);
    const char *text = mmap(NULL, (size_t)lseek(fd, 0, SEEK_END), PROT_READ, MAP_PRIVATE, fd, 0);
    ck_assert_ptr_ne(text, MAP_FAILED);
    close(fd);
    return text;
}

static _Noreturn void become_shell(const char *command, int out, int err)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    setpgid(0, 0);
    dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    dup2(out, STDOUT_FILENO);
    dup2(err, STDERR_FILENO);
    execl("/bin/sh", "sh", "-c", command, (char *)NULL);
    _exit(EXIT_NOT_FOUND);
}

/* Check ends a late test by killing its process group. The keeper stands outside that group and
 * adopts the command's orphans, so it can then end them all. */
static _Noreturn void become_keeper(const char *command, int out, int err)
{
    sigset_t awaited;
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGCHLD);
    sigaddset(&awaited, SIGTERM);
    sigprocmask(SIG_BLOCK, &awaited, NULL);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    setpgid(0, 0);
    adopt_orphans();

    const pid_t shell = fork();
    if (shell == 0)
        become_shell(command, out, err);
    int status = W_EXITCODE(EXIT_FAILURE, 0);
    bool running = shell > 0;
    while (running && sigwaitinfo(&awaited, NULL) != SIGTERM) {
        for (pid_t ended = 1; running && ended > 0; running = ended != shell)
            ended = waitpid(-1, &status, WNOHANG);
    }
    kill_descendants();
    _exit(shell_status(status));
}

outcome_t run_shell(const char *format, ...)
{
    free(last_command);
    va_list arguments;
    va_start(arguments, format);
    const int length = vasprintf(&last_command, format, arguments);
    va_end(arguments);
    ck_assert_int_ge(length, 0);

    make_scratch_folder();
    const int out = open_capture();
    const int err = open_capture();
    const pid_t keeper = fork();
    if (keeper == 0)
        become_keeper(last_command, out, err);
    ck_assert_int_gt(keeper, 0);
    const int status = await_child(keeper);
    return (outcome_t){.status = status, .out = close_capture(out), .err = close_capture(err)};
}

outcome_t run_job(int ranks, const char *body, const char *environment)
{
    return run_shell("%s nearwire run -n %d \"$SELF\" --rank %s", environment ? environment : "",
                     ranks, body);
}

static void expect_outcome(bool as_expected, outcome_t outcome, const char *expectation)
{
    ck_assert_msg(as_expected,
                  "expected %s\n$ %.500s\nstatus %d\nstdout: " SHOWN "\nstderr: " SHOWN,
                  expectation, last_command, outcome.status, outcome.out, outcome.err);
}

void expect_success(outcome_t outcome)
{
    expect_outcome(outcome.status == 0, outcome, "success");
}

void expect_failure(outcome_t outcome, const char *text_in_err)
{
    expect_outcome(outcome.status != 0, outcome, "failure");
    expect_outcome(strstr(outcome.err, text_in_err) != NULL, outcome, text_in_err);
}

void expect_text(const char *text, const char *part)
{
    ck_assert_msg(strstr(text, part), "expected \"%s\" in: " SHOWN, part, text);
}

void expect_no_text(const char *text, const char *part)
{
    ck_assert_msg(!strstr(text, part), "did not expect \"%s\" in: " SHOWN, part, text);
}

/* The fewest cases that each program has, so that one which loses some fails. */
static const struct {
    const char *program;
    int cases;
} minimums[] = {
    {"collectives/collectives", 23},
    {"conformance/conformance", 65},
    {"datatypes/datatype_compiler", 7},
    {"mpi/collectives", 2},
    {"mpi/communicators", 6},
    {"mpi/datatypes", 6},
    {"mpi/modes", 12},
    {"mpi/requests", 9},
    {"mpi/threads", 7},
    {"mpi/windows", 18},
    {"one_sided/one_sided", 39},
};

static int count_listed_cases(const char *program)
{
    size_t row = 0;
    while (row < NW_COUNT_OF(minimums) && strcmp(minimums[row].program, program) != 0)
        row++;
    ck_assert_msg(row < NW_COUNT_OF(minimums), "add %s to `minimums`", program);
    const outcome_t list = run_shell("\"$BUILD/tests/%s\" --list", program);
    expect_success(list);
    const int listed = count_text(list.out, "\n");
    ck_assert_msg(listed >= minimums[row].cases, "%s has only %d cases", program, listed);
    return listed;
}

static int count_selected_cases(const char *command)
{
    static const char folder[] = "$BUILD/tests/";
    const char *start = strstr(command, folder);
    ck_assert_ptr_nonnull(start);
    char *rest = strdupa(start + strlen(folder));
    const int listed = count_listed_cases(strtok_r(rest, " ", &rest));
    int named = 0;
    int excluded = 0;
    for (const char *word; (word = strtok_r(rest, " ", &rest));) {
        named += islower(word[0]) != 0;
        excluded += word[0] == '^';
    }
    return named > 0 ? named : listed - excluded;
}

static void expect_verdict(outcome_t job, int passed, int skipped)
{
    ck_assert_int_gt(passed, 0);
    char verdict[64];
    snprintf(verdict, sizeof verdict, "%d cases passed, %d skipped\n", passed, skipped);
    ck_assert_str_eq(job.out, verdict);
}

void expect_cases_passed(outcome_t job)
{
    expect_success(job);
    expect_verdict(job, count_selected_cases(last_command), 0);
}

void expect_cases_passed_alone(outcome_t job, int passed)
{
    expect_success(job);
    expect_verdict(job, passed, count_selected_cases(last_command) - passed);
}

int count_text(const char *text, const char *part)
{
    int count = 0;
    for (const char *at = strstr(text, part); at; at = strstr(at + strlen(part), part))
        count++;
    return count;
}
