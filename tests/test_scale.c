/* What a rank's polling and waiting cost on a large or crowded node, in counts. */
#include "base/compiler.h"

static int pauses;
#define nw_cpu_pause() (pauses++)

#include "base/backoff.h"
#include "base/topology.h"
#include "job/progress.h"
#include "sm_btl/state.h"
#include "tests/support/harness.h"

#include <nearwire/nearwire.h>

#include <limits.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

static void send_number(int peer, int number)
{
    REQUIRE_OK(nw_send(nw_world(), peer, 0, &number, sizeof number));
}

static void expect_number(int peer, int number)
{
    int received = -1;
    REQUIRE_OK(nw_recv(nw_world(), peer, 0, &received, sizeof received, NULL));
    REQUIRE(received == number);
}

/* Without sleeping, which would park every ring. Returns the most that were polled meanwhile. */
static size_t poll_for_number(int peer, int number)
{
    size_t most = 0;
    for (bool is_there = false; !is_there;) {
        REQUIRE_OK(nw_iprobe(nw_world(), peer, 0, &is_there, NULL));
        nw_engine_lock();
        most = nw_max_size(most, nw_sm_of(nw_engine.sm)->polled_count);
        nw_engine_unlock();
    }
    expect_number(peer, number);
    return most;
}

RANK_BODY(gather)
{
    REQUIRE_OK(nw_init());
    const int senders = nw_engine.size - 1;
    size_t most = 0;
    for (int round = 0; round < 24; round++) {
        if (nw_engine.rank > 0) {
            expect_number(0, round);
            send_number(0, round);
            continue;
        }
        for (int peer = 1; peer <= senders; peer++)
            send_number(peer, round);
        for (int peer = 1; peer <= senders; peer++)
            most = nw_max_size(most, poll_for_number(peer, round));
    }
    REQUIRE(nw_engine.rank > 0 || most == nw_min_size((size_t)senders, NW_SM_MOST_POLLED));
    REQUIRE_OK(nw_finalize());
}

START_TEST(a_halo_has_a_ring_for_each_neighbour_and_a_gather_has_no_more)
{
    expect_success(run_job(1 + 26, "gather", ""));
    expect_success(run_job(48, "gather", ""));
}
END_TEST

RANK_BODY(be_late)
{
    forbid_global_memory_barriers();
    REQUIRE_OK(nw_init());
    if (nw_engine.rank == 0) {
        const nw_sm_endpoint_t *to = nw_sm_endpoint_of(nw_engine.routes[1]->endpoint);
        int sent = 0;
        while (!to->ring || !nw_parking_is_unfenced(&to->ring->parking))
            send_number(1, sent++);
        while (!nw_parking_is_parked(&to->ring->parking))
            usleep(1000);
        send_number(1, -1);
    } else {
        for (int number = 0; number != -1;)
            REQUIRE_OK(nw_recv(nw_world(), 0, 0, &number, sizeof number, NULL));
    }
    for (int late = 0; late < nw_engine.size; late++) {
        if (late == nw_engine.rank)
            usleep(30 * 1000);
        REQUIRE_OK(nw_barrier(nw_world()));
    }
    REQUIRE_OK(nw_finalize());
}

START_TEST(waiting_for_a_late_rank_interrupts_no_other)
{
    expect_success(run_job(2, "be_late", ""));
}
END_TEST

/* A rank whose yields happen to switch to no other takes the crowd for gone. */
static void pass_in_a_crowd(int sender, char *data, size_t size)
{
    if (sender == nw_engine.rank) {
        REQUIRE_OK(nw_send(nw_world(), 1 - sender, 0, data, size));
        return;
    }
    REQUIRE_OK(nw_probe(nw_world(), sender, 0, NULL));
    nw_backoff_set_crowd((nw_crowd_t){.ranks = 1});
    REQUIRE_OK(nw_recv(nw_world(), sender, 0, data, size, NULL));
}

