/* Jobs in which a timer kills one rank, at a random moment of start-up or of traffic. KILLS is the
 * number of jobs, and FIRST_KILL the number of the first, which seeds its choices. */
#include "base/compiler.h"
#include "base/settings.h"
#include "tests/fault/death.h"
#include "tests/support/pattern.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    RANKS = 4,
    KILLS_IN_CI = 32,
    JOB_SECONDS = 30,
    /* Survivors talk on for this long after the failure. */
    LAST_ROUNDS = 5,
};

enum {
    ORDINARY_TAG,
    LAST_TAG,
};

/* A rank's step in the shared state. */
enum {
    JOINING,
    JOINED,
};

static const uint64_t traffic_window = 30 * NW_MILLISECOND;

/* A seed gives four numbers. */
static uint64_t draw(uint64_t seed, uint64_t purpose)
{
    return random_next(&(uint64_t){seed << 2 | purpose});
}

typedef struct plan {
    int victim;
    bool is_timed_from_start;
    uint64_t moment; /* in millionths of the window */
    const char *backing;
    const char *strategy;
} plan_t;

static plan_t plan_of(uint64_t job)
{
    return (plan_t){
        .victim = (int)(draw(job, 0) % RANKS),
        .is_timed_from_start = job % 2 == 0,
        .moment = draw(job, 1) % 1000000,
        .backing = nw_backing_names[draw(job, 2) % NW_BACKING_COUNT],
        .strategy = nw_strategy_names[draw(job, 3) % NW_STRATEGY_COUNT],
    };
}

/* The ranks */

static void schedule_own_kill(uint64_t delay)
{
    struct sigevent kill = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
    const uint64_t time = nw_clock_now() + delay;
    shared_state()->time_of_death = time;
    const struct itimerspec when = {.it_value = nw_clock_timespec(time)};
    timer_t timer;
    REQUIRE(timer_create(CLOCK_MONOTONIC, &kill, &timer) == 0);
    REQUIRE(timer_settime(timer, TIMER_ABSTIME, &when, NULL) == 0);
}

typedef struct partner {
    bool is_done;
    char sent[MIB];
    char received[MIB];
    nw_request_t *send;
    nw_request_t *receive;
} partner_t;

static partner_t partners[RANKS];

static uint64_t message_seed(uint64_t round, int from, int to)
{
    return ((uint64_t)body_number() << 20 | round) * RANKS * RANKS + (uint64_t)(from * RANKS + to);
}

/* Each power of two is as likely as any other. */
static size_t size_of(uint64_t seed)
{
    return draw(seed, 0) % (MIB >> draw(seed, 1) % 20);
}

static void start_exchange(int other, uint64_t round, int tag)
{
    partner_t *partner = &partners[other];
    const uint64_t seed = message_seed(round, carrier_rank(), other);
    payload_fill(partner->sent, size_of(seed), seed);
    REQUIRE_OK(nw_irecv(nw_world(), other, NW_ANY_TAG, partner->received, MIB, &partner->receive));
    REQUIRE_OK(nw_isend(nw_world(), other, tag, partner->sent, size_of(seed), &partner->send));
}

/* Besides the victim, only a rank whose start-up it broke can be gone. */
static void accept_loss(int other, int victim, nw_result_t result)
{
    char name[32];
    snprintf(name, sizeof name, "rank %d ", other);
    REQUIRE(result == NW_ERR_PEER_GONE && strstr(nw_last_error(), name));
    REQUIRE(other == victim || shared_state()->steps[other] == JOINING);
    partners[other].is_done = true;
}

/* A pair is done after a round in which both have said that it is their last. */
static void finish_exchange(int other, uint64_t round, int tag, int victim)
{
    partner_t *partner = &partners[other];
    const uint64_t seed = message_seed(round, other, carrier_rank());
    nw_status_t status;
    if (nw_wait(&partner->receive, &status) == NW_OK) {
        REQUIRE(status.size == size_of(seed));
        REQUIRE(payload_matches(partner->received, status.size, seed));
        partner->is_done = tag == LAST_TAG && status.tag == LAST_TAG;
    } else {
        accept_loss(other, victim, status.result);
    }
    if (nw_wait(&partner->send, &status) != NW_OK)
        accept_loss(other, victim, status.result);
}

static bool run_round(uint64_t round, int tag, int victim)
{
    bool is_any_left = false;
    for (int other = 0; other < RANKS; other++)
        if (!partners[other].is_done)
            start_exchange(other, round, tag);
    for (int other = 0; other < RANKS; other++) {
        if (!partners[other].is_done)
            finish_exchange(other, round, tag, victim);
        is_any_left |= !partners[other].is_done;
    }
    return is_any_left;
}

