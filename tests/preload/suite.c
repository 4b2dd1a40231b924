/* Plain MPI programs with the preload, under the host MPI that $HOST_MPI names. What hardly depends
 * on the host runs under one for each back end, unless FULL=1. */
#include "base/compiler.h"
#include "tests/support/stats.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define HERE "$SOURCE/tests/preload"
#define LAUNCH HERE "/launch"
#define PROGRAMS "$BUILD/tests/preload"
#define PRELOAD "$BUILD/lib/libnearwire-preload.so"

/* One for each back end. */
#define EACH_ABI "mpich4 openmpi5 standard"
#define ANY NULL
#define OVER_UCX "PML=ucx UCX_TLS=self,sm OMPI_MCA_pml_ucx_tls=any OMPI_MCA_pml_ucx_devices=any"

static bool host_is_among(const char *names)
{
    const char *host = getenv("HOST_MPI");
    char padded[2][128];
    snprintf(padded[0], sizeof padded[0], " %s ", names ? names : host);
    snprintf(padded[1], sizeof padded[1], " %s ", host);
    return strstr(padded[0], padded[1]) != NULL;
}

static outcome_t launch(const char *settings, int ranks, const char *program)
{
    prefer_private_ipc();
    return run_shell("NEARWIRE_STATS=1 %s " LAUNCH " $HOST_MPI -n %d %s", settings, ranks, program);
}

/* Nearwire served every rank, and the first sent at least that many bytes and had a collective. */
static void expect_carried(outcome_t job, int ranks, uint64_t bytes)
{
    expect_success(job);
    ck_assert_msg(count_text(job.err, "nearwire: ") == ranks, "not a line a rank: %.1500s",
                  job.err);
    ck_assert_uint_ge(stat_of(job, 0, "sm"), bytes);
    ck_assert_uint_gt(stat_of(job, 0, "coll"), 0);
}

/* Cases that ask for what only Open MPI does. The others refuse aliased buffers or a message left
 * behind, and their MPI_Waitall goes on after a failure. The preload does as its host. */
#define UNLESS_OPEN_MPI "echo $HOST_MPI | grep -q ^openmpi || echo"
#define ALIASED "^one_buffer_may_be_passed_twice"
#define LEFT_BEHIND "^a_message_left_on_a_freed_communicator_never_matches"
#define ENDS_EARLY "^a_failure_ends_the_wait_for_earlier_requests"
/* It takes Open MPI's order of querying, where the standard allows MPI_ERR_PENDING too. */
#define QUERIED_ONCE "^a_generalized_request_that_fails_is_queried_once"
/* UCX buffers only a blocking send. */
#define POLLED "^a_polled_send_may_end_before_a_barrier_and_keeps_its_place"
#define LAX_WINDOWS                                                                            \
    "^mistakes_have_their_error_classes ^locks_nest_and_an_unchecked_start_does_not_wait "     \
    "^a_shared_window_needs_no_epoch_and_is_one_range ^a_window_can_be_freed_inside_an_epoch " \
    "^sizes_may_differ_and_a_comparison_may_be_derived"
/* Making them is the host's work, and slow where it spins on a busy machine. */
#define FEW_COMMUNICATORS "^many_live_communicators_each_have_a_large_bcast"

