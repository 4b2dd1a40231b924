/* Access to the memory of a local target that is stopped, or polls only now and then. */
#include "base/clock.h"
#include "base/topology.h"
#include "p2p/core/area.h"
#include "rma/window/window.h"
#include "tests/fault/traffic.h"
#include "tests/support/harness.h"

#include <nearwire/coll.h>

#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static void stop(pid_t pid)
{
    REQUIRE(kill(pid, SIGSTOP) == 0);
    await_state(pid, 'T');
}

/* Rank 1 is stopped while rank 0 reads, so a command would never be answered. */
RANK_BODY(read_ranges_of_a_stopped_rank)
{
    static int64_t words[400];
    struct {
        size_t start;
        pid_t pid;
    } target = {(size_t)words, getpid()};
    nw_win_t *win = NULL;
    REQUIRE_OK(nw_init());
    REQUIRE_OK(nw_win_create(nw_world(), &(nw_win_options_t){.kind = NW_WIN_DYNAMIC}, &win));
    REQUIRE_OK(nw_win_lock_all(win, NW_LOCK_UNCHECKED));
    const bool is_origin = nw_rank(nw_world()) == 0;
    for (size_t end = 200; end <= NW_COUNT_OF(words); end += 200) {
        for (size_t i = end - 200; i < end && !is_origin; i += 2) {
            words[i] = (int64_t)i + 1;
            REQUIRE_OK(nw_win_attach(win, &words[i], sizeof *words));
        }
        REQUIRE_OK(nw_bcast(nw_world(), 1, &target, sizeof target));
        if (is_origin)
            stop(target.pid);
        for (size_t i = 0; i < end && is_origin; i += 2) {
            REQUIRE_OK(nw_get(win, 1, target.start + i * sizeof *words, words, sizeof *words));
            REQUIRE_OK(nw_win_flush(win, 1));
            REQUIRE(words[0] == (int64_t)i + 1);
        }
        REQUIRE(!is_origin || kill(target.pid, SIGCONT) == 0);
        REQUIRE_OK(nw_barrier(nw_world()));
    }
    REQUIRE_OK(nw_win_unlock_all(win));
    REQUIRE_OK(nw_win_free(win));
    REQUIRE_OK(nw_finalize());
}

START_TEST(any_number_of_ranges_are_reached_without_their_owner)
{
    expect_success(run_job(2, "read_ranges_of_a_stopped_rank", ""));
}
END_TEST

enum {
    WORDS = 20000 /* for several offers at once */
};

static int64_t counters[WORDS];

static nw_win_t *expose_counters(void)
{
    nw_win_t *win = NULL;
    REQUIRE_OK(nw_init());
    nw_peer_at(1)->route.is_crowded = false; /* so that there are offers on one CPU too */
    REQUIRE_OK(nw_win_create(
        nw_world(), &(nw_win_options_t){NW_WIN_OWN, sizeof counters, counters, NULL}, &win));
    REQUIRE_OK(nw_win_lock_all(win, NW_LOCK_UNCHECKED));
    return win;
}

static void finish(nw_win_t *win)
{
    REQUIRE_OK(nw_win_unlock_all(win));
    REQUIRE_OK(nw_win_free(win));
    REQUIRE_OK(nw_finalize());
}

/* Adds 1 to the outer counters of rank 1, with one offer or with two. */
static void count_up(nw_win_t *win, int64_t expected)
{
    static const nw_win_range_t ranges[] = {{0, 8}, {16, 8}};
    static const int64_t ones[] = {1, 1};
    int64_t earlier[] = {-1, -1};
    const size_t at_once = 1 + expected % 2;
    for (size_t i = 0; i < 2; i += at_once)
        REQUIRE_OK(
            nw_accumulate_ranges(win, 1, &ranges[i], at_once, ones, &earlier[i], NW_INT64, NW_SUM));
    REQUIRE_OK(nw_win_flush(win, 1));
    REQUIRE(earlier[0] == expected && earlier[1] == expected);
}

RANK_BODY(count_at_a_stopped_rank)
{
    nw_win_t *win = expose_counters();
    pid_t pid = getpid();
    REQUIRE_OK(nw_bcast(nw_world(), 1, &pid, sizeof pid));
    if (nw_engine.rank == 0) {
        stop(pid);
        for (int i = 0; i < 100; i++)
            count_up(win, i);
        REQUIRE(win->region->members[1].offers.made == 1);
        REQUIRE(kill(pid, SIGCONT) == 0);
        REQUIRE_OK(nw_send(nw_world(), 1, 0, NULL, 0));
    } else {
        REQUIRE_OK(nw_recv(nw_world(), 0, 0, NULL, 0, NULL));
        REQUIRE(counters[0] == 100 && counters[1] == 0 && counters[2] == 100);
    }
    finish(win);
}

START_TEST(a_withdrawn_offer_is_not_carried_out_later)
{
    expect_success(run_job(2, "count_at_a_stopped_rank", ""));
}
END_TEST

