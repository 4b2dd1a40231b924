/* When a rank that waits or polls spins, yields, sleeps or changes its CPU, on a faked machine. */
#include "base/compiler.h"

static int pauses;
#define nw_cpu_pause() (pauses++)

#include "base/backoff.h"
#include "base/clock.h"
#include "tests/support/harness.h"

#include <limits.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

/* These replace the C library's, so that a test decides what a yield costs. */
static struct {
    uint64_t now;
    uint64_t yield_time; /* 0 for the real thing */
    int yields;
    int switching_yields; /* that are to come */
    long switches;
    const nw_yielder_t *other; /* that yields meanwhile */
    int cpu;                   /* of two */
    bool is_bound;
} fake;

static nw_cpu_record_t cpus[NW_CPU_RECORDS];

int sched_yield(void)
{
    if (fake.yield_time == 0)
        return (int)syscall(SYS_sched_yield);
    fake.yields++;
    fake.now += fake.yield_time;
    fake.switches += fake.switching_yields-- > 0;
    if (fake.other)
        cpus[fake.cpu].last_yielder = *fake.other;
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

int sched_getcpu(void)
{
    return fake.cpu;
}

int sched_getaffinity(pid_t pid, size_t size, cpu_set_t *set) // NOLINT(readability-inconsistent-*)
{
    (void)pid;
    CPU_ZERO_S(size, set);
    CPU_SET_S(fake.cpu, size, set);
    if (!fake.is_bound)
        CPU_SET_S(!fake.cpu, size, set);
    return 0;
}

// NOLINTNEXTLINE(readability-inconsistent-*)
int sched_setaffinity(pid_t pid, size_t size, const cpu_set_t *set)
{
    (void)pid;
    if (!CPU_ISSET_S(fake.cpu, size, set))
        fake.cpu = !fake.cpu;
    fake.is_bound = CPU_COUNT_S(size, set) == 1;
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

START_TEST(under_a_host_that_never_yields_only_other_ranks_are_a_crowd)
{
    /* Another rank, this rank's own thread, and a rank on a CPU that shares the record. */
    static const nw_yielder_t others[] = {{0, 1}, {0, 0}, {NW_CPU_RECORDS, 1}};
    const bool is_rank = _i == 0;
    nw_backoff_follow_host(&never);
    nw_backoff_set_crowd((nw_crowd_t){.cpus = cpus});
    fake.yield_time = NW_MICROSECOND;
    fake.switching_yields = INT_MAX;
    fake.other = &others[_i];
    for (nw_backoff_t backoff = {0}; fake.yields < 200;) {
        ck_assert(nw_backoff_yield(&backoff));
        ck_assert_int_eq(nw_backoff_is_crowded(), is_rank && fake.yields > 1);
    }
}
END_TEST

START_TEST(under_such_a_host_a_wait_keeps_half_of_its_cpu_from_other_threads)
{
    nw_backoff_follow_host(&never);
    fake.yield_time = 100 * NW_MICROSECOND;
    wait_for(5 * NW_MILLISECOND);
    ck_assert_int_gt(fake.yields, 20);
    ck_assert_int_le(fake.yields, 26);
}
END_TEST

/* Returns how many of 4000 empty polls yield. */
static int count_yielding_polls(bool brings_news, bool sends)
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
    ck_assert_int_lt(count_yielding_polls(false, false), 30);
    ck_assert_int_gt(fake.yields, 10);
    ck_assert_int_gt(count_yielding_polls(true, false), 950);
    ck_assert_int_lt(count_yielding_polls(true, true), 30);
}
END_TEST

START_TEST(a_host_that_is_told_to_yield_makes_way_for_a_busy_process)
{
    nw_backoff_follow_host(&(bool){true});
    ck_assert_int_eq(count_yielding_polls(false, false), 1000);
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

static const struct {
    int others_here;
    int others_at_home;
    unsigned yields_at_home; /* each millisecond */
    int final_cpu;
} displacements[] = {
    {2, 1, 30, 0},
    {1, 1, 30, 1}, /* the move would only turn the counts round */
    {2, 1, 1, 1},  /* a busy process is there */
};

START_TEST(a_displaced_rank_returns_to_a_cpu_with_time_to_spare)
{
    cpus[0].ranks = displacements[_i].others_at_home;
    cpus[1].ranks = displacements[_i].others_here;
    fake.cpu = 1;
    fake.now = NW_SECOND;
    fake.yield_time = NW_MILLISECOND;
    fake.switching_yields = INT_MAX;
    nw_backoff_set_crowd((nw_crowd_t){.ranks = 4, .index = 0, .cpus = cpus});
    for (int turn = 0; turn < 20; turn++) {
        cpus[0].yields += displacements[_i].yields_at_home;
        ck_assert(nw_backoff_yield(&(nw_backoff_t){0}));
    }
    ck_assert_int_eq(fake.cpu, displacements[_i].final_cpu);
    ck_assert(!fake.is_bound);
    ck_assert_int_eq(cpus[0].ranks, displacements[_i].others_at_home + (fake.cpu == 0));
    nw_crowd_leave_cpu();
    ck_assert_int_eq(cpus[0].ranks, displacements[_i].others_at_home);
    ck_assert_int_eq(cpus[1].ranks, displacements[_i].others_here);
}
END_TEST

Suite *make_suite(void)
{
    Suite *suite = suite_create("backoff");
    TCase *yields = tcase_create("yields");
    tcase_add_checked_fixture(yields, let_yields_take_a_time_slice, restore_time);
    tcase_add_test(yields, on_a_crowded_node_a_wait_yields_first_and_soon_sleeps);
    tcase_add_test(yields, a_poll_yields_only_after_several_failures_in_a_row);
    tcase_add_test(yields, a_crowd_is_believed_only_while_yields_switch);
    tcase_add_loop_test(yields, under_a_host_that_never_yields_only_other_ranks_are_a_crowd, 0, 3);
    tcase_add_test(yields, under_such_a_host_a_wait_keeps_half_of_its_cpu_from_other_threads);
    tcase_add_test(yields, under_such_a_host_polls_yield_often_only_for_a_rank_that_waits);
    tcase_add_test(yields, a_host_that_is_told_to_yield_makes_way_for_a_busy_process);
    tcase_add_loop_test(yields, a_busy_process_is_given_few_time_slices, 0, 2);
    tcase_add_test(yields, a_spinning_wait_pauses_unless_it_is_short);
    tcase_add_loop_test(yields, a_displaced_rank_returns_to_a_cpu_with_time_to_spare, 0,
                        NW_COUNT_OF(displacements));
    suite_add_tcase(suite, yields);
    return suite;
}
