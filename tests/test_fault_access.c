/* Ranks that may not, or must not, reach into each other's memory. */
#include "base/compiler.h"
#include "tests/fault/carrier.h"
#include "tests/fault/launch.h"
#include "tests/fault/traffic.h"
#include "tests/support/pattern.h"
#include "tests/support/stats.h"

#include <nearwire/nearwire.h>

#include <errno.h>
#include <stdlib.h>

/* By default nearwire chooses for itself, so the others make sure that it meets the fault. */
static const launch_t launches[] = {
    {NATIVE, 3, "NEARWIRE_STATS=1", NULL},
    {NATIVE, 2, "NEARWIRE_STATS=1 NEARWIRE_COPY=pull", NULL},
    {NATIVE, 2, "NEARWIRE_STATS=1 NEARWIRE_COPY=split", NULL},
    {OVER_MPI, 2, "NEARWIRE_STATS=1", NULL},
};

static uint64_t direct_copies(outcome_t job, int rank)
{
    return stat_of(job, rank, "pull") + stat_of(job, rank, "split");
}

static void expect_only_staged_copies(outcome_t job, int rank)
{
    expect_silent_success(job);
    ck_assert_uint_eq(direct_copies(job, rank), 0);
    ck_assert_uint_gt(stat_of(job, rank, "cached") + stat_of(job, rank, "streaming") +
                          stat_of(job, rank, "string"),
                      0);
}

START_TEST(without_a_fault_memory_is_read_directly)
{
    drop_privileges();
    const outcome_t job = run_fault_case(launches[1], "ring", 2);
    expect_silent_success(job);
    ck_assert_uint_gt(direct_copies(job, 0), 0);
}
END_TEST

START_TEST(a_filter_on_both_calls_means_copying)
{
    deny_system_call("process_vm_readv", _i % 2 ? ENOSYS : EPERM);
    deny_system_call("process_vm_writev", _i % 2 ? ENOSYS : EPERM);
    expect_only_staged_copies(run_fault_case(launches[_i], "ring", 10), 0);
}
END_TEST

/* Long enough for trials of both ways, at a size that may be eager and at one that cannot be. */
RANK_BODY(exchange_many)
{
    static const size_t sizes[] = {(96 << 10) + 8, MIB + 8};
    static char sent[MIB + 8];
    static char received[MIB + 8];
    REQUIRE_OK(nw_init());
    nw_comm_t *const world = nw_world();
    const int other = 1 - nw_rank(world);
    for (uint64_t turn = 0; turn < 200; turn++) {
        const size_t size = sizes[turn % 2];
        nw_request_t *send = NULL;
        fill_pattern(sent, size, 2 * turn + (uint64_t)nw_rank(world));
        REQUIRE_OK(nw_isend(world, other, 0, sent, size, &send));
        REQUIRE_OK(nw_recv(world, other, 0, received, size, NULL));
        REQUIRE_OK(nw_waitall(1, &send, NULL));
        REQUIRE(has_pattern(received, size, 2 * turn + (uint64_t)other));
    }
    REQUIRE_OK(nw_finalize());
}

START_TEST(exchanges_try_pulls_and_do_without_them)
{
    drop_privileges();
    const outcome_t job = run_job(2, "exchange_many", "NEARWIRE_STATS=1");
    expect_silent_success(job);
    ck_assert_uint_gt(stat_of(job, 1, "pull"), 0);
    deny_system_call("process_vm_readv", EPERM);
    expect_only_staged_copies(run_job(2, "exchange_many", "NEARWIRE_STATS=1"), 1);
}
END_TEST

START_TEST(a_filter_on_writing_alone_loses_no_half)
{
    deny_system_call("process_vm_writev", EPERM);
    expect_silent_success(run_fault_case(launches[_i], "ring", 20));
}
END_TEST

RANK_BODY(filter_in_mid_run)
{
    carrier_join();
    exchange_round_the_ring(5);
    deny_system_call(carrier_rank() == 0 ? "process_vm_readv" : "process_vm_writev", EPERM);
    exchange_round_the_ring(10);
    carrier_leave();
}

