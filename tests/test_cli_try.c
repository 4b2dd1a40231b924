/* `nearwire try`: its arithmetic and wording on recorded and on made-up figures, then real commands
 * and jobs. */
#include "base/compiler.h"
#include "cli/try_report.h"
#include "tests/support/harness.h"
#include "tests/support/recorded_trials.h"

#include <stdlib.h>
#include <string.h>

#define MS(milliseconds) " " #milliseconds "000000 "
#define INIT "MPI_Init 1" MS(100) "0 0 0\n"

static trial_t trial;

static void take(side_t side, figures_t figures)
{
    static char *const no_command[] = {NULL};
    trial.command = no_command;
    for (trial.runs = 0; figures.seconds[trial.runs] > 0; trial.runs++)
        trial.seconds[side][trial.runs] = figures.seconds[trial.runs];
    size_t count = 0;
    while (figures.ranks[count])
        count++;
    trial.profiles[side].wall_seconds = figures.profiled_seconds;
    add_profiles(&trial, side, figures.ranks, count);
}

static const char *report(void)
{
    static char text[4096];
    FILE *out = fmemopen(text, sizeof text, "w");
    print_report(out, &trial);
    fclose(out);
    for (const char *line = text; *line; line = strchr(line, '\n') + 1)
        ck_assert_uint_le(strcspn(line, "\n"), 80);
    return text;
}

static json_object *json;

static void forget_json(void)
{
    json_object_put(json);
}

static void expect_json(const char *pointer, const char *expected)
{
    json_object *value = NULL;
    const char *all = json_object_to_json_string_ext(json, JSON_C_TO_STRING_PLAIN);
    ck_assert_msg(json_pointer_get(json, pointer, &value) == 0, "no %s in %.2000s", pointer, all);
    const char *text = value ? json_object_get_string(value) : "null";
    ck_assert_msg(strcmp(text, expected) == 0, "%s is %s, not %s", pointer, text, expected);
}

static void take_both(const figures_t recorded[])
{
    take(WITHOUT, recorded[0]);
    take(WITH, recorded[1]);
}

START_TEST(a_program_bound_by_latency_gains)
{
    take_both(bound_by_latency);
    ck_assert_str_eq(
        report(),
        "Faster: with nearwire it runs 1.54 times as fast (1.47 to 1.61).\n"
        "\n"
        "                                   Without      With\n"
        "  Wall time, mean of 5 runs         484 ms    315 ms\n"
        "    fastest                         472 ms    309 ms\n"
        "    slowest                         494 ms    327 ms\n"
        "  One profiled run                  878 ms    521 ms\n"
        "    inside MPI, mean of ranks       649 ms    307 ms\n"
        "    as a share                        74 %      59 %\n"
        "\n"
        "  Call                             Without      With   Count     Size  Served by\n"
        "  MPI_Allreduce                     315 ms    120 ms  2.00 M      8 B  nearwire\n"
        "  MPI_Sendrecv                      262 ms    149 ms  2.00 M      8 B  nearwire\n"
        "  MPI_Finalize                     47.5 ms   4.89 ms       2        -  -\n"
        "  MPI_Init                         23.5 ms   32.6 ms       2        -  -\n"
        "\n"
        "The largest gain is in MPI_Allreduce: from 315 ms to 120 ms.\n"
        "An MPI that took no time at all would make it at most 3.71 times as fast.\n");
    json = trial_to_json(&trial);
    expect_json("/verdict", "faster");
    expect_json("/speedup", "1.538");
    expect_json("/speedup_limit", "3.70774");
    expect_json("/without/mpi_share", "0.738883");
    expect_json("/with/seconds/4", "0.3098");
    expect_json("/calls/0/with/count", "2000000");
}
END_TEST

START_TEST(a_program_bound_by_computing_is_unchanged)
{
    take_both(bound_by_computing);
    expect_text(report(),
                "Unchanged: the difference is noise. The speedup is 0.99 (0.98 to 1.00).\n");
    expect_no_text(report(), "largest");
}
END_TEST

START_TEST(a_program_made_slow_is_slower)
{
    take_both(slowed_by_tcp);
    expect_text(report(), "Slower: with nearwire it takes 2.06 times as long (1.94 to 2.18).\n");
    expect_text(report(), "The largest loss is in MPI_Allreduce: from 6.31 ms to 226 ms.\n");
}
END_TEST

