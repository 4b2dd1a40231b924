/* MPI's point-to-point semantics through the plug-in, by the programs in mpi/. */
#include "base/compiler.h"
#include "tests/support/stats.h"

#include <errno.h>

#define MPIRUN "nearwire mpirun --oversubscribe"
#define TIGHT_LIMITS "NEARWIRE_EAGER_LIMIT=4k NEARWIRE_UNEXPECTED_LIMIT=64k"

static const struct {
    const char *settings;
    int ranks;
    const char *program;
} jobs[] = {
    {"", 3, "modes"},
    {TIGHT_LIMITS " NEARWIRE_COPY=cached", 2, "modes"},
    {"", 3, "requests"},
    {"", 2, "datatypes"},
    {TIGHT_LIMITS " NEARWIRE_COPY=pull", 2, "datatypes --scale 3"},
    {"", 5, "communicators"},
    {"", 2, "threads"},
};

START_TEST(every_case_passes_and_nearwire_carries_it)
{
    prefer_private_ipc();
    const outcome_t job = run_shell("NEARWIRE_STATS=1 %s " MPIRUN " -n %d $BUILD/tests/mpi/%s",
                                    jobs[_i].settings, jobs[_i].ranks, jobs[_i].program);
    expect_cases_passed(job);
    expect_only_stats(job, jobs[_i].ranks);
    ck_assert_uint_gt(bytes_sent_by(job, 0), 1 << 20);
    expect_nothing_left();
}
END_TEST

static const struct {
    const char *settings;
    int ranks;
    const char *program;
    const char *verdict;
} habits[] = {
    {"", 3, "polling", "3 cases passed, 0 skipped\n"},
    {"OMPI_MCA_mpi_yield_when_idle=0", 2, "yielding", "1 cases passed, 0 skipped\n"},
    {"OMPI_MCA_mpi_yield_when_idle=1", 2, "yielding", "1 cases passed, 0 skipped\n"},
    {"", 2, "habits", "14 cases passed, 0 skipped\n"},
    {"", 6, "habits", "14 cases passed, 0 skipped\n"},
    {"NEARWIRE_BTL=tcp NEARWIRE_TCP_INTERFACES=lo", 2,
     "habits ^what_was_sent_before_a_barrier_is_found_after_it", "13 cases passed, 0 skipped\n"},
    {"NEARWIRE_BTL=tcp NEARWIRE_TCP_INTERFACES=lo NEARWIRE_EAGER_LIMIT=4k", 8,
     "reductions ^a_sum_is_rounded_as_the_program_says", "1 cases passed, 0 skipped\n"},
    {"", 2, "reductions", "2 cases passed, 0 skipped\n"},
    {"", 2, "failures", "3 cases passed, 0 skipped\n"},
    {"THREADS=1", 2, "failures", "3 cases passed, 0 skipped\n"},
};

START_TEST(programs_end_as_they_do_on_open_mpi)
{
    const outcome_t job = run_shell("NEARWIRE_STATS=1 %s " MPIRUN " -n %d $BUILD/tests/mpi/%s",
                                    habits[_i].settings, habits[_i].ranks, habits[_i].program);
    expect_success(job);
    ck_assert_str_eq(job.out, habits[_i].verdict);
    expect_only_stats(job, habits[_i].ranks);
}
END_TEST

/* Two ranks make each other offers, which three on two CPUs do not. */
START_TEST(windows_work_with_and_without_cross_memory_attach)
{
    const int ranks = _i == 2 ? 2 : 3;
    prefer_private_ipc();
    if (_i == 1)
        deny_system_call("process_vm_readv", EPERM);
    const outcome_t job =
        run_shell("NEARWIRE_STATS=1 " MPIRUN " -n %d $BUILD/tests/mpi/windows", ranks);
    expect_cases_passed(job);
    expect_only_stats(job, ranks);
    ck_assert_uint_gt(stat_of(job, 0, "rma"), 1000);
    expect_nothing_left();
}
END_TEST

/* Shared windows too, although nearwire then joins no ranks by shared memory. */
START_TEST(windows_work_over_tcp_within_a_node)
{
    prefer_private_ipc();
    const outcome_t job = run_shell("NEARWIRE_BTL=tcp NEARWIRE_TCP_INTERFACES=lo " MPIRUN
                                    " -n 2 $BUILD/tests/mpi/windows --scale 10");
    expect_cases_passed(job);
    ck_assert_str_eq(job.err, "");
    expect_nothing_left();
}
END_TEST

