/* Random MPI programs have the same outcome on nearwire as on stock Open MPI. */
#include "base/compiler.h"
#include "tests/support/stats.h"

#define COMPARE "$SOURCE/tests/differential/compare"
#define PLAYER "$BUILD/tests/differential/player"
#define PLANTED_PLAYER "$BUILD/tests/differential/planted_player"
#define NEARWIRE "nearwire mpirun --oversubscribe"

/* Open MPI's own leaks are not ours to find. Its emulated atomics give wrong results, only osc/rdma
 * drives other work while a window is polled, and the search for fabrics is slow. */
#define STOCK                                                                               \
    "env ASAN_OPTIONS=detect_leaks=0 mpirun --oversubscribe --bind-to none "                \
    "--mca mpi_yield_when_idle 1 --mca osc_rdma_acc_use_amo 0 --mca osc_rdma_priority 101 " \
    "--mca pml ob1 --mca btl self,vader"

START_TEST(seeds_have_the_same_outcome_as_on_stock_open_mpi)
{
    const outcome_t run = run_shell(COMPARE " \"" STOCK " -n {ranks} " PLAYER "\" \"" NEARWIRE
                                            " -n {ranks} " PLAYER "\" 0-79");
    expect_success(run);
    expect_text(run.out, "80 programs played, 0 differed\n");
}
END_TEST

START_TEST(nearwire_carries_the_player)
{
    const outcome_t job = run_shell("NEARWIRE_STATS=1 " NEARWIRE " -n 2 " PLAYER " 20 0 8 16 24");
    expect_success(job);
    expect_only_stats(job, 2);
    ck_assert_uint_gt(bytes_sent_by(job, 0), 100000);
    ck_assert_uint_gt(stat_of(job, 0, "rma"), 0);
}
END_TEST

/* The faults are in MPI_Mrecv, which just one step of this seed calls. */
#define SEED "16"
#define STEP "15"

static outcome_t compare_with_planted(const char *fault, const char *arguments)
{
    const outcome_t run =
        run_shell(COMPARE " \"" NEARWIRE " -n {ranks} " PLAYER "\" \"env PLANTED=%s " NEARWIRE
                          " -n {ranks} " PLANTED_PLAYER "\" %s",
                  fault, arguments);
    ck_assert_msg(run.status == 1, "status %d: %.1500s", run.status, run.err);
    return run;
}

START_TEST(a_planted_fault_is_shrunk_to_its_step)
{
    const outcome_t run = compare_with_planted("data", SEED);
    expect_text(run.out, "seed " SEED " differs:\n  step " STEP ", rank ");
    expect_text(run.out, "shrunk to " SEED ":" STEP ":\n");
    expect_text(run.out, "the data differ");
    expect_text(run.out, "calls MPI_Mprobe and MPI_Mrecv for ");
    expect_text(run.out, "planted_player' " SEED ":" STEP "\n");
    ck_assert_int_eq(count_text(run.out, "\nstep "), 1);
}
END_TEST

static const struct {
    const char *fault;
    const char *arguments;
    const char *report;
} faults[] = {
    {"status", SEED ":" STEP, "the statuses differ"},
    {"error", SEED ":" STEP, "the error classes differ"},
    {"crash", SEED ":" STEP, "the candidate ends with status"},
    {"hang", SEED ":" STEP " --time-limit 2", "the candidate hangs"},
};

START_TEST(each_kind_of_planted_fault_is_a_difference)
{
    const outcome_t run = compare_with_planted(faults[_i].fault, faults[_i].arguments);
    expect_text(run.out, faults[_i].report);
    expect_text(run.out, "1 programs played, 1 differed\n");
}
END_TEST

Suite *make_suite(void)
{
    Suite *suite = suite_create("differential");
    TCase *seeds = tcase_create("seeds");
    tcase_set_timeout(seeds, 240);
    tcase_add_test(seeds, seeds_have_the_same_outcome_as_on_stock_open_mpi);
    tcase_add_test(seeds, nearwire_carries_the_player);
    suite_add_tcase(suite, seeds);

    TCase *planted = tcase_create("planted");
    tcase_set_tags(planted, "heavy");
    tcase_add_test(planted, a_planted_fault_is_shrunk_to_its_step);
    tcase_add_loop_test(planted, each_kind_of_planted_fault_is_a_difference, 0,
                        NW_COUNT_OF(faults));
    suite_add_tcase(suite, planted);
    return suite;
}