/* It took little before, and another call takes more. */
START_TEST(a_call_made_slow_is_named)
{
    take(WITHOUT, (figures_t){{5.0, 5.1, 4.9},
                              5,
                              {RANK(1, "MPI_Neighbor_allgatherv_init 999" MS(
                                           4500) "999 1022976 1\n"
                                                 "MPI_Win_flush 900" MS(2) "0 0 1\n")}});
    take(WITH, (figures_t){{8.0, 8.1, 7.9},
                           8,
                           {RANK(1, "MPI_Neighbor_allgatherv_init 999" MS(
                                        4600) "999 1022976 3\n"
                                              "MPI_Win_flush 900" MS(2900) "0 0 2\n")}});
    expect_text(report(), "Slower: with nearwire it takes 1.60 times as long");
    expect_text(report(), "The largest loss is in MPI_Win_flush: from 2.00 ms to 2.90 s.\n");
    expect_text(report(), "     999 1.00 KiB  both\n");
}
END_TEST

static const struct {
    figures_t without, with;
    const char *text;
} verdicts[] = {
    /* The two sides overlap, but every pair agrees. */
    {{.seconds = {1.1, 2.2, 3.3}}, {.seconds = {1, 2, 3}}, "Faster: with nearwire it runs 1.10"},
    /* One run with a cold cache. */
    {{.seconds = {9, 1, 1, 1, 1}},
     {.seconds = {1, 1, 1, 1, 1}},
     "Unclear: the difference is within"},
    {{.seconds = {1.005, 1.005}}, {.seconds = {1, 1}}, "Unchanged: the difference is under 1 %"},
    {{.seconds = {3}}, {.seconds = {1}}, "3.00, but one run each way cannot tell"},
};

START_TEST(noise_is_told_from_a_difference)
{
    take(WITHOUT, verdicts[_i].without);
    take(WITH, verdicts[_i].with);
    expect_text(report(), verdicts[_i].text);
}
END_TEST

/* Two jobs of one rank, then one of four, of whose ranks one is cut short and one absent. */
START_TEST(jobs_add_up_and_missing_ranks_are_counted)
{
    const figures_t figures = {{1},
                               1,
                               {RANK(1, INIT), RANK(4, INIT), RANK(1, INIT),
                                RANK(4, "MPI_Init 1" MS(300) "0 0 0\n"),
                                NW_PROFILE_HEADER " 4\n" INIT}};
    take(WITHOUT, figures);
    take(WITH, figures);
    expect_text(report(), "The profile with nearwire lacks 2 of 6 ranks.");
    expect_text(report(), "nearwire served none");
    json = trial_to_json(&trial);
    expect_json("/with/mpi_seconds", "0.4");
    expect_json("/speedup_limit", "1.42857");
    expect_json("/speedup_low", "null");
}
END_TEST

/* Runs a line of sh that prints the JSON, and that must leave nothing in TMPDIR. */
static outcome_t run_for_json(const char *line)
{
    const outcome_t outcome =
        run_shell("cd $SCRATCH && mkdir -p tmp && export TMPDIR=$PWD/tmp && %s", line);
    json = json_tokener_parse(outcome.out);
    ck_assert_msg(json, "no JSON in:\n%s\n%s", outcome.out, outcome.err);
    ck_assert_str_eq(run_shell("ls $SCRATCH/tmp | grep nearwire").out, "");
    return outcome;
}

START_TEST(runs_go_in_turn_and_keep_their_output_to_themselves)
{
    const outcome_t outcome =
        run_for_json("nearwire try --json --runs 2 sh -c 'echo noise; echo noise >&2; "
                     "echo ${" NW_TRY_WITHOUT ":-0}${" NW_TRY_PROFILE ":+p} >>turns' '\"$x\\'");
    expect_success(outcome);
    expect_text(outcome.err, "Running the command 6 times");
    expect_no_text(outcome.err, "noise");
    expect_json("/command/3", "\"$x\\");
    expect_json("/runs", "2");
    expect_json("/with/mpi_seconds", "null");
    ck_assert_str_eq(run_shell("xargs <$SCRATCH/turns").out, "1p 0p 0 1 1 0\n");
    expect_text(run_shell("nearwire try --runs 1 true").out, "No MPI call was seen.");
}
END_TEST

static const char *const inputs[] = {
    "seq 50000 | try 'cmp - numbers'",
    "try 'cmp - numbers' <numbers",
    "yes | try 'read -r line && test $line = y'",
    "mkfifo idle && try true 3<>idle <idle",
};

