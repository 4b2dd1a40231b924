/* The collectives as whole jobs: the cases of tests/collectives, slots, deaths and the plug-in. */
#include "base/compiler.h"
#include "tests/fault/death.h"
#include "tests/support/stats.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>

#define CASES "$BUILD/tests/collectives/collectives"
#define MPIRUN "NEARWIRE_STATS=1 nearwire mpirun --oversubscribe"

START_TEST(results_match_the_reference)
{
    const bool is_whole = _i <= 3 || _i == 5 || _i == 9;
    const outcome_t job = run_shell("nearwire run -n %d " CASES " %s", _i,
                                    is_whole ? ""
                                             : "every_size_and_root "
                                               "floating_point_sums_have_the_same_bits_everywhere");
    if (_i == 1)
        expect_cases_passed_alone(job, 1);
    else
        expect_cases_passed(job);
}
END_TEST

START_TEST(results_match_when_receivers_are_full)
{
    const outcome_t job =
        run_shell("NEARWIRE_UNEXPECTED_LIMIT=64k NEARWIRE_EAGER_LIMIT=4k NEARWIRE_COPY=streaming "
                  "nearwire run -n 3 " CASES " --scale 2");
    expect_cases_passed(job);
}
END_TEST

static const struct {
    int nodes;
    const char *placement;
    const char *program;
} clusters[] = {
    {2, "--host node1:3,node2:2 --map-by node -n 5",
     CASES " --scale 2 ^sizes_that_differ_are_an_error_on_every_rank"},
    {3, "--host node1,node2:2,node3 -n 4", CASES " every_size_and_root large_buffers"},
    {2, "--host node1:2,node2 -n 3", "$BUILD/tests/mpi/collectives"},
};

START_TEST(results_match_across_nodes)
{
    require_nodes();
    const outcome_t job =
        run_shell("env -u NEARWIRE_TCP_INTERFACES $SOURCE/scripts/nodes --nodes %d env " MPIRUN
                  " --bind-to none %s %s",
                  clusters[_i].nodes, clusters[_i].placement, clusters[_i].program);
    expect_cases_passed(job);
    ck_assert_uint_gt(stat_of(job, 0, "tcp"), 0);
    ck_assert_uint_gt(stat_of(job, 0, "coll"), 100);
}
END_TEST

/* The bytes that it sends show whether the calls went over messages. */
enum {
    GROUPS = 3000,
    CALLS_OF_A_GROUP = 8,
    GROUPS_WITHOUT_SLOTS = 9,
};

RANK_BODY(churn_then_reduce)
{
    enum {
        SLOTS = 157,
    };
    static const int pair[] = {0, 1};
    static char bytes[56];
    REQUIRE_OK(nw_init());
    for (uint32_t round = 1; round <= GROUPS; round++) {
        nw_comm_t *group = NULL;
        REQUIRE_OK(nw_comm_create(round, pair, 2, nw_rank(nw_world()), &group));
        for (int i = 0; i < CALLS_OF_A_GROUP; i++)
            REQUIRE_OK(nw_allreduce(group, bytes, bytes, sizeof bytes, NW_UINT8, NW_SUM));
        if (round <= GROUPS - SLOTS - GROUPS_WITHOUT_SLOTS)
            nw_comm_free(group);
    }
    REQUIRE_OK(nw_finalize());
}

START_TEST(slots_are_used_again_and_then_messages)
{
    const outcome_t job = run_job(2, "churn_then_reduce", "NEARWIRE_STATS=1");
    expect_success(job);
    ck_assert_uint_eq(stat_of(job, 1, "coll"), (uint64_t)GROUPS * CALLS_OF_A_GROUP);
    /* A group makes three calls by messages, and then agrees on slots with one int. */
    ck_assert_uint_eq(stat_of(job, 1, "sm"),
                      GROUPS * (3 * 56 + sizeof(int)) +
                          GROUPS_WITHOUT_SLOTS * (CALLS_OF_A_GROUP - 3) * 56);
}
END_TEST

enum {
    KINDS = NW_COLL_NEIGHBOR_ALLTOALL + 1,
    CALLS_FOR_SLOTS = 4,
    LARGEST = 200 << 10,
    MOST_RANKS = 9,
};