static void count_all_up(nw_win_t *win, int64_t expected)
{
    static int64_t ones[WORDS];
    static int64_t earlier[WORDS];
    const size_t first = 3;
    for (size_t i = first; i < WORDS; i++)
        ones[i] = 1;
    REQUIRE_OK(nw_accumulate(win, 1, 8 * first, &ones[first], &earlier[first], WORDS - first,
                             NW_INT64, NW_SUM));
    REQUIRE_OK(nw_win_flush(win, 1));
    for (size_t i = first; i < WORDS; i++)
        REQUIRE(earlier[i] == expected);
}

/* Goes on until some offers have been taken and some withdrawn, so that the two race. */
static int64_t count_until_both_have_happened(nw_win_t *win)
{
    int64_t count = 0;
    for (int taken = 0, withdrawn = 0; count < 2000 || taken < 3 || withdrawn < 3;) {
        nw_offers_t *offers = &win->region->members[1].offers;
        for (int is_long = 0; is_long < 2; is_long++) {
            (is_long ? count_all_up : count_up)(win, count);
            taken += offers->pause.last == 0 && !offers->has_withdrawn;
            withdrawn += offers->has_withdrawn;
            while (!nw_sm_is_drained(nw_peer_at(1)->endpoint))
                nw_progress();
            offers->pause = (nw_offer_pause_t){0};
        }
        count++;
    }
    return count;
}

RANK_BODY(count_at_a_rank_that_comes_and_goes)
{
    nw_win_t *win = expose_counters();
    int64_t count = 0;
    if (nw_engine.rank == 0) {
        count = count_until_both_have_happened(win);
        REQUIRE_OK(nw_send(nw_world(), 1, 0, &count, sizeof count));
    } else {
        unsigned seed = 1;
        for (bool has_come = false; !has_come;) {
            const uint64_t end = nw_clock_now() + (uint64_t)rand_r(&seed) % (5 * NW_MICROSECOND);
            while (nw_clock_now() < end)
                continue;
            REQUIRE_OK(nw_iprobe(nw_world(), 0, 0, &has_come, NULL));
        }
        REQUIRE_OK(nw_recv(nw_world(), 0, 0, &count, sizeof count, NULL));
        REQUIRE(counters[0] == count && counters[1] == 0 && counters[2] == count);
        REQUIRE(counters[3] == count && counters[WORDS - 1] == count);
    }
    finish(win);
}

START_TEST(an_offer_is_carried_out_exactly_once)
{
    if (nw_topology_allowed_cpus((int[2]){0}, 2) < 2)
        skip_test("an offer is taken only while both ranks run");
    expect_success(run_job(2, "count_at_a_rank_that_comes_and_goes", ""));
}
END_TEST

static void stop_inside_the_copy(int signal)
{
    (void)signal;
    mprotect(nw_area_of(nw_peer_at(0)), NW_AREA_SIZE, PROT_READ | PROT_WRITE);
    raise(SIGSTOP);
}

/* The target stops as it writes the data of an offer that it has claimed. */
RANK_BODY(get_from_a_rank_that_stops_halfway)
{
    nw_win_t *win = expose_counters();
    pid_t pid = getpid();
    if (nw_engine.rank == 1) {
        counters[99] = 7;
        sigaction(SIGSEGV, &(struct sigaction){.sa_handler = stop_inside_the_copy}, NULL);
        REQUIRE(mprotect(nw_area_of(nw_peer_at(0)), NW_AREA_SIZE, PROT_READ) == 0);
    }
    REQUIRE_OK(nw_bcast(nw_world(), 1, &pid, sizeof pid));
    for (nw_offers_t *offers = &win->region->members[1].offers;
         nw_engine.rank == 0 && offers->unfinished == 0; offers->pause.left = 0) {
        counters[99] = 0;
        REQUIRE_OK(nw_get(win, 1, 0, counters, 100 * sizeof *counters));
        REQUIRE_OK(nw_win_flush(win, 1));
        REQUIRE(counters[99] == 7);
    }
    if (nw_engine.rank == 0) {
        await_state(pid, 'T');
        REQUIRE(kill(pid, SIGCONT) == 0);
        REQUIRE_OK(nw_send(nw_world(), 1, 0, NULL, 0));
    }
    for (bool has_come = nw_engine.rank == 0; !has_come;)
        REQUIRE_OK(nw_iprobe(nw_world(), 0, 0, &has_come, NULL));
    REQUIRE_OK(nw_win_unlock_all(win));
    REQUIRE_OK(nw_win_free(win));
    REQUIRE(nw_p2p()->area.free_units == NW_AREA_UNITS);
    REQUIRE_OK(nw_finalize());
}

START_TEST(a_target_that_stops_inside_an_offer_holds_up_no_get)
{
    if (nw_topology_allowed_cpus((int[2]){0}, 2) < 2)
        skip_test("an offer is taken only while both ranks run");
    expect_success(run_job(2, "get_from_a_rank_that_stops_halfway", ""));
}
END_TEST

Suite *make_suite(void)
{
    Suite *suite = suite_create("fault_passive");
    TCase *cases = tcase_create("cases");
    tcase_add_test(cases, any_number_of_ranges_are_reached_without_their_owner);
    tcase_add_test(cases, a_withdrawn_offer_is_not_carried_out_later);
    tcase_add_test(cases, an_offer_is_carried_out_exactly_once);
    tcase_add_test(cases, a_target_that_stops_inside_an_offer_holds_up_no_get);
    suite_add_tcase(suite, cases);
    return suite;
}
