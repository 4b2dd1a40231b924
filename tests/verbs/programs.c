/* The cases that the other transports pass, and a lossy link. */
#include "tests/verbs/suite.h"

#define SLOWLY " --time-limit 200 --scale "

static void expect_all_cases(outcome_t job, int ranks, int mode)
{
    expect_over_verbs(job, ranks, mode);
    expect_cases_passed(job);
    ck_assert_int_eq(stat_of(job, 1, "rdma") > 0, mode == RC);
}

START_TEST(messages_keep_their_promises)
{
    expect_all_cases(run_shell("%s nearwire run -n 2 $BUILD/tests/conformance/conformance" SLOWLY
                               "200",
                               in_mode[_i]),
                     2, _i);
}
END_TEST

START_TEST(windows_keep_their_promises)
{
    expect_all_cases(run_shell("%s nearwire run -n 2 $BUILD/tests/one_sided/one_sided" SLOWLY "400",
                               in_mode[_i]),
                     2, _i);
}
END_TEST

static outcome_t run_on_two_nodes(const char *settings, const char *program)
{
    return run_shell("NEARWIRE_STATS=1 %s nearwire mpirun --bind-to none "
                     "--mca plm_rsh_agent $SOURCE/tests/verbs/node --mca rtc_hwloc_vmhole none "
                     "--mca oob_tcp_if_include lo --host localhost:2,node2 -n 3 $BUILD/tests/%s",
                     settings, program);
}

/* Ranks 0 and 1 share memory, and so update rank 0's words in place while rank 2's come over the
 * network. Nothing but the devices tells nearwire to prefer verbs to TCP. */
START_TEST(an_mpi_program_runs_across_nodes)
{
    const outcome_t job =
        run_on_two_nodes(_i == RC ? "" : "NEARWIRE_VERBS_RC_LIMIT=0", "mpi/windows" SLOWLY "40");
    expect_cases_passed(job);
    ck_assert_int_eq(count_text(job.err, " tcp=0 "), 3);
    ck_assert_uint_gt(stat_of(job, 0, "sm"), 0);
    ck_assert_uint_gt(stat_of(job, 2, "verbs"), 0);
    ck_assert_int_eq(stat_of(job, 2, "rc") > 0, _i == RC);
}
END_TEST

START_TEST(local_and_remote_updates_of_one_word_are_atomic)
{
    const outcome_t job =
        run_on_two_nodes("", "one_sided/one_sided" SLOWLY "40 contended_words_stay_atomic");
    expect_cases_passed(job);
    ck_assert_uint_gt(stat_of(job, 2, "verbs"), 0);
    ck_assert_uint_gt(stat_of(job, 1, "sm"), 0);
}
END_TEST

/* All have one tag, so a message that is lost, repeated or overtaken has the wrong bytes. */
RANK_BODY(stream_both_ways)
{
    enum {
        COUNT = 1500
    };
    carrier_join();
    const int other = 1 - carrier_rank();
    for (uint64_t i = 0; i < COUNT; i++)
        send_payload(other, 0, i * 37 % (4 * KIB), i);
    for (uint64_t i = 0; i < COUNT; i++)
        receive_payload(other, 0, i * 37 % (4 * KIB), i);
    exchange_round_the_ring(1);
    carrier_leave();
}

START_TEST(datagrams_arrive_in_order_though_one_in_twenty_is_lost)
{
    const outcome_t job = run_shell(
        "%s nearwire run -n 2 " EACH_ON_A_LOSSY_END " $SELF --rank stream_both_ways", in_mode[UD]);
    expect_over_verbs(job, 2, UD);
    for (int rank = 0; rank < 2; rank++) {
        ck_assert_uint_gt(stat_of(job, rank, "resent"), stat_of(job, rank, "ud") / 50);
        ck_assert_uint_lt(stat_of(job, rank, "resent"), stat_of(job, rank, "ud") / 5);
    }
}
END_TEST

void add_program_tests(Suite *suite)
{
    tcase_add_loop_test(new_case(suite, "conformance", ""), messages_keep_their_promises, 0, MODES);
    tcase_add_loop_test(new_case(suite, "windows", ""), windows_keep_their_promises, 0, MODES);
    TCase *nodes = new_case(suite, "nodes", "");
    tcase_add_loop_test(nodes, an_mpi_program_runs_across_nodes, 0, MODES);
    tcase_add_test(nodes, local_and_remote_updates_of_one_word_are_atomic);
    tcase_add_test(new_case(suite, "loss", "guest"),
                   datagrams_arrive_in_order_though_one_in_twenty_is_lost);
}