static const struct {
    const char *hosts;
    const char *settings;
    int ranks;
    const char *program;
    uint64_t bytes;
} jobs[] = {
    {ANY, "", 2, "./beside_host", 1 << 20},
    {EACH_ABI " impi", "THREADS=1", 2, "./beside_host", 1 << 20},
    {"mpich4", "", 2, "./beside_host testall_polls_a_generalized_request_behind_a_pending_one", 0},
    {ANY, "", 2, "./modes", 1 << 20},
    {ANY, "", 2, "./requests", 1 << 20},
    {ANY, "", 2, "./datatypes --scale 3", 1 << 20},
    {ANY, "", 2, "./threads --scale 10", 1 << 20},
    {ANY, "", 2, "./reference --scale 40 " FEW_COMMUNICATORS, 1 << 20},
    {"openmpi5", "THREADS=1", 3, "./reference --scale 100 ^alone " FEW_COMMUNICATORS, 1 << 20},
    {EACH_ABI, "", 3, "./communicators --scale 30", 10000},
    {EACH_ABI, "", 2, "./collectives", 100000},
    {"openmpi5", "", 6, "./collectives empty_calls_leave_no_trace_whatever_their_types", 0},
    {EACH_ABI, "", 2, "./habits $(" UNLESS_OPEN_MPI " " ALIASED " " LEFT_BEHIND ")", 100000},
    {EACH_ABI, "", 2, "./failures " QUERIED_ONCE " $(" UNLESS_OPEN_MPI " " ENDS_EARLY ")", 0},
    {"impi", "", 2, "./buffered", 100000},
    {"impi", "NEARWIRE_UNEXPECTED_LIMIT=1MiB", 4, "./buffered", 100000},
    {"openmpi5", OVER_UCX, 2, "./buffered " POLLED, 100000},
    {"mpich4", "", 2, "./reductions", 0},
    {"mpich4", "", 2, "./yielding", 0},
    {"openmpi5", "OMPI_MCA_mpi_yield_when_idle=1", 2, "./yielding", 0},
};

START_TEST(every_case_passes_and_nearwire_carries_it)
{
    const outcome_t job = launch(jobs[_i].settings, jobs[_i].ranks, jobs[_i].program);
    expect_carried(job, jobs[_i].ranks, jobs[_i].bytes);
    expect_text(job.out, " cases passed, 0 skipped\n");
    ck_assert_int_gt(strtol(job.out, NULL, 10), 0);
}
END_TEST

START_TEST(random_programs_end_as_on_stock_open_mpi)
{
    const outcome_t run =
        run_shell("$SOURCE/tests/differential/compare --tries 0 "
                  "\"" LAUNCH " --plain openmpi -n {ranks} ./player --strict\" "
                  "\"" LAUNCH " $HOST_MPI -n {ranks} ./player --strict\" $(seq 0 4 76)");
    expect_success(run);
    expect_text(run.out, "20 programs played, 0 differed\n");
    expect_carried(launch("", 2, "./player --strict 20 0 8 16 24"), 2, 100000);
}
END_TEST

START_TEST(a_node_is_served_within_a_job_on_two)
{
    require_nodes();
    /* Open MPI 5 warns of the nodes' interfaces, and ends that text with a zero byte. */
    const outcome_t job = run_shell("NEARWIRE_STATS=1 $SOURCE/scripts/nodes " LAUNCH
                                    " --nodes $HOST_MPI -n 4 ./nodes 2>$SCRATCH/err; status=$?; "
                                    "tr -d '\\0' <$SCRATCH/err >&2; exit $status");
    expect_carried(job, 4, 100003);
    expect_text(job.out, "2 cases passed, 0 skipped\n");
    for (int rank = 1; rank < 4; rank++)
        ck_assert_uint_ge(stat_of(job, rank, "sm"), 100003);
    ck_assert_int_eq(count_text(job.err, " tcp=0 "), 4);
}
END_TEST

/* The standard ABI has no Fortran, and Intel's mpi_f08 needs Intel's compiler. */
#define WITH_MPI_F08 "mpich mpich4 mpich5 mvapich openmpi openmpi5"
#define FORTRAN "-w -fallow-argument-mismatch " HERE "/loading/bindings.F90"
static const struct {
    const char *hosts;
    const char *compiler;
    const char *arguments;
} languages[] = {
    {WITH_MPI_F08 " impi", "gfortran", FORTRAN " -DMPIF_H"},
    {WITH_MPI_F08 " impi", "gfortran", FORTRAN " -DUSE_MPI"},
    {WITH_MPI_F08, "gfortran", FORTRAN " -DUSE_MPI_F08"},
    {ANY, "g++", HERE "/loading/objects.cpp"},
};

