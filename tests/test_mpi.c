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

START_TEST(every_scene_passes_and_nearwire_carries_it)
{
    prefer_private_ipc();
    const outcome_t job = run_shell("NEARWIRE_STATS=1 %s " MPIRUN " -n %d $BUILD/tests/mpi/%s",
                                    jobs[_i].settings, jobs[_i].ranks, jobs[_i].program);
    expect_success(job);
    expect_text(job.out, " scenes passed, 0 skipped\n");
    ck_assert_msg(count_text(job.err, "\n") == jobs[_i].ranks, "not silent: %.1500s", job.err);
    ck_assert_uint_gt(bytes_sent_by(job, 0), 1 << 20);
    expect_nothing_left();
}
END_TEST

START_TEST(windows_work_with_and_without_cross_memory_attach)
{
    prefer_private_ipc();
    if (_i)
        deny_system_call("process_vm_readv", EPERM);
    const outcome_t job = run_shell("NEARWIRE_STATS=1 " MPIRUN " -n 3 $BUILD/tests/mpi/windows");
    expect_success(job);
    expect_text(job.out, " scenes passed, 0 skipped\n");
    ck_assert_msg(count_text(job.err, "\n") == 3, "not silent: %.1500s", job.err);
    ck_assert_uint_gt(stat_of(job, 0, "rma"), 1000);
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

START_TEST(a_missing_program_is_named)
{
    expect_failure(run_shell(MPIRUN " -n 2 $SCRATCH/absent"), "/absent");
}
END_TEST

Suite *make_suite(void)
{
    Suite *suite = suite_create("mpi");
    TCase *scenes = tcase_create("scenes");
    tcase_add_loop_test(scenes, every_scene_passes_and_nearwire_carries_it, 0, NW_COUNT_OF(jobs));
    tcase_add_loop_test(scenes, windows_work_with_and_without_cross_memory_attach, 0, 2);
    tcase_add_test(scenes, a_job_grows_by_spawning);
    suite_add_tcase(suite, scenes);

    TCase *errors = tcase_create("errors");
    tcase_add_loop_test(errors, a_fatal_error_ends_the_job_and_leaves_nothing, 0,
                        NW_COUNT_OF(mistakes));
    tcase_add_test(errors, a_missing_program_is_named);
    suite_add_tcase(suite, errors);
    return suite;
}
