/* Every collective of MPI against a plain reference, by the program in mpi/reference. Each job
 * plays a sample of its trials, and each number of ranks has other trials. */
#include "base/compiler.h"
#include "tests/support/stats.h"

#define MPIRUN "nearwire mpirun --oversubscribe"
#define REFERENCE "$BUILD/tests/mpi/reference --time-limit 200"
#define OVER_TCP "NEARWIRE_BTL=tcp NEARWIRE_TCP_INTERFACES=lo"
#define TOGETHER " ^alone ^many_live_communicators_each_have_a_large_bcast"
#define CALLS                                                                                  \
    "bcast gather gatherv scatter scatterv allgather allgatherv alltoall alltoallv alltoallw " \
    "reduce allreduce reduce_scatter reduce_scatter_block scan exscan neighbor_alltoall"

typedef struct job {
    const char *settings;
    int ranks;
    int scale;
    const char *cases;
} job_t;

static const job_t jobs[] = {
    {"", 2, 10, "^alone"},
    {"THREADS=1", 3, 24, TOGETHER},
    {OVER_TCP, 4, 40, TOGETHER},
};

static const job_t crowds[] = {
    {"", 4, 16, "^alone"},
    {"", 5, 30, TOGETHER},
    {"", 6, 40, TOGETHER},
    {"", 7, 40, TOGETHER},
    {"", 8, 40, TOGETHER},
    {"", 9, 40, TOGETHER},
    {"", 17, 80, TOGETHER},
    {"", 128, 200, "nobody_leaves_a_barrier_before_the_last_has_come " CALLS},
};

static void expect_all_passed(outcome_t outcome, int ranks)
{
    expect_success(outcome);
    expect_text(outcome.out, " cases passed, 0 skipped\n");
    expect_only_stats(outcome, ranks);
    ck_assert_uint_gt(stat_of(outcome, 0, "coll"), 0);
}

static void play(job_t job)
{
    prefer_private_ipc();
    expect_all_passed(run_shell("NEARWIRE_STATS=1 %s " MPIRUN " -n %d " REFERENCE " --scale %d %s",
                                job.settings, job.ranks, job.scale, job.cases),
                      job.ranks);
    expect_nothing_left();
}

START_TEST(one_rank_matches_the_reference)
{
    const outcome_t job = run_shell(MPIRUN " -n 1 " REFERENCE " --scale 8 alone");
    expect_success(job);
    ck_assert_str_eq(job.out, "1 cases passed, 0 skipped\n");
}
END_TEST

START_TEST(a_few_ranks_match_the_reference)
{
    play(jobs[_i]);
}
END_TEST

START_TEST(results_match_when_open_mpi_carries_the_messages)
{
    const outcome_t job = run_shell("NEARWIRE_STATS=1 " MPIRUN " --mca pml ob1 -n 3 " REFERENCE
                                    " --scale 40" TOGETHER);
    expect_success(job);
    expect_text(job.out, " cases passed, 0 skipped\n");
    ck_assert_uint_gt(stat_of(job, 0, "coll"), 0);
}
END_TEST

START_TEST(a_crowd_matches_the_reference)
{
    play(crowds[_i]);
}
END_TEST

/* In the second, a node's ranks are not consecutive. */
static const char *const placements[] = {"node1:3,node2,node3:2",
                                         "node1:2,node2:2,node3:2 --map-by node"};

START_TEST(ranks_on_several_nodes_match_the_reference)
{
    require_nodes();
    const outcome_t job =
        run_shell("env -u NEARWIRE_TCP_INTERFACES NEARWIRE_STATS=1 $SOURCE/scripts/nodes --nodes 3 "
                  "nearwire mpirun -x SEED=%d --mca mpi_yield_when_idle 1 --host %s -n 6 " REFERENCE
                  " --scale 60" TOGETHER,
                  _i + 1, placements[_i]);
    expect_all_passed(job, 6);
    ck_assert_uint_gt(stat_of(job, 0, "tcp"), 0);
}
END_TEST

Suite *make_suite(void)
{
    Suite *suite = suite_create("mpi_collectives");
    TCase *few = tcase_create("few");
    tcase_set_timeout(few, 240);
    tcase_add_test(few, one_rank_matches_the_reference);
    tcase_add_loop_test(few, a_few_ranks_match_the_reference, 0, NW_COUNT_OF(jobs));
    tcase_add_test(few, results_match_when_open_mpi_carries_the_messages);
    suite_add_tcase(suite, few);

    TCase *crowd = tcase_create("crowds");
    tcase_set_tags(crowd, "heavy");
    tcase_set_timeout(crowd, 400);
    tcase_add_loop_test(crowd, a_crowd_matches_the_reference, 0, NW_COUNT_OF(crowds));
    suite_add_tcase(suite, crowd);

    TCase *nodes = tcase_create("nodes");
    tcase_set_tags(nodes, "heavy");
    tcase_set_timeout(nodes, 240);
    tcase_add_loop_test(nodes, ranks_on_several_nodes_match_the_reference, 0,
                        NW_COUNT_OF(placements));
    suite_add_tcase(suite, nodes);
    return suite;
}
