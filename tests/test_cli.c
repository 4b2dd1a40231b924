/* The command as a whole: help, version, and mistakes on its command line. */
#include "tests/support/harness.h"

#include "base/compiler.h"

#include <nearwire/result.h>

static const char *const commands[] = {"", "run", "mpirun", "exec", "try", "info", "ps", "bench"};

START_TEST(every_command_has_help_and_version)
{
    const outcome_t help = run_shell("nearwire %s --help", commands[_i]);
    expect_success(help);
    expect_text(help.out, "Usage: nearwire");
    expect_text(help.out, commands[_i]);
    ck_assert_str_eq(run_shell("nearwire %s -h", commands[_i]).out, help.out);

    const outcome_t version = run_shell("nearwire %s --version", commands[_i]);
    expect_success(version);
    expect_text(version.out, nw_version());
}
END_TEST

static const struct {
    const char *line;
    const char *message;
} mistakes[] = {
    {"nearwire", "no command given"},
    {"nearwire inof", "did you mean 'info'?"},
    {"nearwire mpiexec -n 2 true", "did you mean 'mpirun'?"},
    {"nearwire ''", "unknown command ''"},
    {"nearwire --verison", "did you mean --version?"},
    {"nearwire info --jsno", "did you mean --json?"},
    {"nearwire info json", "unexpected argument 'json'"},
    {"nearwire ps 1234", "unexpected argument '1234'"},
    {"nearwire mpirun", "no program given"},
    {"nearwire exec", "no command given"},
    {"nearwire exec -n 2 true", "unknown option '-n'"},
    {"NEARWIRE_SHMEM=tape nearwire exec echo started", "mmap, posix, sysv, memfd"},
    {"nearwire run true", "the number of ranks is missing"},
    {"nearwire run -n", "-n needs a value"},
    {"nearwire run -n 2", "no program given"},
    {"nearwire run -n 0 true", "from 1 to 65535, not '0'"},
    {"nearwire run -n -3 true", "not '-3'"},
    {"nearwire run -n 2x true", "not '2x'"},
    {"nearwire run -n '' true", "not ''"},
    {"nearwire run -n 99999999999999999999 true", "from 1 to 65535"},
    {"nearwire run -n 2 --keepgoing true", "did you mean --keep-going?"},
    {"NEARWIRE_SHMEM=tape nearwire run -n 2 echo started", "mmap, posix, sysv, memfd"},
    {"NEARWIRE_SHMEM=tape nearwire mpirun -n 1 echo started", "mmap, posix, sysv, memfd"},
};

START_TEST(a_mistake_is_named_before_anything_starts)
{
    const outcome_t outcome = run_shell("%s", mistakes[_i].line);
    expect_failure(outcome, mistakes[_i].message);
    ck_assert_int_eq(outcome.status, 2);
    ck_assert_str_eq(outcome.out, "");
}
END_TEST

START_TEST(output_that_cannot_be_written_is_a_failure)
{
    expect_failure(run_shell("nearwire --help >/dev/full"), "No space left on device");
}
END_TEST

START_TEST(no_library_is_loaded_from_the_working_folder)
{
    expect_success(run_shell("cd $SCRATCH && touch libm.so.6 && nearwire --version"));
}
END_TEST

Suite *make_suite(void)
{
    TCase *tests = tcase_create("command");
    tcase_add_loop_test(tests, every_command_has_help_and_version, 0, NW_COUNT_OF(commands));
    tcase_add_loop_test(tests, a_mistake_is_named_before_anything_starts, 0, NW_COUNT_OF(mistakes));
    tcase_add_test(tests, output_that_cannot_be_written_is_a_failure);
    tcase_add_test(tests, no_library_is_loaded_from_the_working_folder);
    Suite *suite = suite_create("cli");
    suite_add_tcase(suite, tests);
    return suite;
}
