/* The benchmarks' structure and errors. How fast anything is has no place in a test. */
#include "base/compiler.h"
#include "tests/support/harness.h"

#include <stdio.h>

#define BENCH "nearwire bench --time 1 "
#define MPIRUN "nearwire mpirun --oversubscribe --bind-to none "
#define ROWS "$BUILD/bench/mpi-rows "
#define COMPARE "python3 -B $SOURCE/scripts/compare "
#define AWKWARD_LABEL "--label \"$(printf '=1+1,\"<b>&\\303\\251\\377\\033\\nend')\" "

static const char *output_of(const char *line)
{
    const outcome_t outcome = run_shell("cd $SCRATCH && %s", line);
    expect_success(outcome);
    return outcome.out;
}

/* `claim` is a jq expression about the JSON that `line` prints. */
static void expect_json(const char *line, const char *claim)
{
    expect_success(
        run_shell("cd $SCRATCH && %s >out && cat out && jq -en 'input | %s' out", line, claim));
}

START_TEST(a_bare_run_prints_every_table_in_plain_text)
{
    const outcome_t outcome = run_shell(BENCH "--sizes 8,4k");
    expect_success(outcome);
    expect_text(outcome.out, "Avg Latency(us)   Median(us)      P99(us)    P99.9(us)    Floor(us)");
    expect_text(outcome.out, "MB/s       Messages/s");
    expect_text(outcome.out, "# Core to core");
    expect_text(outcome.out, "\nmemfd ");
    ck_assert_int_eq(count_text(outcome.out, "\n4096 "), 2);
    expect_no_text(outcome.out, "\033");
    ck_assert_str_eq(outcome.err, "");
}
END_TEST

START_TEST(json_has_a_member_for_each_test)
{
    expect_json(BENCH "--json --sizes 0,1M",
                "[.latency[].size] == [0, 1048576] and .bandwidth[1].mb_per_s > 0 and "
                "all(.latency[]; .floor_us > 0 and (.p99_us // infinite) >= .median_us) and "
                "(.cores | .one_way_ns == (.one_way_ns | transpose) and .one_way_ns[0][0] == null)"
                " and [.backings[].name] == [\"mmap\", \"posix\", \"sysv\", \"memfd\"]");
}
END_TEST

START_TEST(sizes_are_taken_as_people_type_them)
{
    expect_json(BENCH "rate --json --sizes '1 KiB:3k, 8b,2KB,0:2'",
                "[.bandwidth[].size] == [0, 1, 2, 8, 1024, 2048, 3072] and .latency == null");
}
END_TEST

START_TEST(a_percentile_needs_enough_samples)
{
    expect_json(BENCH "latency --json --sizes 16M",
                ".latency[0] | .median_us > 0 and .p99_us == null");
}
END_TEST

START_TEST(a_label_stays_text_in_every_format)
{
    expect_json(BENCH "latency -m 8 --json --svg chart.svg " AWKWARD_LABEL,
                ".label == \"=1+1,\\\"<b>&é?? end\"");
    expect_text(output_of("python3 -c 'import xml.etree.ElementTree as xml; "
                          "print(ascii(list(xml.parse(\"chart.svg\").getroot().itertext())))'"),
                "'=1+1,\"<b>&\\xe9?? end'");
    expect_text(output_of(BENCH "latency -m 8 --csv " AWKWARD_LABEL),
                ",\"'=1+1,\"\"<b>&é?? end\",latency,,,,8,median_us,");
}
END_TEST

START_TEST(csv_lines_all_have_the_same_columns_and_the_chart_has_only_numbers)
{
    ck_assert_str_eq(output_of(BENCH "-m 0 --csv --svg chart.svg | awk -F, '{print NF}' | uniq"),
                     "9\n");
    const char *chart = output_of("cat chart.svg");
    expect_text(chart, "Bandwidth by backing");
    expect_no_text(chart, "nan");
    expect_no_text(chart, "inf");
}
END_TEST

START_TEST(colour_and_progress_are_for_terminals)
{
    const char *shown = output_of("TERM=xterm NO_COLOR= script -qec '" BENCH "-m 8' /dev/null");
    expect_text(shown, "] 1/2\r");
    if (count_text(shown, "Only one CPU") == 0)
        expect_text(shown, "\033[38;5;");
    expect_no_text(output_of("TERM=xterm NO_COLOR=1 script -qec '" BENCH "cores' /dev/null"),
                   "\033[38;5;");
}
END_TEST

START_TEST(an_unusable_backing_is_reported_beside_the_others)
{
    expect_json("NEARWIRE_SHMEM=mmap,sysv NEARWIRE_SHMEM_DIR=$SCRATCH/missing " BENCH
                "backings --json",
                ".backings | length == 2 and (.[0].problem | contains(\"missing\")) and "
                ".[1].latency.size == 8");
}
END_TEST