START_TEST(every_run_gets_the_same_input)
{
    expect_success(run_shell("cd $SCRATCH && seq 50000 >numbers && "
                             "try() { nearwire try --runs 2 sh -c \"$1\"; } && %s",
                             inputs[_i]));
}
END_TEST

START_TEST(a_failure_ends_the_trial_and_is_shown)
{
    const outcome_t both = run_shell("nearwire try sh -c 'seq 100; exit 3'");
    expect_failure(both, "  | 100\n");
    expect_no_text(both.err, "  | 50\n");
    expect_no_text(both.err, "5/12");
    expect_text(both.out, "failed both with and without nearwire, with status 3");
    const outcome_t one = run_shell("nearwire try sh -c 'test -n \"$" NW_TRY_WITHOUT "\"'");
    ck_assert_int_eq(one.status, 1);
    expect_text(one.out, "The exit statuses differ: 0 without nearwire, and 1 with it.");
    run_for_json("nearwire try --json sh -c 'echo >>runs; test $(wc -l <runs) -le 6'");
    expect_json("/verdict", "failed");
    expect_json("/runs", "2");
    expect_json("/speedup", "null");
}
END_TEST

START_TEST(a_failure_under_the_profiler_leaves_the_wall_times)
{
    const outcome_t outcome =
        run_shell("nearwire try --runs 1 sh -c 'test -z \"$" NW_TRY_PROFILE "\"'");
    expect_success(outcome);
    expect_text(outcome.out, "Wall time");
    expect_text(outcome.out, "The profiled run with nearwire failed, with status 1.");
}
END_TEST

START_TEST(a_signal_ends_the_run_and_reports_those_before)
{
    const outcome_t outcome =
        run_for_json("nearwire try --json sh -c 'echo >>runs; test $(wc -l <runs) -le 4 && exit; "
                     "sleep 100 & echo $! >left; kill $PPID; wait'; "
                     "status=$?; kill -0 $(cat left) || exit $status");
    ck_assert_int_eq(outcome.status, 143);
    expect_json("/interrupted", "true");
    expect_json("/runs", "1");
}
END_TEST

START_TEST(bad_input_is_refused_before_any_run)
{
    expect_failure(run_shell("nearwire try"), "no command given");
    expect_failure(run_shell("nearwire try --runs 0 true"), "--runs takes a number from 1 to 1000");
    expect_failure(run_shell("TMPDIR=$SCRATCH/absent nearwire try true"), "set TMPDIR to another");
    ck_assert_int_eq(run_shell("nearwire try no-such-program").status, 127);
    ck_assert_int_eq(run_shell("NEARWIRE_SHMEM=tape nearwire try true").status, 2);
}
END_TEST

static void expect_call(const char *name, const char *count, const char *bytes, const char *server)
{
    json_object *const all = json;
    json_object *calls = json_object_object_get(all, "calls");
    size_t i = 0;
    while ((json = json_object_array_get_idx(calls, i++)) &&
           strcmp(json_object_get_string(json_object_object_get(json, "name")), name) != 0)
        continue;
    ck_assert_msg(json, "%s was not seen", name);
    expect_json("/mean_bytes", bytes);
    expect_json("/without/count", count);
    expect_json("/without/server", "host");
    expect_json("/with/count", count);
    expect_json("/with/server", server);
    json = all;
}

/* Of tests/mpi/profiled.c. */
static void expect_profiled(const char *line)
{
    expect_success(run_for_json(line));
    expect_json("/without/ranks", "2");
    expect_json("/with/ranks", "2");
    expect_call("MPI_Send", "20", "16", "nearwire");
    expect_call("MPI_Wait", "20", "null", "nearwire");
    expect_call("MPI_Gather", "2", "24", "nearwire");
    expect_call("MPI_Alltoallv", "2", "16", "nearwire");
}

#define TRY "nearwire try --runs 1 --json "
#define PRELOAD "$BUILD/$PLUGIN_DIR/../../libnearwire-preload.so"
#define OPEN_MPI_JOB " --oversubscribe --mca mtl ^psm,psm2,ofi -n 2 $BUILD/tests/mpi/profiled"

static const char *const open_mpi_trials[] = {
    "nearwire exec env LD_PRELOAD=" PRELOAD " " TRY "mpiexec" OPEN_MPI_JOB,
    TRY "nearwire mpirun" OPEN_MPI_JOB,
};

