/* Ranks that are stopped, that fork, or that have signals of their own. */
#include "base/compiler.h"
#include "tests/fault/carrier.h"
#include "tests/fault/launch.h"
#include "tests/fault/traffic.h"

#include <signal.h>
#include <stdlib.h>

static const launch_t launches[] = {
    {NATIVE, 2, "NEARWIRE_COPY=cached", NULL},
    {NATIVE, 2, "NEARWIRE_COPY=split", NULL},
    {OVER_MPI, 2, NULL, NULL},
};

START_TEST(a_stopped_rank_is_waited_for_and_holds_up_nobody_else)
{
    expect_silent_success(run_fault_case((launch_t){.way = _i, .ranks = 3}, "stop", 20));
}
END_TEST

/* The leak checker cannot run in the child of a process with threads. */
START_TEST(a_fork_leaves_the_parent_and_its_messages_alone)
{
    setenv("ASAN_OPTIONS", "detect_leaks=0", 1);
    expect_silent_success(run_fault_case(launches[_i], "fork", 5));
}
END_TEST

START_TEST(a_timer_may_interrupt_any_call)
{
    expect_silent_success(run_fault_case(launches[_i], "timer", 10));
}
END_TEST

START_TEST(a_handler_may_unprotect_a_buffer_for_the_librarys_thread)
{
    expect_silent_success(run_fault_case(launches[_i / 2], "protected", _i % 2 ? MIB : 8));
}
END_TEST

typedef struct signal_state {
    struct sigaction actions[NSIG];
    sigset_t blocked;
} signal_state_t;

static void read_signal_state(signal_state_t *state)
{
    for (int number = 1; number < NSIG; number++)
        sigaction(number, NULL, &state->actions[number]);
    REQUIRE(pthread_sigmask(SIG_BLOCK, NULL, &state->blocked) == 0);
}

static void require_signal_state(const signal_state_t *expected)
{
    static signal_state_t state;
    read_signal_state(&state);
    for (int number = 1; number < NSIG; number++) {
        REQUIRE(state.actions[number].sa_handler == expected->actions[number].sa_handler);
        REQUIRE(state.actions[number].sa_flags == expected->actions[number].sa_flags);
        REQUIRE(sigismember(&state.blocked, number) == sigismember(&expected->blocked, number));
    }
}

RANK_BODY(watch_signals)
{
    static signal_state_t before;
    read_signal_state(&before);
    carrier_join();
    exchange_round_the_ring(2);
    require_signal_state(&before);
    carrier_leave();
    require_signal_state(&before);
}

START_TEST(no_handler_or_mask_is_changed)
{
    expect_silent_success(run_job(2, "watch_signals", ""));
}
END_TEST

Suite *make_suite(void)
{
    const int all = NW_COUNT_OF(launches);
    TCase *tests = tcase_create("process");
    tcase_add_loop_test(tests, a_stopped_rank_is_waited_for_and_holds_up_nobody_else, 0, WAYS);
    tcase_add_loop_test(tests, a_fork_leaves_the_parent_and_its_messages_alone, 0, all);
    tcase_add_loop_test(tests, a_timer_may_interrupt_any_call, 0, all);
    tcase_add_loop_test(tests, a_handler_may_unprotect_a_buffer_for_the_librarys_thread, 0,
                        2 * all);
    tcase_add_test(tests, no_handler_or_mask_is_changed);
    Suite *suite = suite_create("fault_process");
    suite_add_tcase(suite, tests);
    return suite;
}