START_TEST(one_cpu_is_enough)
{
    expect_text(output_of("taskset -c $(" BENCH "cores --json | jq .cores.cpus[0]) " BENCH
                          "latency cores -m 8 --svg chart.svg"),
                "Only one CPU");
}
END_TEST

static const char *const launchers[] = {"nearwire run", "mpirun.openmpi --oversubscribe"};

START_TEST(under_a_launcher_only_rank_0_reports)
{
    char line[256];
    snprintf(line, sizeof line, "%s -n 3 " BENCH "--json -m 8", launchers[_i]);
    expect_json(line,
                ".ranks == 3 and .latency[0].size == 8 and .cores == null and [inputs] == []");
}
END_TEST

static const struct {
    const char *line;
    int status;
    const char *message;
} mistakes[] = {
    {BENCH "latncy", 2, "unknown test 'latncy'"},
    {BENCH "--jsno", 2, "did you mean --json?"},
    {BENCH "--sizes", 2, "--sizes needs a value"},
    {BENCH "--sizes ''", 2, "'' is not a size"},
    {BENCH "--sizes 8,-1", 2, "'-1' is not a size"},
    {BENCH "--sizes 2G", 2, "from 0 to 1 GiB"},
    {BENCH "--sizes 1M:8", 2, "runs backwards"},
    {BENCH "--sizes $(seq -s, 65)", 2, "at most 64 sizes"},
    {BENCH "--time 0", 2, "from 1 to 60000, not '0'"},
    {BENCH "--cpus many", 2, "not 'many'"},
    {BENCH "--json --csv", 2, "only one of"},
    {BENCH "--svg $SCRATCH/missing/chart.svg", 1, "cannot write"},
    {BENCH "cores --svg /dev/full", 1, "No space left on device"},
    {"NEARWIRE_SHMEM=tape " BENCH, 2, "mmap, posix, sysv, memfd"},
    {"nearwire run -n 1 " BENCH, 1, "one rank has nobody to talk to"},
    {"nearwire run -n 2 " BENCH "cores", 2, "without a launcher"},
    {"PMI_SIZE=2 " BENCH, 1, "offers no PMIx server"},
    {ROWS "latency-9B", 2, "there is no row 'latency-9B'"},
    {ROWS "grid-send-struct-40B", 2, "there is no row 'grid-send-struct-40B'"},
    {COMPARE "--rows p2p,nothing", 2, "no row or group 'nothing'"},
    {COMPARE "--ranks 1", 2, "give at least 2"},
    {COMPARE "--ranks 4 --hpcc", 1, "--ranks does not go with --hpcc"},
    {COMPARE "--apps --rows gromacs", 1, "no application 'gromacs'"},
    {COMPARE "--apps --peers ucx", 2, "--apps does not go with --peers"},
    {COMPARE "--hosted --peers-only", 2, "--hosted does not go with --peers-only"},
    {COMPARE "--peers lam", 2, "no peer 'lam'"},
    {COMPARE "--build $SCRATCH", 1, "has no bin/nearwire"},
    {COMPARE "--load $SOURCE/CMakeLists.txt", 1, "was not written by --save"},
};

START_TEST(a_mistake_is_named)
{
    const outcome_t outcome = run_shell("%s", mistakes[_i].line);
    expect_failure(outcome, mistakes[_i].message);
    ck_assert_int_eq(outcome.status, mistakes[_i].status);
}
END_TEST

START_TEST(every_mpi_row_gives_a_sample)
{
    ck_assert_str_eq(output_of(MPIRUN "-n 2 " ROWS "--samples 1 --sample-ms 1 --wait-ms 10 $(" ROWS
                                      "--list) >out && awk 'NF == 5 {print $1}' out"),
                     output_of(ROWS "--list"));
}
END_TEST

START_TEST(mpi_rows_take_more_than_two_ranks)
{
    ck_assert_int_eq(count_text(output_of(MPIRUN "-n 5 " ROWS "--samples 1 --sample-ms 1 "
                                                 "crowded-halo crowded-allreduce alltoall-64KiB "
                                                 "latency-among-idle shared-memory"),
                                "\n"),
                     5);
}
END_TEST

START_TEST(every_call_of_the_grid_gives_a_sample)
{
    const char *names = output_of(ROWS "--list-grid 3 | grep -e 200B -e barrier | tee names");
    ck_assert_int_eq(count_text(names, "\n"), 2 * 22 + 1);
    ck_assert_str_eq(output_of(MPIRUN "-n 3 " ROWS "--samples 1 --sample-ms 1 $(cat names) >out && "
                                      "awk 'NF == 5 {print $1}' out"),
                     names);
    ck_assert_str_eq(output_of(ROWS "--list-grid 256 | grep grid-alltoallw-"),
                     "grid-alltoallw-8B\ngrid-alltoallw-200B\ngrid-alltoallw-1KiB\n");
}
END_TEST