START_TEST(the_plugins_are_compared_with_open_mpi_alone)
{
    expect_profiled(open_mpi_trials[_i]);
    expect_call("MPI_Allreduce", "2", "8", "nearwire");
    expect_call("MPI_Put", "2", "32", "nearwire");
}
END_TEST

/* Each node has a /dev/shm of its own. */
static const struct {
    const char *folder, *missing_ranks, *sends;
} node_trials[] = {{"$TMPDIR", "0", "20"}, {"/dev/shm", "1", "10"}};

START_TEST(ranks_on_another_node_are_profiled_or_missed)
{
    require_nodes();
    unsetenv("NEARWIRE_TCP_INTERFACES");
    char line[512];
    snprintf(line, sizeof line,
             "$SOURCE/scripts/nodes --nodes 1 env TMPDIR=%s " TRY
             "mpiexec --host localhost:1,node1:1 --map-by node" OPEN_MPI_JOB " no-window",
             node_trials[_i].folder);
    expect_success(run_for_json(line));
    expect_json("/with/missing_ranks", node_trials[_i].missing_ranks);
    expect_call("MPI_Send", node_trials[_i].sends, "16", "nearwire");
}
END_TEST

/* In the second, the preload is there in every run, and comes before the profiler. */
static const char *const mpich_trials[] = {
    TRY "$MPICH/bin/mpiexec -n 2 ./profiled",
    TRY "$MPICH/bin/mpiexec -n 2 sh -c 'LD_PRELOAD=" PRELOAD ":$LD_PRELOAD exec ./profiled'",
};

START_TEST(the_preload_is_compared_with_mpich_alone)
{
    const outcome_t install = run_shell("printf %%s \"$($SOURCE/scripts/mpis mpich)\"");
    if (install.out[0] == '\0')
        skip_test(install.err);
    setenv("MPICH", install.out, 1);
    expect_success(run_shell("$CC -o $SCRATCH/profiled $SOURCE/tests/mpi/profiled.c "
                             "-I$MPICH/include -L$MPICH/lib -lmpi -Wl,-rpath,$MPICH/lib"));
    expect_profiled(mpich_trials[_i]);
    expect_call("MPI_Put", "2", "32", "nearwire");
}
END_TEST

static TCase *add_case(Suite *suite, const char *name)
{
    TCase *tests = tcase_create(name);
    tcase_add_checked_fixture(tests, NULL, forget_json);
    suite_add_tcase(suite, tests);
    return tests;
}

Suite *make_suite(void)
{
    Suite *suite = suite_create("cli_try");
    TCase *figures = add_case(suite, "figures");
    tcase_add_test(figures, a_program_bound_by_latency_gains);
    tcase_add_test(figures, a_program_bound_by_computing_is_unchanged);
    tcase_add_test(figures, a_program_made_slow_is_slower);
    tcase_add_test(figures, a_call_made_slow_is_named);
    tcase_add_loop_test(figures, noise_is_told_from_a_difference, 0, NW_COUNT_OF(verdicts));
    tcase_add_test(figures, jobs_add_up_and_missing_ranks_are_counted);

    TCase *commands = add_case(suite, "commands");
    tcase_add_test(commands, runs_go_in_turn_and_keep_their_output_to_themselves);
    tcase_add_loop_test(commands, every_run_gets_the_same_input, 0, NW_COUNT_OF(inputs));
    tcase_add_test(commands, a_failure_ends_the_trial_and_is_shown);
    tcase_add_test(commands, a_failure_under_the_profiler_leaves_the_wall_times);
    tcase_add_test(commands, a_signal_ends_the_run_and_reports_those_before);
    tcase_add_test(commands, bad_input_is_refused_before_any_run);

    /* Tagged, because these ranks could not load a sanitized nearwire. */
    TCase *jobs = add_case(suite, "jobs");
    tcase_set_tags(jobs, "heavy");
    tcase_set_timeout(jobs, 180); /* one may have to fetch MPICH */
    tcase_add_loop_test(jobs, the_plugins_are_compared_with_open_mpi_alone, 0,
                        NW_COUNT_OF(open_mpi_trials));
    tcase_add_loop_test(jobs, ranks_on_another_node_are_profiled_or_missed, 0,
                        NW_COUNT_OF(node_trials));
    tcase_add_loop_test(jobs, the_preload_is_compared_with_mpich_alone, 0,
                        NW_COUNT_OF(mpich_trials));
    return suite;
}