RANK_BODY(take_turns_on_one_cpu)
{
    REQUIRE_OK(nw_init());
    static char data[1 << 20];
    const size_t medium = 700 << 10;
    nw_topology_set_cache_share(sizeof data);
    for (int turn = 0; turn < 200; turn++) {
        pass_in_a_crowd(turn % 2, data, turn < 190 ? 16 << 10 : medium);
        REQUIRE(nw_sm_of(nw_engine.sm)->staging.cursor * NW_SM_STAGING_UNIT <
                2 * NW_SM_CROWDED_LAP);
    }
    REQUIRE(nw_engine.stats.transfers[NW_STRATEGY_PULL] == 5);

    nw_topology_set_cache_share(16 * sizeof data);
    REQUIRE_OK(nw_barrier(nw_world()));
    pass_in_a_crowd(1, data, medium);
    REQUIRE(nw_engine.stats.transfers[NW_STRATEGY_PULL] == 5);
    /* A long one would need several turns. */
    pass_in_a_crowd(1, data, sizeof data);
    REQUIRE(nw_engine.stats.transfers[NW_STRATEGY_PULL] == 5U + (nw_engine.rank == 0));
    REQUIRE_OK(nw_finalize());
}

START_TEST(crowded_ranks_stage_only_what_stays_in_cache)
{
    cpu_set_t one;
    int cpu = 0;
    REQUIRE(nw_topology_allowed_cpus(&cpu, 1) == 1);
    CPU_ZERO(&one);
    CPU_SET(cpu, &one);
    REQUIRE(sched_setaffinity(0, sizeof one, &one) == 0);
    expect_success(run_job(2, "take_turns_on_one_cpu", ""));
}
END_TEST

/* These replace the C library's, so that a test decides what a yield costs. */
static struct {
    uint64_t now;
    uint64_t yield_time; /* 0 for the real thing */
    int yields;
    int switching_yields; /* that are to come */
    long switches;
    nw_cpu_record_t *cpus; /* if the other thread is a waiter too */
} fake;

int sched_yield(void)
{
    if (fake.yield_time == 0)
        return (int)syscall(SYS_sched_yield);
    fake.yields++;
    fake.now += fake.yield_time;
    fake.switches += fake.switching_yields-- > 0;
    for (int cpu = 0; fake.cpus && cpu < NW_CPU_RECORDS; cpu++)
        fake.cpus[cpu].yields++;
    return 0;
}

int getrusage(int who, struct rusage *usage) // NOLINT(readability-inconsistent-*)
{
    if (fake.yield_time == 0)
        return (int)syscall(SYS_getrusage, who, usage);
    usage->ru_nivcsw = fake.switches;
    return 0;
}

int clock_gettime(clockid_t clock, struct timespec *time) // NOLINT(readability-inconsistent-*)
{
    if (fake.yield_time == 0)
        return (int)syscall(SYS_clock_gettime, clock, time);
    *time = nw_clock_timespec(fake.now += NW_MICROSECOND);
    return 0;
}

/* Returns how often a wait spins before it sleeps or has lasted for `time`. */
static int wait_for(uint64_t time)
{
    nw_backoff_t backoff = {0};
    int spins = 0;
    for (const uint64_t end = fake.now + time; fake.now < end;) {
        if (nw_backoff_spin(&backoff))
            spins++;
        else if (!nw_backoff_yield_at_once(&backoff) && !nw_backoff_yield(&backoff))
            break;
    }
    return spins;
}

static const bool never = false;

static void let_yields_take_a_time_slice(void)
{
    fake.yield_time = 3 * NW_MILLISECOND;
}

static void restore_time(void)
{
    fake.yield_time = 0;
}

START_TEST(on_a_crowded_node_a_wait_yields_first_and_soon_sleeps)
{
    nw_backoff_set_crowd((nw_crowd_t){.ranks = 1});
    for (int wait = 1; wait <= 10; wait++) {
        ck_assert(!nw_backoff_spin(&(nw_backoff_t){0}));
        ck_assert_int_le(wait_for(NW_SECOND), 4 * NW_SPINS_AFTER_A_YIELD);
        ck_assert_int_eq(fake.yields, 4 * wait);
        ck_assert(nw_backoff_has_met_crowd(fake.now + NW_SECOND));
    }
}
END_TEST

START_TEST(a_poll_yields_only_after_several_failures_in_a_row)
{
    nw_backoff_set_crowd((nw_crowd_t){.ranks = 1});
    for (int message = 0; message < 10; message++) {
        ck_assert(!nw_backoff_poll_failed(1, false) && !nw_backoff_poll_failed(1, false));
        nw_backoff_poll_succeeded();
    }
    for (int poll = 0; poll < 8; poll++)
        nw_backoff_poll_failed(1, false);
    ck_assert_int_eq(fake.yields, 2);
}
END_TEST

