/* Pairs that both have a device, but that RDMA does not join. */
#include "tests/verbs/suite.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define RANK_0_APART \
    "sh -c '[ $PMIX_RANK != 0 ] || export NEARWIRE_VERBS_DEVICES=rxe1; exec \"$0\" \"$@\"'"
#define LOSE(link, share) "tc qdisc change dev " link " root netem loss " share ";"
#define NEIGHBOUR(verb) "ip neighbour " verb " 10.2.0.2 lladdr 02:00:00:00:00:02 dev v0;"

static void mend_the_links(void)
{
    expect_success(run_shell("%s", LOSE("v0", "5%") LOSE("v1", "5%") NEIGHBOUR("replace")));
}

static void expect_over_tcp(outcome_t job, int ranks)
{
    expect_success(job);
    expect_only_stats(job, ranks);
    ck_assert_int_eq(count_text(job.err, " verbs=0 "), ranks);
    ck_assert_int_eq(count_text(job.err, " rc=0 ud=0 "), ranks);
    ck_assert_int_eq(count_text(job.err, " tcp=0 "), 0);
}

/* Unlike a receive that names its source, this calls nobody. */
static void receive_from_any(size_t size, uint64_t seed)
{
    void *buffer = malloc(size);
    REQUIRE_OK(nw_recv(nw_world(), NW_ANY_SOURCE, 0, buffer, size, NULL));
    REQUIRE(payload_matches(buffer, size, seed));
    free(buffer);
}

/* A large message, which goes by RDMA read, waits among small ones with the same tag. */
RANK_BODY(send_before_the_way_is_known)
{
    enum {
        COUNT = 20
    };
    carrier_join();
    for (uint64_t i = 0; i < COUNT; i++) {
        const size_t size = i == COUNT / 2 ? MIB : 100;
        if (carrier_rank() == 0)
            send_payload(1, 0, size, i);
        else
            receive_from_any(size, i);
    }
    exchange_round_the_ring(1);
    carrier_leave();
}

/* In the last case rank 0 cannot even make an address handle. */
START_TEST(a_pair_agrees_on_tcp_whichever_way_is_blocked)
{
    static const char *const blocks[] = {LOSE("v0", "100%"), LOSE("v1", "100%"),
                                         LOSE("v0", "100%") NEIGHBOUR("delete")};
    expect_over_tcp(run_shell("%s " WITH_STANDBY " nearwire run -n 2 " EACH_ON_A_LOSSY_END
                              " $SELF --rank send_before_the_way_is_known",
                              blocks[_i]),
                    2);
}
END_TEST

START_TEST(windows_work_between_separate_fabrics)
{
    expect_over_tcp(run_shell(WITH_STANDBY
                              " nearwire run -n 2 " RANK_0_APART
                              " $BUILD/tests/one_sided/one_sided --time-limit 200 --scale 400"),
                    2);
}
END_TEST

/* Once rank 0 has given up on rank 1, it sends no packet to rank 2, which is on the same port. */
static void call_one_after_the_other(void)
{
    send_payload(1, 0, MIB, 1);
    run_command(COUNT_PACKETS("rxe1") " >$SCRATCH/packets");
    send_payload(2, 0, MIB, 2);
    run_command(COUNT_PACKETS("rxe1") " | cmp - $SCRATCH/packets");
}

/* Rank 0 ends without a goodbye. */
RANK_BODY(pass_round_and_lose_one)
{
    carrier_join();
    if (carrier_rank() == 0)
        call_one_after_the_other();
    else
        receive_from_any(MIB, (uint64_t)carrier_rank());
    exchange_round_the_ring(1);
    carrier_barrier();
    if (carrier_rank() == 0) {
        await_step(1, 1);
        await_step(2, 1);
        _Exit(0);
    }
    shared_state()->steps[carrier_rank()] = 1;
    REQUIRE(nw_recv(nw_world(), 0, 0, NULL, 0, NULL) == NW_ERR_PEER_GONE);
    puts(nw_last_error());
    carrier_leave();
}

