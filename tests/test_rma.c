/* Windows and the symmetric heap: the cases in one_sided/ on each path that an access can take. */
#include "base/compiler.h"
#include "base/topology.h"
#include "tests/support/stats.h"

#include <errno.h>
#include <stdio.h>

#define ONE_SIDED "$BUILD/tests/one_sided/one_sided"

static outcome_t run_one_sided(const char *settings, int ranks, const char *arguments)
{
    const outcome_t job = run_shell("NEARWIRE_STATS=1 %s nearwire run -n %d " ONE_SIDED " %s",
                                    settings, ranks, arguments);
    expect_cases_passed(job);
    ck_assert_int_eq(count_text(job.err, "\n"), ranks);
    ck_assert_uint_gt(stat_of(job, 0, "rma"), 0);
    expect_nothing_left();
    return job;
}

static const struct {
    const char *settings;
    int ranks;
    const char *arguments;
    const char *denied;
} jobs[] = {
    {"", 2, "", NULL},
    {"NEARWIRE_SHMEM=sysv", 5, "--scale 10", NULL},
    {"NEARWIRE_SHMEM=memfd", 3, "--scale 4", "process_vm_readv"},
    {"NEARWIRE_BTL=tcp", 3, "--scale 10", NULL},
    /* An update then fails halfway. */
    {"", 2, "--scale 10 ^a_target_that_computes_is_served", "process_vm_writev"},
};

START_TEST(the_api_keeps_its_promises)
{
    prefer_private_ipc();
    if (jobs[_i].denied)
        deny_system_call(jobs[_i].denied, EPERM);
    run_one_sided(jobs[_i].settings, jobs[_i].ranks, jobs[_i].arguments);
}
END_TEST

/* Ranks that share a CPU make no offers, and so use cross-memory attach for every access. */
static outcome_t run_on_one_cpu(const char *arguments)
{
    int cpu = 0;
    char command[32];
    ck_assert_int_eq(nw_topology_allowed_cpus(&cpu, 1), 1);
    snprintf(command, sizeof command, "taskset -c %d", cpu);
    prefer_private_ipc();
    return run_one_sided(command, 2, arguments);
}

START_TEST(a_local_target_is_reached_without_commands)
{
    const outcome_t job = run_on_one_cpu("many_accesses_in_one_epoch");
    /* Two of the three windows are written through the kernel, which counts as sent. */
    const uint64_t written = 2 * 8 * 30000;
    ck_assert_uint_ge(bytes_sent_by(job, 0), written);
    ck_assert_uint_lt(bytes_sent_by(job, 0), written + 10000);
}
END_TEST

/* Writing back what it has read could undo another rank's put. */
START_TEST(a_failed_comparison_makes_no_write)
{
    trap_system_call("process_vm_writev");
    run_on_one_cpu("a_failed_comparison_stores_nothing");
}
END_TEST

START_TEST(the_example_runs)
{
    const outcome_t job = run_shell("nearwire run -n %d $BUILD/examples/histogram", 1 + 3 * _i);
    expect_success(job);
    ck_assert_str_eq(job.out, "100000 numbers: most take 71 steps, and 77031 takes 350\n");
}
END_TEST

Suite *make_suite(void)
{
    Suite *suite = suite_create("rma");
    TCase *cases = tcase_create("cases");
    tcase_add_loop_test(cases, the_api_keeps_its_promises, 0, NW_COUNT_OF(jobs));
    tcase_add_test(cases, a_local_target_is_reached_without_commands);
    tcase_add_test(cases, a_failed_comparison_makes_no_write);
    tcase_add_loop_test(cases, the_example_runs, 0, 2);
    suite_add_tcase(suite, cases);
    return suite;
}