static const int members[MOST_RANKS] = {0, 1, 2, 3, 4, 5, 6, 7, 8};

/* The victim is the root where bytes leave it, and rank 0 where they arrive. */
static nw_result_t call(nw_comm_t *comm, nw_coll_kind_t kind, size_t size, bool is_blocking)
{
    static char in[MOST_RANKS * LARGEST];
    static char out[MOST_RANKS * LARGEST];
    const int ranks = nw_size(comm);
    const int ring[] = {(nw_rank(comm) + ranks - 1) % ranks, (nw_rank(comm) + 1) % ranks};
    const size_t in_blocks[KINDS] = {[NW_COLL_SCATTER] = ranks,
                                     [NW_COLL_ALLTOALL] = ranks,
                                     [NW_COLL_REDUCE_SCATTER] = ranks,
                                     [NW_COLL_NEIGHBOR_ALLTOALL] = 2};
    const size_t out_blocks[KINDS] = {[NW_COLL_GATHER] = ranks,
                                      [NW_COLL_ALLGATHER] = ranks,
                                      [NW_COLL_ALLTOALL] = ranks,
                                      [NW_COLL_NEIGHBOR_ALLGATHER] = 2,
                                      [NW_COLL_NEIGHBOR_ALLTOALL] = 2};
    const nw_collective_t collective = {
        .kind = kind,
        .root = kind == NW_COLL_BCAST || kind == NW_COLL_SCATTER ? VICTIM : 0,
        .in.layout = nw_layout_contiguous(in, size * nw_max_size(in_blocks[kind], 1)),
        .out.layout = nw_layout_contiguous(out, size * nw_max_size(out_blocks[kind], 1)),
        .reduction = {.type = NW_UINT8, .op = NW_SUM},
        .sources = {ring, 2},
        .destinations = {ring, 2},
    };
    if (is_blocking)
        return nw_collective_run(comm, &collective);
    nw_request_t *request = NULL;
    const nw_result_t result = nw_collective_start(comm, &collective, &request);
    return request ? nw_wait(&request, NULL) : result;
}

static bool needs_victim(nw_coll_kind_t kind)
{
    if (kind == NW_COLL_GATHER || kind == NW_COLL_REDUCE)
        return carrier_rank() == 0;
    if (kind == NW_COLL_SCAN || kind == NW_COLL_EXSCAN)
        return carrier_rank() > VICTIM;
    return kind < NW_COLL_NEIGHBOR_ALLGATHER || abs(carrier_rank() - VICTIM) == 1;
}

/* The calls of one kind. The first two are on groups with slots, and the others on unused ones. */
enum {
    SMALL_WITH_SLOTS = 0 * KINDS,
    LARGE_WITH_SLOTS = 1 * KINDS,
    LARGE_BLOCKING = 2 * KINDS,
    LARGE_NONBLOCKING = 3 * KINDS,
    CALLS = 4 * KINDS,
};

/* The victim dies while the others are asleep in one call, and they then try all the rest, each on
 * a group of its own. */
RANK_BODY(miss_every_call)
{
    nw_comm_t *groups[CALLS];
    carrier_join();
    for (int i = 0; i < CALLS; i++) {
        REQUIRE_OK(
            nw_comm_create((uint32_t)i + 1, members, carrier_size(), carrier_rank(), &groups[i]));
        for (int calls = 0; i < LARGE_BLOCKING && calls < CALLS_FOR_SLOTS; calls++)
            REQUIRE_OK(nw_barrier(groups[i]));
    }
    carrier_barrier();
    if (carrier_rank() == VICTIM) {
        nap(50 * NW_MILLISECOND);
        die_now(0);
    }
    for (int i = 0; i < CALLS; i++) {
        const int number = (body_number() + i) % CALLS;
        const nw_result_t result =
            call(groups[number], number % KINDS, number < LARGE_WITH_SLOTS ? 8 : LARGEST,
                 number < LARGE_NONBLOCKING);
        if (result != NW_OK || needs_victim(number % KINDS))
            require_death_reported(result);
    }
    survive();
}