START_TEST(other_pairs_keep_rdma_and_a_death_is_noticed_over_tcp)
{
    const outcome_t job = run_shell(WITH_STANDBY " nearwire run --keep-going -n 3 " RANK_0_APART
                                                 " $SELF --rank pass_round_and_lose_one");
    ck_assert_msg(count_text(job.out, "rank 0 died") == 2, "%.500s%.1500s", job.out, job.err);
    ck_assert_uint_gt(stat_of(job, 1, "verbs"), MIB);
    ck_assert_uint_gt(stat_of(job, 2, "tcp"), MIB);
}
END_TEST

RANK_BODY(call_the_dead)
{
    carrier_join();
    shared_state()->pids[carrier_rank()] = getpid();
    shared_state()->steps[carrier_rank()] = 1;
    await_step(1 - carrier_rank(), 1);
    if (carrier_rank() == 1)
        _Exit(0);
    while (kill(shared_state()->pids[1], 0) == 0)
        nap(NW_MILLISECOND);
    REQUIRE(nw_recv(nw_world(), 1, 0, NULL, 0, NULL) == NW_ERR_PEER_GONE);
    puts(nw_last_error());
    carrier_leave();
}

/* With no address handle rank 0 falls back at once, and TCP never connects. */
START_TEST(a_failure_of_tcp_after_falling_back_is_reported)
{
    expect_text(run_shell("%s " WITH_STANDBY " nearwire run --keep-going -n 2 " EACH_ON_A_LOSSY_END
                          " $SELF --rank call_the_dead",
                          LOSE("v0", "100%") NEIGHBOUR("delete"))
                    .out,
                "rank 1 has ended");
}
END_TEST

RANK_BODY(send_in_vain)
{
    carrier_join();
    if (carrier_rank() == 0)
        send_payload(1, 0, 8, 0);
    REQUIRE(nw_recv(nw_world(), 1 - carrier_rank(), 1, NULL, 0, NULL) == NW_ERR_PEER_GONE);
    carrier_leave();
}

START_TEST(without_tcp_the_job_says_what_is_lost)
{
    const outcome_t job = run_shell(OVER_VERBS " " IMPATIENT " nearwire run -n 2 " RANK_0_APART
                                               " $SELF --rank send_in_vain");
    expect_success(job);
    expect_text(job.err, "messages to rank 1 are lost, because it has not answered over RDMA");
}
END_TEST

/* Neither leaves before both have given up, so each answers probes throughout. */
RANK_BODY(cut_the_link)
{
    join_and_connect();
    const int other = 1 - carrier_rank();
    shared_state()->steps[carrier_rank()] = 1;
    await_step(other, 1);
    run_command(other ? LOSE("v0", "100%") : LOSE("v1", "100%"));
    REQUIRE(nw_recv(nw_world(), other, 0, NULL, 0, NULL) == NW_ERR_PEER_GONE);
    puts(nw_last_error());
    shared_state()->steps[carrier_rank()] = 2;
    await_step(other, 2);
    carrier_leave();
}

START_TEST(a_link_that_breaks_later_is_an_error_though_tcp_works)
{
    const outcome_t job = run_shell("%s " IMPATIENT " nearwire run -n 2 " EACH_ON_A_LOSSY_END
                                    " $SELF --rank cut_the_link",
                                    in_mode[UD]);
    expect_success(job);
    ck_assert_int_eq(count_text(job.out, "has not answered over RDMA for 3 s"), 2);
}
END_TEST

void add_fallback_tests(Suite *suite)
{
    TCase *tests = new_case(suite, "fallback", "guest");
    tcase_add_checked_fixture(tests, NULL, mend_the_links);
    tcase_add_loop_test(tests, a_pair_agrees_on_tcp_whichever_way_is_blocked, 0, 3);
    tcase_add_test(tests, windows_work_between_separate_fabrics);
    tcase_add_test(tests, other_pairs_keep_rdma_and_a_death_is_noticed_over_tcp);
    tcase_add_test(tests, a_failure_of_tcp_after_falling_back_is_reported);
    tcase_add_test(tests, without_tcp_the_job_says_what_is_lost);
    tcase_add_test(tests, a_link_that_breaks_later_is_an_error_though_tcp_works);
}