START_TEST(a_filter_may_come_after_access_has_worked)
{
    expect_silent_success(run_job(launches[_i].ranks, "filter_in_mid_run", launches[_i].before));
}
END_TEST

START_TEST(a_rank_that_is_not_dumpable_is_not_read)
{
    drop_privileges();
    expect_only_staged_copies(run_fault_case(launches[_i], "hide", 0), 2 % launches[_i].ranks);
}
END_TEST

START_TEST(a_rank_may_stop_being_dumpable_in_mid_run)
{
    drop_privileges();
    expect_silent_success(run_fault_case(launches[_i], "hide", 5));
}
END_TEST

/* Every rank is pid 1, so a peer's pid names the reader itself. With the same addresses in all, a
 * read would succeed, and bring the reader's own bytes. */
START_TEST(a_pid_that_names_another_process_is_not_used)
{
    use_private_ipc("");
    launch_t launch = launches[_i];
    /* The leak check forks, which `unshare` cannot do once its namespace has ended. */
    launch.wrapper = "env ASAN_OPTIONS=detect_leaks=0 unshare --pid --fork --mount-proc "
                     "setarch --addr-no-randomize";
    expect_only_staged_copies(run_fault_case(launch, "ring", 10), 0);
}
END_TEST

START_TEST(a_filter_on_memory_barriers_does_no_harm)
{
    deny_system_call("membarrier", EPERM);
    expect_silent_success(run_fault_case((launch_t){.way = _i, .ranks = 3}, "ring", 20));
}
END_TEST

RANK_BODY(receive_into_fresh_memory)
{
    carrier_join();
    for (uint64_t round = 0; round < 4; round++) {
        if (carrier_rank() == 1) {
            send_payload(0, 0, MIB, round);
            continue;
        }
        void *data = malloc(MIB);
        REQUIRE(carrier_receive(1, 0, data, MIB) == MIB && payload_matches(data, MIB, round));
        free(data);
    }
    carrier_leave();
}

/* Only the receiver is slowed, so the sender would be in time to write its half. */
START_TEST(valgrind_takes_received_bytes_for_defined)
{
    expect_silent_success(run_shell(
        "NEARWIRE_COPY=split nearwire run -n 2 sh -c '[ $PMIX_RANK = 1 ] || set -- valgrind -q "
        "--error-exitcode=9 \"$@\"; "
        "exec \"$@\"' - $SELF --rank receive_into_fresh_memory"));
}
END_TEST

Suite *make_suite(void)
{
    const int all = NW_COUNT_OF(launches);
    TCase *tests = tcase_create("access");
    tcase_add_test(tests, without_a_fault_memory_is_read_directly);
    tcase_add_loop_test(tests, a_filter_on_both_calls_means_copying, 0, all);
    tcase_add_test(tests, exchanges_try_pulls_and_do_without_them);
    tcase_add_loop_test(tests, a_filter_on_writing_alone_loses_no_half, 0, all);
    tcase_add_loop_test(tests, a_filter_may_come_after_access_has_worked, 0, all - 1);
    tcase_add_loop_test(tests, a_rank_that_is_not_dumpable_is_not_read, 0, all);
    tcase_add_loop_test(tests, a_rank_may_stop_being_dumpable_in_mid_run, 0, all);
    tcase_add_loop_test(tests, a_pid_that_names_another_process_is_not_used, 0, all);
    tcase_add_loop_test(tests, a_filter_on_memory_barriers_does_no_harm, 0, WAYS);
    Suite *suite = suite_create("fault_access");
    suite_add_tcase(suite, tests);

    TCase *tools = tcase_create("tools");
    tcase_set_tags(tools, "heavy");
    tcase_add_test(tools, valgrind_takes_received_bytes_for_defined);
    suite_add_tcase(suite, tools);
    return suite;
}