START_TEST(a_crowd_is_believed_only_while_yields_switch)
{
    fake.yield_time = NW_MICROSECOND;
    fake.switching_yields = 20;
    for (int yields = 1; yields <= 30; yields++) {
        fake.now += NW_MILLISECOND / 2;
        ck_assert(nw_backoff_yield(&(nw_backoff_t){0}));
        if (yields > 1 && yields <= 20)
            ck_assert(nw_backoff_has_met_crowd(fake.now));
    }
    ck_assert(!nw_backoff_has_met_crowd(fake.now));
}
END_TEST

START_TEST(under_a_host_that_never_yields_only_waiters_are_a_crowd)
{
    static nw_cpu_record_t cpus[NW_CPU_RECORDS];
    const bool is_waiter = _i;
    nw_backoff_follow_host(&never);
    nw_backoff_set_crowd((nw_crowd_t){.cpus = cpus});
    fake.yield_time = NW_MICROSECOND;
    fake.switching_yields = INT_MAX;
    fake.cpus = is_waiter ? cpus : NULL;
    for (int yields = 1; yields <= 200; yields++) {
        ck_assert(nw_backoff_yield(&(nw_backoff_t){0}));
        ck_assert_int_eq(nw_backoff_is_crowded(), is_waiter && yields > 1);
    }
}
END_TEST

/* Returns how many of 4000 empty polls yield. */
static int poll_in_a_crowd(bool brings_news, bool sends)
{
    fake.yields = 0;
    for (int poll = 0; poll < 4000; poll++)
        if (nw_backoff_poll_failed(1, sends))
            nw_backoff_note_yield(brings_news);
    return fake.yields;
}

START_TEST(under_such_a_host_polls_yield_often_only_for_a_rank_that_waits)
{
    nw_backoff_follow_host(&never);
    nw_backoff_set_crowd((nw_crowd_t){.ranks = 1});
    fake.yield_time = NW_MICROSECOND;
    fake.switching_yields = INT_MAX;
    ck_assert_int_lt(poll_in_a_crowd(false, false), 30);
    ck_assert_int_gt(fake.yields, 10);
    ck_assert_int_gt(poll_in_a_crowd(true, false), 950);
    ck_assert_int_lt(poll_in_a_crowd(true, true), 30);
}
END_TEST

START_TEST(a_busy_process_is_given_few_time_slices)
{
    while (fake.now < NW_SECOND) {
        if (_i == 0)
            nw_backoff_poll_failed(1, false);
        else
            wait_for(100 * NW_MICROSECOND);
        fake.now += NW_MICROSECOND;
    }
    ck_assert_int_gt(fake.yields, 0);
    ck_assert_int_lt(fake.yields * fake.yield_time, NW_SECOND / 20);
}
END_TEST

START_TEST(a_spinning_wait_pauses_unless_it_is_short)
{
    nw_backoff_t backoff = {0};
    while (backoff.spins < 100)
        ck_assert(nw_backoff_spin(&backoff));
    ck_assert_int_eq(pauses, 0);
    while (nw_backoff_spin(&backoff))
        continue;
    ck_assert_int_gt(pauses, backoff.spins * 3 / 4);
}
END_TEST

Suite *make_suite(void)
{
    Suite *suite = suite_create("scale");
    TCase *all = tcase_create("scale");
    tcase_add_test(all, a_halo_has_a_ring_for_each_neighbour_and_a_gather_has_no_more);
    tcase_add_test(all, waiting_for_a_late_rank_interrupts_no_other);
    tcase_add_test(all, crowded_ranks_stage_only_what_stays_in_cache);
    tcase_add_test(all, a_spinning_wait_pauses_unless_it_is_short);
    suite_add_tcase(suite, all);
    TCase *yields = tcase_create("yields");
    tcase_add_checked_fixture(yields, let_yields_take_a_time_slice, restore_time);
    tcase_add_test(yields, on_a_crowded_node_a_wait_yields_first_and_soon_sleeps);
    tcase_add_test(yields, a_poll_yields_only_after_several_failures_in_a_row);
    tcase_add_test(yields, a_crowd_is_believed_only_while_yields_switch);
    tcase_add_loop_test(yields, under_a_host_that_never_yields_only_waiters_are_a_crowd, 0, 2);
    tcase_add_test(yields, under_such_a_host_polls_yield_often_only_for_a_rank_that_waits);
    tcase_add_loop_test(yields, a_busy_process_is_given_few_time_slices, 0, 2);
    suite_add_tcase(suite, yields);
    return suite;
}