static const struct {
    const char *call;
    int error_class;
} mistakes[] = {
    {"world.Send(bytes(9), 1) if world.rank == 0 else world.Recv(bytearray(8), 0)", 15},
    {"world.rank == 1 and world.Send(bytes(9), 2)", 6},
};

/* mpirun exits with the error's class, here MPI_ERR_TRUNCATE or MPI_ERR_RANK. */
START_TEST(a_fatal_error_ends_the_job_and_leaves_nothing)
{
    use_private_ipc("");
    const outcome_t job = run_shell(
        MPIRUN " -n 2 /usr/bin/python3 -c 'from mpi4py import MPI; world = MPI.COMM_WORLD; "
               "world.Set_errhandler(MPI.ERRORS_ARE_FATAL); %s; world.Barrier()'",
        mistakes[_i].call);
    ck_assert_int_eq(job.status, mistakes[_i].error_class);
    expect_nothing_left();
}
END_TEST

START_TEST(a_job_grows_by_spawning)
{
    prefer_private_ipc();
    const outcome_t job = run_shell("NEARWIRE_STATS=1 " MPIRUN " -n 2 $BUILD/tests/mpi/spawn");
    expect_success(job);
    ck_assert_int_eq(count_text(job.out, "one of 6\n"), 6);
    ck_assert_int_eq(count_text(job.err, "nearwire: rank"), 6);
    expect_no_text(job.err, " tcp=0 ");
    expect_no_text(job.err, " sm=0 ");
    expect_nothing_left();
}
END_TEST

/* Under plain mpirun, Open MPI 4.1 with libpmix 4.2 mostly hangs within this many. */
START_TEST(a_job_spawns_again_and_again)
{
    const outcome_t job = run_shell(MPIRUN " -n 1 $BUILD/tests/mpi/respawn 15");
    expect_success(job);
    ck_assert_str_eq(job.out, "60 children answered\n");
}
END_TEST

#if HAS_MPI_SESSIONS
static const struct {
    const char *options;
    const char *steps;
    int step_count;
} sessions[] = {
    {"", "world", 1},
    {"--mca pml ob1", "session", 1},
#ifndef __SANITIZE_ADDRESS__ /* whose ranks never unload the library, and so cannot join again */
    {"", "session world session", 3},
    {"-x NEARWIRE_BTL=tcp -x NEARWIRE_TCP_INTERFACES=lo", "session session", 2},
#endif
};

START_TEST(communicators_made_from_sessions_work)
{
    use_private_ipc("");
    const outcome_t job =
        run_shell("NEARWIRE_STATS=1 " MPIRUN " %s -n 4 $BUILD/tests/mpi/sessions %s",
                  sessions[_i].options, sessions[_i].steps);
    expect_success(job);
    ck_assert_int_eq(count_text(job.out, " passed\n"), 4 * sessions[_i].step_count);
    ck_assert_int_eq(count_text(job.err, "nearwire: rank"), 4 * sessions[_i].step_count);
    expect_no_text(job.err, " coll=0 ");
    expect_nothing_left();
}
END_TEST
#endif

START_TEST(a_missing_program_is_named)
{
    expect_failure(run_shell(MPIRUN " -n 2 $SCRATCH/absent"), "/absent");
}
END_TEST

Suite *make_suite(void)
{
    Suite *suite = suite_create("mpi");
    TCase *cases = tcase_create("cases");
    tcase_add_loop_test(cases, every_case_passes_and_nearwire_carries_it, 0, NW_COUNT_OF(jobs));
    tcase_add_loop_test(cases, windows_work_with_and_without_cross_memory_attach, 0, 3);
    tcase_add_loop_test(cases, programs_end_as_they_do_on_open_mpi, 0, NW_COUNT_OF(habits));
    tcase_add_test(cases, windows_work_over_tcp_within_a_node);
    tcase_add_test(cases, a_job_grows_by_spawning);
#if HAS_MPI_SESSIONS
    tcase_add_loop_test(cases, communicators_made_from_sessions_work, 0, NW_COUNT_OF(sessions));
#endif
    suite_add_tcase(suite, cases);

    TCase *spawns = tcase_create("spawns");
    tcase_set_tags(spawns, "heavy");
    tcase_add_test(spawns, a_job_spawns_again_and_again);
    suite_add_tcase(suite, spawns);

    TCase *errors = tcase_create("errors");
    tcase_add_loop_test(errors, a_fatal_error_ends_the_job_and_leaves_nothing, 0,
                        NW_COUNT_OF(mistakes));
    tcase_add_test(errors, a_missing_program_is_named);
    suite_add_tcase(suite, errors);
    return suite;
}
