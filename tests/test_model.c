/* Random traffic, checked against the model of matching in model/.
 *
 * SOAK=N checks at least N messages and prints what happened. SEED=N picks other traffic. */
#include "job/engine.h"
#include "tests/model/round.h"
#include "tests/support/cases.h"
#include "tests/support/harness.h"

#include <nearwire/nearwire.h>

#include <errno.h>
#include <inttypes.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    MOST_THREADS = 4,
    QUICK_MESSAGES = 300000,
    SECONDS_FOR_A_ROUND = 50,
};

typedef enum meddling {
    NONE,
    CHANGES_STRATEGY,
    LOSES_ACCESS, /* halfway, one thread of rank 1 is denied cross-memory attach */
} meddling_t;

static const struct job {
    int ranks;
    int threads;
    meddling_t meddling;
    const char *settings;
} jobs[] = {
    {2, 1, NONE, ""},
    {2, 1, CHANGES_STRATEGY, ""},
    {4, 1, CHANGES_STRATEGY, ""},
    {2, 3, CHANGES_STRATEGY, ""},
    {3, 2, LOSES_ACCESS, "NEARWIRE_COPY=split,pull"},
    {2, 2, CHANGES_STRATEGY, "NEARWIRE_EAGER_LIMIT=4k NEARWIRE_UNEXPECTED_LIMIT=64k"},
};

static const char *const event_names[EVENT_COUNT] = {
    "messages",           "bytes",           "wildcards", "truncations", "probes",
    "cancelled_receives", "cancelled_sends",
};

static uint64_t messages_for_each_job(void)
{
    return number_from("SOAK", QUICK_MESSAGES) / NW_COUNT_OF(jobs) + 1;
}

static const struct job *job;
static size_t job_index;
static uint64_t events[MOST_THREADS][EVENT_COUNT];

/* As if NEARWIRE_COPY had named this one, which forces changes far oftener than tuning would. */
static void change_strategy(uint64_t *random)
{
    nw_engine_lock();
    nw_engine.settings.copy = (nw_choices_t){1, {(uint8_t)random_below(random, NW_STRATEGY_COUNT)}};
    nw_engine_unlock();
}

static void run_rounds(int thread)
{
    uint64_t seeds = number_from("SEED", 0) << 16 | job_index << 8 | (uint64_t)thread;
    const uint64_t share = messages_for_each_job() / (uint64_t)(job->ranks * job->threads) + 1;
    const uint64_t *received = &events[thread][MESSAGES];
    bool is_to_be_denied = job->meddling == LOSES_ACCESS && nw_engine.rank == 1 && thread == 0;
    round_options_t options = {.context = 1 + (uint32_t)thread,
                               .meddle =
                                   job->meddling == CHANGES_STRATEGY ? change_strategy : NULL};
    for (; *received < share; options.context += MOST_THREADS) {
        if (is_to_be_denied && *received > share / 2) {
            deny_system_call("process_vm_readv", EPERM);
            deny_system_call("process_vm_writev", EPERM);
            is_to_be_denied = false;
        }
        alarm(SECONDS_FOR_A_ROUND);
        options.seed = random_next(&seeds);
        run_round(options, events[thread]);
    }
}

RANK_BODY(random_traffic)
{
    job_index = strtoul(rank_argument(0), NULL, 10);
    job = &jobs[job_index];
    last_error_of_library = nw_last_error;
    /* Otherwise page faults in fresh buffers take much of the time. */
    mallopt(M_MMAP_THRESHOLD, 32 << 20);
    mallopt(M_TRIM_THRESHOLD, 1 << 30);
    REQUIRE_OK(nw_init());
    if (job->threads == 1)
        run_rounds(0);
    else
        run_threads(job->threads, run_rounds);
    for (int thread = 0; thread < job->threads; thread++)
        for (event_t event = 0; event < EVENT_COUNT; event++)
            printf(" %s=%" PRIu64 "\n", event_names[event], events[thread][event]);
    /* A peer may still be probing for messages from this rank. */
    REQUIRE_OK(nw_barrier(nw_world()));
    REQUIRE_OK(nw_finalize());
}

static uint64_t total_of(const char *text, const char *name)
{
    char key[32];
    const int length = sprintf(key, " %s=", name);
    uint64_t total = 0;
    for (const char *at = strstr(text, key); at; at = strstr(at + length, key))
        total += strtoull(at + length, NULL, 10);
    return total;
}

/* A run shorter than the usual one may miss the rarer events. */
static void expect_each_happened(const char *text, const char *const *names, size_t count)
{
    const bool is_brief = number_from("SOAK", QUICK_MESSAGES) < QUICK_MESSAGES;
    for (size_t i = 0; i < count; i++) {
        ck_assert_msg(is_brief || total_of(text, names[i]) > 0, "no %s in: %.1500s", names[i],
                      text);
        if (getenv("SOAK"))
            printf(" %s=%" PRIu64, names[i], total_of(text, names[i]));
    }
}

START_TEST(random_traffic_follows_the_model)
{
    static const char *const strategies[] = {"cached", "streaming", "string", "pull", "split"};
    const outcome_t run =
        run_shell("NEARWIRE_STATS=1 %s nearwire run -n %d $SELF --rank random_traffic %d",
                  jobs[_i].settings, jobs[_i].ranks, _i);
    expect_success(run);
    ck_assert_uint_ge(total_of(run.out, "messages"), messages_for_each_job());
    expect_each_happened(run.out, event_names, EVENT_COUNT);
    if (jobs[_i].meddling == CHANGES_STRATEGY)
        expect_each_happened(run.err, strategies, NW_COUNT_OF(strategies));
    if (getenv("SOAK"))
        printf(" ranks=%d threads=%d\n", jobs[_i].ranks, jobs[_i].threads);
    fflush(stdout);
}
END_TEST

Suite *make_suite(void)
{
    enum {
        SLOWEST_MESSAGES_A_SECOND = 2000
    };
    TCase *tests = tcase_create("model");
    tcase_set_timeout(tests, 60 + (double)messages_for_each_job() / SLOWEST_MESSAGES_A_SECOND);
    tcase_add_loop_test(tests, random_traffic_follows_the_model, 0, NW_COUNT_OF(jobs));
    Suite *suite = suite_create("model");
    suite_add_tcase(suite, tests);
    return suite;
}