START_TEST(other_languages_are_served)
{
    expect_success(run_shell(HERE "/compile $HOST_MPI %s $SCRATCH/program %s",
                             languages[_i].compiler, languages[_i].arguments));
    const outcome_t job = launch("", 2, "$SCRATCH/program");
    expect_carried(job, 2, 100000);
    ck_assert_int_eq(count_text(job.out, "passed"), 2);
}
END_TEST

START_TEST(a_libmpi_that_is_opened_late_is_served)
{
    const outcome_t job = launch("", 2, "../any/late ./module.so");
    expect_carried(job, 2, 100003);
    expect_text(job.out, "a ring of 2\n");
}
END_TEST

static const char *const profiled[] = {
    "./ring_with_profiler",
    "./ring_needing_profiler",
    "env LD_PRELOAD=./profiler.so:" PRELOAD " ./ring",
    "env LD_PRELOAD=" PRELOAD ":./profiler.so ./ring",
};

START_TEST(a_profiler_sees_each_call_once)
{
    const outcome_t job = launch("", 2, profiled[_i]);
    expect_carried(job, 2, 100003);
    ck_assert_msg(count_text(job.out, "profiled 1, 1 and 1 calls") == 2, "%.1500s", job.out);
}
END_TEST

/* What each host does by itself, where it does not crash. */
START_TEST(mistakes_are_reported_as_by_the_host)
{
    const char *const by_mpich = host_is_among("openmpi5") ? "let through" : "reported";
    char expected[256];
    snprintf(expected, sizeof expected,
             "a message left: %s\npart of a type: let through\npart of an element: %s\n"
             "a whole broadcast: let through\na short broadcast: %s\n",
             host_is_among("mpich5") ? "reported" : "let through", by_mpich, by_mpich);
    const outcome_t job = launch("", 2, "./mistakes");
    expect_success(job);
    ck_assert_str_eq(job.out, expected);
}
END_TEST

/* Two ranks make each other offers, which three on two CPUs do not. */
START_TEST(windows_work_with_and_without_cross_memory_attach)
{
    const int ranks = _i == 2 ? 3 : 2;
    if (_i == 1)
        deny_system_call("process_vm_readv", EPERM);
    const outcome_t job = launch("", ranks, "./windows $(" UNLESS_OPEN_MPI " " LAX_WINDOWS ")");
    expect_carried(job, ranks, 0);
    expect_text(job.out, " cases passed, 0 skipped\n");
    ck_assert_uint_gt(stat_of(job, 0, "rma"), 1000);
}
END_TEST

START_TEST(a_program_with_notified_accesses_gets_the_hosts_windows)
{
    expect_success(run_shell(HERE "/compile $HOST_MPI gcc $SCRATCH/program " HERE "/notified.c"));
    const outcome_t job = launch("", 2, "$SCRATCH/program");
    expect_carried(job, 2, 0);
    ck_assert_int_eq(count_text(job.out, "notified of 7\n"), 2);
}
END_TEST

START_TEST(windows_behave_as_the_hosts)
{
    const outcome_t plain = run_shell(LAUNCH " --plain $HOST_MPI -n 2 ./window_outcomes");
    expect_success(plain);
    ck_assert_int_gt(count_text(plain.out, "\n"), 100);
    const outcome_t job = launch("", 2, "./window_outcomes");
    expect_success(job);
    ck_assert_uint_gt(stat_of(job, 0, "rma"), 0);
    ck_assert_str_eq(job.out, plain.out);
}
END_TEST

START_TEST(a_creation_may_fail_on_one_rank)
{
    const outcome_t job =
        launch("", 3, "./beside_host a_communicator_outlasts_a_call_that_fails_on_one_rank");
    expect_carried(job, 3, 0);
    expect_text(job.out, "1 cases passed, 0 skipped\n");
}
END_TEST

START_TEST(a_fatal_error_ends_the_job)
{
    const outcome_t job = launch("", 2, "./ring truncate");
    ck_assert_int_ne(job.status, 0);
    expect_no_text(job.out, "a ring of");
    expect_no_text(job.err, "failed: MPI_Sendrecv");
}
END_TEST