#define GRID_PARTS 6

/* Each series on 2 ranks, once, at a size that is not listed and that every shape takes. */
START_TEST(every_series_of_the_grid_gives_a_sample)
{
    const outcome_t names =
        run_shell(ROWS "--list-grid 2 | sed -E 's/-[0-9]+[KMi]*B$/-384B/' | uniq | "
                       "awk 'NR %% %d == %d' | tee $SCRATCH/names",
                  GRID_PARTS, _i);
    ck_assert_int_gt(count_text(names.out, "\n"), 30);
    ck_assert_str_eq(output_of(MPIRUN "-n 2 " ROWS "--no-floor --samples 1 --sample-ms 1 "
                                      "$(cat names) >out && awk 'NF == 5 {print $1}' out"),
                     names.out);
}
END_TEST

/* `samples` is a jq list of [contender, row, time]. Returns the tables, and then the heat map. */
static const char *grid_report(const char *samples, const char *rows)
{
    const outcome_t outcome = run_shell(
        "cd $SCRATCH && jq -n '%s | {machine: \"m\", titles: map({(.[0]): \"t\"}) | add, "
        "failures: {}, unavailable: {}, "
        "samples: map({contender: .[0], row: \"grid-\\(.[1])\", value: .[2]})}' >saved && " COMPARE
        "--cache . --ranks 5 --rows '%s' --load saved --markdown md --svg svg >out && "
        "python3 -c 'import xml.etree.ElementTree as xml; xml.parse(\"svg\")' && cat md svg",
        samples, rows);
    expect_success(outcome);
    return outcome.out;
}

START_TEST(compare_puts_the_worst_cell_of_the_grid_first)
{
    const char *report =
        grid_report("[[\"nearwire\", \"bcast-8B\", 100], [\"vader\", \"bcast-8B\", 800], "
                    "[\"nearwire\", \"scan-8B\", 200], [\"vader\", \"scan-8B\", 100]]",
                    "bcast-8B,scan");
    expect_text(report, "| nearwire against the best peer | 2 | 2.00 | 0.50 | 1 | 7 |\n");
    expect_text(report,
                "| scan-8B | any | nearwire | 200 ns (1) | vader | 100 ns (1) | 0.50 |\n\n");
    expect_text(report, "| scan-8B | any | 200 ns (1) | 100 ns (1) | vader | 0.50 |\n"
                        "| bcast-8B | any | 100 ns (1) | 800 ns (1) | vader | 8.00 |\n");
    expect_text(report, "<title>scan-8B: 0.5</title>");
    expect_failure(run_shell(COMPARE "--cache $SCRATCH --ranks 64 --rows alltoall-8MiB"),
                   "the grid on 64 ranks has no row 'alltoall-8MiB'");
}
END_TEST

START_TEST(compare_finds_cliffs_and_sets_each_host_beside_nearwire_under_it)
{
    const char *report =
        grid_report("[[\"8B\", 900], [\"200B\", 300], [\"1KiB\", 400], [\"6KiB\", 4800]] | "
                    "map([\"nearwire+intel\", \"scan-\" + .[0], .[1]]) + "
                    "[[\"intel\", \"scan-8B\", 1800], [\"ucx\", \"scan-8B\", 1]]",
                    "scan");
    expect_text(report, "| nearwire+intel against intel | 1 | 2.00 | 2.00 | 0 | 7 |\n");
    expect_text(report,
                "--: |\n| scan-8B to 200B | any | nearwire+intel | 900 ns | 300 ns | 3.00 |  |\n"
                "| scan-1KiB to 6KiB | any | nearwire+intel | 400 ns | 4.80 µs | 2.00 |  |\n\n");
}
END_TEST

/* The empty job needs no package. A launcher of the test's own answers for it. */
START_TEST(compare_times_a_whole_job_and_checks_its_answer)
{
    const char *line = COMPARE "--build $BUILD --apps --rows empty --ranks 2 --rounds 1";
    output_of("printf '#!/bin/sh\\necho answer 1\\n' >mpirun.openmpi && chmod +x mpirun.openmpi");
    const outcome_t right = run_shell("PATH=$SCRATCH:$PATH %s", line);
    expect_success(right);
    expect_text(right.out, "\nempty ");
    output_of("sed -i s/1/1.001/ mpirun.openmpi");
    expect_failure(run_shell("PATH=$SCRATCH:$PATH %s", line), "answer was 1.001, not 1");
}
END_TEST

