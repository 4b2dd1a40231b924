/* Threads under the C API: the conformance suite's cases for them, and a job that changes hands.
 */
#include "base/compiler.h"
#include "tests/support/cases.h"
#include "tests/support/harness.h"

#include <nearwire/nearwire.h>

#include <pthread.h>
#include <stdatomic.h>

static const char *const launches[] = {
    "nearwire run -n 2",
    "NEARWIRE_COPY=split nearwire run --no-bind -n 2",
    "NEARWIRE_COPY=cached NEARWIRE_EAGER_LIMIT=4k NEARWIRE_UNEXPECTED_LIMIT=64k nearwire run -n 4",
};

START_TEST(any_thread_may_call_anything)
{
    const outcome_t job = run_shell("cd $BUILD/tests/conformance && "
                                    "%s ./conformance $(./conformance --list | grep ^threads_)",
                                    launches[_i]);
    expect_success(job);
    ck_assert_str_eq(job.out, "8 cases passed, 0 skipped\n");
}
END_TEST

static void exchange(int tag, int rounds)
{
    nw_comm_t *world = nw_world();
    const int peer = 1 - nw_rank(world);
    for (int round = 0; round < rounds; round++) {
        int received = -1;
        REQUIRE_OK(nw_send(world, peer, tag, &round, sizeof round));
        REQUIRE_OK(nw_recv(world, peer, tag, &received, sizeof received, NULL));
        REQUIRE(received == round);
    }
}

static void join_job(int thread)
{
    REQUIRE_OK(nw_init());
    exchange(thread, 10);
}

static void leave_job(int thread)
{
    exchange(thread, 10);
    REQUIRE_OK(nw_finalize());
}

/* The pause is long enough for a peer to notice a death, were the thread's end taken for one. */
RANK_BODY(change_hands)
{
    run_threads(1, join_job);
    for (int pause = 0; pause < 15; pause++)
        stay_away();
    exchange(0, 10);
    run_threads(1, leave_job);
}

START_TEST(the_thread_that_joined_may_end)
{
    expect_success(run_job(2, "change_hands", ""));
}
END_TEST

static atomic_bool is_sending;

static void *interrupt(void *unused)
{
    while (!is_sending)
        continue;
    exchange(1, 300);
    return unused;
}

/* The first thread takes no real lock until a second one calls, here in mid-call. */
RANK_BODY(second_thread_arrives)
{
    enum {
        COUNT = 50000
    };
    pthread_t second;
    REQUIRE_OK(nw_init());
    nw_comm_t *world = nw_world();
    REQUIRE(pthread_create(&second, NULL, interrupt, NULL) == 0);
    for (int i = 0; i < COUNT; i++) {
        int received = -1;
        REQUIRE_OK(nw_send(world, nw_rank(world), 0, &i, sizeof i));
        REQUIRE_OK(nw_recv(world, nw_rank(world), 0, &received, sizeof received, NULL));
        REQUIRE(received == i);
        is_sending = i >= COUNT / 10;
    }
    REQUIRE(pthread_join(second, NULL) == 0);
    REQUIRE_OK(nw_finalize());
}

START_TEST(a_second_thread_may_arrive_at_any_moment)
{
    expect_success(run_shell("nearwire run --no-bind -n 2 $SELF --rank second_thread_arrives"));
}
END_TEST

Suite *make_suite(void)
{
    TCase *tests = tcase_create("threads");
    tcase_add_loop_test(tests, any_thread_may_call_anything, 0, NW_COUNT_OF(launches));
    tcase_add_test(tests, the_thread_that_joined_may_end);
    tcase_add_loop_test(tests, a_second_thread_may_arrive_at_any_moment, 0, 3);
    Suite *suite = suite_create("threads");
    suite_add_tcase(suite, tests);
    return suite;
}
