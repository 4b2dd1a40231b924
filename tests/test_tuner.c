/* The receiver's choice between staging and single copies, against made-up costs. */
#include "job/engine.h"
#include "p2p/core/tuner.h"
#include "tests/support/harness.h"

#include <stdlib.h>

enum {
    MESSAGE = 512 << 10
};

/* Nanoseconds a byte. */
typedef struct machine {
    float costs[NW_STRATEGY_COUNT];
    nw_strategy_t best;
} machine_t;

#define COSTS(staging, pull, split)                                    \
    {                                                                  \
        [NW_STRATEGY_CACHED] = (staging), [NW_STRATEGY_PULL] = (pull), \
        [NW_STRATEGY_SPLIT] = (split)                                  \
    }

static const machine_t machines[] = {
    {COSTS(0.03F, 0.09F, 0.045F), NW_STRATEGY_CACHED},
    {COSTS(0.20F, 0.08F, 0.15F), NW_STRATEGY_PULL},
    {COSTS(0.20F, 0.12F, 0.07F), NW_STRATEGY_SPLIT},
};

static nw_tuner_t tuner;
static unsigned seed = 1;

static bool is_far(nw_btl_endpoint_t *endpoint, size_t bytes)
{
    (void)endpoint, (void)bytes;
    return false;
}

static nw_btl_endpoint_t endpoint = {.ops = &(const nw_btl_ops_t){.is_far = is_far}};

static void set_up(void)
{
    nw_engine.settings.copy =
        (nw_choices_t){3, {NW_STRATEGY_CACHED, NW_STRATEGY_PULL, NW_STRATEGY_SPLIT}};
}

static void tear_down(void)
{
    nw_tuner_destroy(&tuner);
}

/* Returns the time that it takes, as a multiple of the best strategy's. */
static double receive(const machine_t *machine, int messages, float slowdown)
{
    double total = 0;
    for (int i = 0; i < messages; i++) {
        const nw_choice_t choice =
            nw_tuner_choose(&tuner, &endpoint, MESSAGE, NW_REACH_DIRECT, NW_TRAFFIC_SINGLE);
        const float cost = machine->costs[choice.strategy];
        const float noise = (float)(100 + rand_r(&seed) % 6) / 100;
        REQUIRE(cost > 0);
        nw_tuner_record(choice, MESSAGE, (uint64_t)(cost * noise * slowdown * MESSAGE));
        total += cost;
    }
    return total / messages / machine->costs[machine->best];
}

START_TEST(a_long_run_loses_little_to_the_best_fixed_strategy)
{
    ck_assert_double_lt(receive(&machines[_i], 50000, 1), 1.03);
}
END_TEST

START_TEST(the_choice_follows_a_change_of_costs)
{
    const int count = NW_COUNT_OF(machines);
    receive(&machines[_i / count], 5000, 1);
    receive(&machines[_i % count], 10000, 1);
    ck_assert_double_lt(receive(&machines[_i % count], 20000, 1), 1.03);
}
END_TEST

/* As when a sibling thread is busy. */
START_TEST(long_spells_that_slow_every_strategy_leave_no_trace)
{
    enum {
        SPELLS = 100
    };
    double total = 0;
    for (int i = 0; i < SPELLS; i++) {
        total += receive(&machines[0], 500, 1);
        receive(&machines[0], 100, 3);
    }
    ck_assert_double_lt(total / SPELLS, 1.05);
}
END_TEST

START_TEST(an_exchange_is_staged_without_trials)
{
    receive(&machines[1], 5000, 1);
    const nw_choice_t choice =
        nw_tuner_choose(&tuner, &endpoint, MESSAGE, NW_REACH_DIRECT, NW_TRAFFIC_EXCHANGE);
    ck_assert_int_eq(choice.strategy, NW_STRATEGY_CACHED);
    ck_assert_ptr_null(choice.class);
}
END_TEST

Suite *make_suite(void)
{
    const int count = NW_COUNT_OF(machines);
    TCase *tests = tcase_create("tuner");
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_loop_test(tests, a_long_run_loses_little_to_the_best_fixed_strategy, 0, count);
    tcase_add_loop_test(tests, the_choice_follows_a_change_of_costs, 0, count * count);
    tcase_add_test(tests, long_spells_that_slow_every_strategy_leave_no_trace);
    tcase_add_test(tests, an_exchange_is_staged_without_trials);
    Suite *suite = suite_create("tuner");
    suite_add_tcase(suite, tests);
    return suite;
}