static const int first_calls[] = {
    SMALL_WITH_SLOTS + NW_COLL_ALLREDUCE,       LARGE_WITH_SLOTS + NW_COLL_ALLREDUCE,
    LARGE_BLOCKING + NW_COLL_BARRIER,           SMALL_WITH_SLOTS + NW_COLL_BCAST,
    LARGE_NONBLOCKING + NW_COLL_REDUCE_SCATTER,
};

START_TEST(every_call_fails_when_a_member_is_dead)
{
    expect_survivors("", _i == 3 ? MOST_RANKS : 4, "miss_every_call", first_calls[_i]);
}
END_TEST

/* Every kind of call on a new group. The body's number picks the first kind, the size and the form,
 * and whether the group takes slots first. */
static void call_every_kind(uint32_t context, bool is_victim_gone)
{
    const int number = body_number();
    nw_comm_t *group = NULL;
    REQUIRE_OK(nw_comm_create(context, members, carrier_size(), carrier_rank(), &group));
    for (int i = 0; number % 4 == 1 && i < 4 * CALLS_FOR_SLOTS; i++)
        nw_barrier(group);
    for (int i = 0; i < KINDS; i++) {
        const nw_coll_kind_t kind = (number + i) % KINDS;
        const nw_result_t result = call(group, kind, number % 2 ? 8 : LARGEST / 4, number % 4 < 2);
        REQUIRE(result == NW_ERR_PEER_GONE ||
                (result == NW_OK && !(is_victim_gone && needs_victim(kind))));
    }
    nw_comm_free(group);
}

/* A timer kills the victim somewhere in a run of calls, or in the forming of their groups. The
 * others go on, since a failure need not reach all in the same call. The victim may have been a
 * run ahead of a rank whose barrier failed, but not two. */
RANK_BODY(die_at_any_moment)
{
    carrier_join();
    carrier_barrier();
    if (carrier_rank() == VICTIM) {
        REQUIRE(sigaction(SIGALRM, &(struct sigaction){.sa_handler = die_now}, NULL) == 0);
        const struct itimerval timer = {.it_value.tv_usec = 300 + 1370 * (body_number() % 31)};
        REQUIRE(setitimer(ITIMER_REAL, &timer, NULL) == 0);
    }
    nw_result_t result = NW_OK;
    for (uint32_t round = 1, left = 3; left > 0; round++, left -= result != NW_OK) {
        call_every_kind(round, left == 1);
        result = nw_barrier(nw_world());
    }
    require_death_reported(result);
    carrier_leave();
    puts("survived");
}

START_TEST(a_death_at_any_moment_hangs_nobody)
{
    expect_survivors("", 5, "die_at_any_moment", _i);
}
END_TEST

/* Rank 2 fails first and turns to other work, while rank 0 has yet to call anything that needs it.
 */
RANK_BODY(fail_in_different_calls)
{
    static char bytes[LARGEST];
    carrier_join();
    carrier_barrier();
    if (carrier_rank() == VICTIM)
        die_now(0);
    if (carrier_rank() == 2) {
        REQUIRE(nw_bcast(nw_world(), VICTIM, bytes, sizeof bytes) == NW_ERR_PEER_GONE);
        shared_state()->steps[2] = 1;
    } else {
        await_step(2, 1);
        nw_result_t result = NW_OK;
        while (result == NW_OK)
            result = nw_bcast(nw_world(), body_number() % 2 ? 2 : 0, bytes, sizeof bytes);
        REQUIRE(result == NW_ERR_PEER_GONE);
    }
    survive();
}

START_TEST(a_rank_that_has_failed_is_not_waited_for)
{
    expect_survivors(_i < 2 ? "" : "NEARWIRE_BTL=tcp", 3, "fail_in_different_calls", _i);
}
END_TEST

RANK_BODY(leave_early)
{
    REQUIRE_OK(nw_init());
    REQUIRE_OK(nw_barrier(nw_world()));
    if (nw_rank(nw_world()) == 0)
        REQUIRE(nw_barrier(nw_world()) == NW_ERR_PEER_GONE &&
                strstr(nw_last_error(), "rank 1 has already finalized"));
    REQUIRE_OK(nw_finalize());
}