START_TEST(a_rank_without_the_preload_is_an_error_and_no_hang)
{
    expect_failure(launch("", 1, "./ring : -n 1 env -u LD_PRELOAD ./ring"),
                   "rank 1 runs without the preload");
}
END_TEST

START_TEST(programs_without_mpi_are_unharmed)
{
    const outcome_t job = launch("", 2, "sh -c '/bin/true && grep -c -m1 nearwire /proc/$$/maps'");
    expect_success(job);
    ck_assert_int_eq(count_text(job.out, "1"), 2);
    ck_assert_str_eq(job.err, "");
}
END_TEST

START_TEST(our_constants_are_the_hosts)
{
    const outcome_t theirs = run_shell(PROGRAMS "/$HOST_MPI/constants | tee $SCRATCH/theirs");
    ck_assert_int_gt(count_text(theirs.out, "\n"), 100);
    expect_success(run_shell(PROGRAMS "/$HOST_MPI/own_constants | diff $SCRATCH/theirs -"));
}
END_TEST

static bool is_chosen(const char *hosts)
{
    return host_is_among(hosts) || number_from("FULL", 0);
}

static TCase *add_case(Suite *suite, const char *name)
{
    TCase *tests = tcase_create(name);
    tcase_set_timeout(tests, 120);
    suite_add_tcase(suite, tests);
    return tests;
}

/* In the work that the preload leaves to the host. */
static void leave_out_host_faults(void)
{
    setenv("PRELOADED", "1", 1);
    if (host_is_among("openmpi openmpi5"))
        setenv("SPARE_HOST", "1", 1);
}

Suite *make_suite(void)
{
    setenv("HOST_MPI", "openmpi", 0);
    leave_out_host_faults();
    Suite *suite = suite_create("preload");
    TCase *tests = add_case(suite, "programs");
    for (int i = 0; i < (int)NW_COUNT_OF(jobs); i++)
        if (is_chosen(jobs[i].hosts))
            tcase_add_loop_test(tests, every_case_passes_and_nearwire_carries_it, i, i + 1);
    tcase_add_test(tests, a_fatal_error_ends_the_job);
    if (host_is_among("impi mpich4"))
        tcase_add_test(tests, a_creation_may_fail_on_one_rank);
    if (host_is_among("impi mpich5 openmpi5"))
        tcase_add_test(tests, mistakes_are_reported_as_by_the_host);
    if (host_is_among(EACH_ABI " impi"))
        tcase_add_loop_test(tests, windows_work_with_and_without_cross_memory_attach, 0,
                            is_chosen("mpich4") ? 3 : 1);
    if (host_is_among("impi"))
        tcase_add_test(tests, a_program_with_notified_accesses_gets_the_hosts_windows);
    if (!host_is_among("mpich openmpi")) /* which crash, or give wrong data */
        tcase_add_test(tests, windows_behave_as_the_hosts);

    tests = add_case(suite, "languages");
    for (int i = 0; i < (int)NW_COUNT_OF(languages); i++)
        if (host_is_among(languages[i].hosts))
            tcase_add_loop_test(tests, other_languages_are_served, i, i + 1);

    tests = add_case(suite, "loading");
    tcase_add_test(tests, our_constants_are_the_hosts);
    tcase_add_test(tests, programs_without_mpi_are_unharmed);
    tcase_add_test(tests, a_libmpi_that_is_opened_late_is_served);
    if (is_chosen(EACH_ABI))
        tcase_add_loop_test(tests, a_profiler_sees_each_call_once, 0, NW_COUNT_OF(profiled));
    if (is_chosen("mpich4")) /* it waits for 10 seconds */
        tcase_add_test(tests, a_rank_without_the_preload_is_an_error_and_no_hang);

    tcase_add_test(add_case(suite, "differential"), random_programs_end_as_on_stock_open_mpi);
    if (!host_is_among("mpich")) /* Debian's has only UCX, and by itself hangs between nodes */
        tcase_add_test(add_case(suite, "nodes"), a_node_is_served_within_a_job_on_two);
    return suite;
}