START_TEST(the_ping_pong_prints_its_sizes)
{
    const char *sizes = output_of(MPIRUN "-n 2 $BUILD/bench/mpi-pingpong >out && "
                                         "awk '$2 > 0 {printf \"%s \", $1}' out");
    ck_assert_str_eq(sizes, "8 1024 16384 131072 1048576 4194304 ");
}
END_TEST

static const char *const checked_programs[] = {"mpi-pingpong", "mpi-rows latency-1KiB",
                                               "mpi-rows strided-1MiB",
                                               "mpi-rows grid-send-indexed-1KiB"};

START_TEST(an_mpi_that_damages_messages_is_caught)
{
    output_of("echo '#include <mpi.h>\n"
              "int MPI_Recv(void *in, int n, MPI_Datatype t, int from, int tag, MPI_Comm c, "
              "MPI_Status *s) { int r = PMPI_Recv(in, n, t, from, tag, c, s); "
              "if (n) ((char *)in)[7] = 0; return r; }' | "
              "$CC -shared -fPIC -xc - $(pkg-config --cflags --libs ompi-c) -o damage.so");
    expect_failure(run_shell(MPIRUN "-n 2 sh -c 'LD_PRELOAD=\"$LD_PRELOAD $SCRATCH/damage.so\" "
                                    "exec $BUILD/bench/%s'",
                             checked_programs[_i]),
                   "arrived damaged");
}
END_TEST

START_TEST(compare_compares_only_within_a_steady_placement)
{
    output_of(
        "jq -n '{machine: \"m\", titles: {nearwire: \"n\", vader: \"v\", ucx: \"u\"}, "
        "failures: {}, unavailable: {intel: \"no package\"}, samples: ["
        "[\"nearwire\", 100, 90, 95], [\"nearwire\", 900, 90, 400], [\"vader\", 300, 88, 99], "
        "[\"ucx\", 120, 92, 91], [\"ucx\", 10, 35, 36]] | map({row: \"latency-8B\", "
        "contender: .[0], value: .[1], floor_before: .[2], floor_after: .[3]})}' >saved");
    const char *table =
        output_of(COMPARE "--load saved --markdown md --svg svg >out && cat md svg");
    expect_text(table, "| near | 100 ns (1) | 300 ns (1) | 120 ns (1) | ucx | 1.20 | 3.00 |");
    expect_text(table, "| far | - | - | - |  |  |  |");
    expect_text(table, "intel is not available: no package");
    expect_text(table, "1.20× ucx</text>");
}
END_TEST

Suite *make_suite(void)
{
    TCase *node = tcase_create("node");
    tcase_add_test(node, a_bare_run_prints_every_table_in_plain_text);
    tcase_add_test(node, json_has_a_member_for_each_test);
    tcase_add_test(node, sizes_are_taken_as_people_type_them);
    tcase_add_test(node, a_percentile_needs_enough_samples);
    tcase_add_test(node, a_label_stays_text_in_every_format);
    tcase_add_test(node, csv_lines_all_have_the_same_columns_and_the_chart_has_only_numbers);
    tcase_add_test(node, colour_and_progress_are_for_terminals);
    tcase_add_test(node, an_unusable_backing_is_reported_beside_the_others);
    tcase_add_test(node, one_cpu_is_enough);
    tcase_add_loop_test(node, under_a_launcher_only_rank_0_reports, 0, NW_COUNT_OF(launchers));
    tcase_add_loop_test(node, a_mistake_is_named, 0, NW_COUNT_OF(mistakes));

    TCase *mpi = tcase_create("mpi");
    tcase_set_tags(mpi, "heavy");
    tcase_add_test(mpi, every_mpi_row_gives_a_sample);
    tcase_add_test(mpi, mpi_rows_take_more_than_two_ranks);
    tcase_add_test(mpi, every_call_of_the_grid_gives_a_sample);
    tcase_add_loop_test(mpi, every_series_of_the_grid_gives_a_sample, 0, GRID_PARTS);
    tcase_add_test(mpi, compare_puts_the_worst_cell_of_the_grid_first);
    tcase_add_test(mpi, compare_finds_cliffs_and_sets_each_host_beside_nearwire_under_it);
    tcase_add_test(mpi, compare_times_a_whole_job_and_checks_its_answer);
    tcase_add_test(mpi, the_ping_pong_prints_its_sizes);
    tcase_add_loop_test(mpi, an_mpi_that_damages_messages_is_caught, 0,
                        NW_COUNT_OF(checked_programs));
    tcase_add_test(mpi, compare_compares_only_within_a_steady_placement);

    Suite *suite = suite_create("bench");
    suite_add_tcase(suite, node);
    suite_add_tcase(suite, mpi);
    return suite;
}