START_TEST(a_member_that_has_finalized_is_named)
{
    expect_success(run_job(2, "leave_early", ""));
}
END_TEST

/* Rank 0 never makes the call, rank 1 leaves in the middle of it, and rank 2 waits. */
RANK_BODY(finalize_in_a_call)
{
    static char bytes[LARGEST];
    const nw_collective_t allreduce = {
        .kind = NW_COLL_ALLREDUCE,
        .flags = NW_COLL_IN_PLACE,
        .out.layout = nw_layout_contiguous(bytes, number_from("SIZE", 0)),
        .reduction = {.type = NW_UINT8, .op = NW_SUM},
    };
    carrier_join();
    nw_request_t *request = NULL;
    if (carrier_rank() != 0)
        REQUIRE(nw_collective_start(nw_world(), &allreduce, &request) == NW_OK && request);
    carrier_barrier();
    if (carrier_rank() == 2)
        REQUIRE(nw_wait(&request, NULL) == NW_ERR_PEER_GONE);
    REQUIRE_OK(nw_finalize());
}

START_TEST(finalizing_ends_a_call_that_is_under_way)
{
    expect_success(run_job(3, "finalize_in_a_call", _i == 0 ? "SIZE=8" : "SIZE=200000"));
}
END_TEST

static const struct {
    const char *options;
    int ranks;
} mpi_jobs[] = {{"", 2}, {"", 5}, {"--mca pml ob1", 3}};

START_TEST(the_plugin_serves_an_mpi_program)
{
    const outcome_t job = run_shell(MPIRUN " %s -n %d $BUILD/tests/mpi/collectives",
                                    mpi_jobs[_i].options, mpi_jobs[_i].ranks);
    expect_cases_passed(job);
    for (int rank = 0; rank < mpi_jobs[_i].ranks; rank++)
        ck_assert_uint_gt(stat_of(job, rank, "coll"), 200);
}
END_TEST

START_TEST(the_stencil_gets_one_answer_on_any_number_of_ranks)
{
    const outcome_t alone = run_shell("$BUILD/examples/stencil");
    expect_success(alone);
    expect_text(alone.out, " the centre is at 25.0 degrees");
    for (int ranks = 2; ranks <= 5; ranks += 3) {
        const outcome_t job = run_shell("nearwire run -n %d $BUILD/examples/stencil", ranks);
        expect_success(job);
        ck_assert_str_eq(job.out, alone.out);
    }
}
END_TEST

Suite *make_suite(void)
{
    Suite *suite = suite_create("coll");
    TCase *results = tcase_create("results");
    tcase_add_loop_test(results, results_match_the_reference, 1, 10);
    tcase_add_test(results, results_match_when_receivers_are_full);
    tcase_add_test(results, slots_are_used_again_and_then_messages);
    tcase_add_test(results, the_stencil_gets_one_answer_on_any_number_of_ranks);
    suite_add_tcase(suite, results);

    TCase *nodes = tcase_create("nodes");
    tcase_set_tags(nodes, "heavy");
    tcase_add_loop_test(nodes, results_match_across_nodes, 0, NW_COUNT_OF(clusters));
    suite_add_tcase(suite, nodes);

    TCase *deaths = tcase_create("deaths");
    tcase_add_loop_test(deaths, every_call_fails_when_a_member_is_dead, 0,
                        NW_COUNT_OF(first_calls));
    tcase_add_loop_test(deaths, a_death_at_any_moment_hangs_nobody, 0,
                        (int)number_from("COLL_DEATHS", KINDS));
    tcase_add_loop_test(deaths, a_rank_that_has_failed_is_not_waited_for, 0, 4);
    tcase_add_test(deaths, a_member_that_has_finalized_is_named);
    tcase_add_loop_test(deaths, finalizing_ends_a_call_that_is_under_way, 0, 2);
    suite_add_tcase(suite, deaths);

    TCase *mpi = tcase_create("mpi");
    tcase_add_loop_test(mpi, the_plugin_serves_an_mpi_program, 0, NW_COUNT_OF(mpi_jobs));
    suite_add_tcase(suite, mpi);
    return suite;
}