static void exchange_past_the_death(int victim)
{
    partners[carrier_rank()].is_done = true;
    uint64_t round = 0;
    while (carrier_rank() == victim || !partners[victim].is_done)
        run_round(round++, ORDINARY_TAG, victim);
    printf("noticed after %llu\n",
           (unsigned long long)(nw_clock_now() - shared_state()->time_of_death));
    for (int more = 0; run_round(round++, more < LAST_ROUNDS ? ORDINARY_TAG : LAST_TAG, victim);)
        more++;
}

/* face_kill JOB NANOSECONDS-OF-START-UP */
RANK_BODY(face_kill)
{
    const plan_t plan = plan_of((uint64_t)body_number());
    const bool is_victim = strtol(getenv("PMIX_RANK") ?: "", NULL, 10) == plan.victim;
    const uint64_t start = nw_clock_now();
    if (is_victim && plan.is_timed_from_start)
        schedule_own_kill(strtoull(rank_argument(1), NULL, 10) * plan.moment / 1000000);
    const nw_result_t result = nw_init();
    if (result == NW_OK) {
        shared_state()->steps[carrier_rank()] = JOINED;
        printf("joined after %llu\n", (unsigned long long)(nw_clock_now() - start));
        if (is_victim && !plan.is_timed_from_start)
            schedule_own_kill(traffic_window * plan.moment / 1000000);
        exchange_past_the_death(plan.victim);
        carrier_leave();
    } else {
        REQUIRE(result == NW_ERR_PEER_GONE);
    }
    puts("survived");
}

/* The campaign */

typedef struct tally {
    uint64_t start_up; /* how long the latest one took */
    uint64_t slowest_notice;
    int in_start_up;
    int swept;
} tally_t;

static uint64_t largest_after(const char *text, const char *label)
{
    uint64_t largest = 0;
    for (const char *at = strstr(text, label); at; at = strstr(at + 1, label))
        largest = nw_max_size(largest, strtoull(at + strlen(label), NULL, 10));
    return largest;
}

static bool is_anything_left(void)
{
    return run_shell("ls -A /dev/shm; tail -n +2 /proc/sysvipc/shm").out[0] != '\0';
}

static void run_one_job(uint64_t number, tally_t *tally)
{
    const plan_t plan = plan_of(number);
    setenv("NEARWIRE_SHMEM", plan.backing, 1);
    setenv("NEARWIRE_COPY", plan.strategy, 1);
    const outcome_t job = run_shell(
        "rm -f \"$SCRATCH/shared_state\"; timeout -s KILL %d nearwire run --keep-going -n %d "
        "\"$SELF\" --rank face_kill %" PRIu64 " %" PRIu64,
        JOB_SECONDS, RANKS, number, tally->start_up);
    ck_assert_msg(count_text(job.out, "survived\n") == RANKS - 1 &&
                      count_text(job.err, "was killed by signal 9") == 1 &&
                      count_text(job.err, "nearwire: ") == 1,
                  "job %" PRIu64 ": status %d\nstdout: %.500s\nstderr: %.1500s", number, job.status,
                  job.out, job.err);
    const bool have_all_joined = count_text(job.out, "joined") == RANKS - 1;
    tally->in_start_up += !have_all_joined;
    if (have_all_joined)
        tally->start_up = largest_after(job.out, "joined after ");
    tally->slowest_notice =
        nw_max_size(tally->slowest_notice, largest_after(job.out, "noticed after "));
    if (have_all_joined || !is_anything_left())
        return;
    tally->swept++;
    expect_success(run_shell("\"$BUILD/tests/fault/fault_scenes\" ring 0"));
}

START_TEST(random_kills_leave_no_hang_no_wrong_byte_and_no_segment)
{
    const uint64_t kills = number_from("KILLS", KILLS_IN_CI);
    const uint64_t first = number_from("FIRST_KILL", 1);
    tally_t tally = {0};
    ck_assert_msg(kills > 0, "KILLS must be a number above 0");
    use_private_ipc("");
    for (uint64_t number = first; number < first + kills; number++) {
        run_one_job(number, &tally);
        expect_nothing_left();
    }
    ck_assert_uint_lt(tally.slowest_notice, NW_SECOND);
    printf("%" PRIu64
           " kills, %d of them in start-up; %d left a segment, which the next job removed; "
           "the slowest notice took %" PRIu64 " ms\n",
           kills, tally.in_start_up, tally.swept, tally.slowest_notice / NW_MILLISECOND);
    fflush(stdout);
}
END_TEST

Suite *make_suite(void)
{
    TCase *tests = tcase_create("kills");
    tcase_set_timeout(tests, (double)number_from("KILLS", KILLS_IN_CI) * JOB_SECONDS);
    tcase_add_test(tests, random_kills_leave_no_hang_no_wrong_byte_and_no_segment);
    Suite *suite = suite_create("fault_kills");
    suite_add_tcase(suite, tests);
    return suite;
}
