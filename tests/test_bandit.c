/* The choice between staging and the kernel's copy, against made-up costs. */
#include "base/compiler.h"
#include "p2p/core/bandit.h"
#include "tests/support/harness.h"

#include <stdlib.h>

typedef struct machine {
    float costs[NW_ARMS];
    nw_arm_t best;
} machine_t;

static const machine_t machines[] = {
    {{0.07F, 0.35F}, NW_ARM_STAGING},
    {{0.07F, 0.09F}, NW_ARM_STAGING},
    {{0.16F, 0.06F}, NW_ARM_KERNEL},
    {{0.16F, 0.12F}, NW_ARM_KERNEL},
};

static nw_bandit_t bandit;
static unsigned seed = 1;

/* Up to a twentieth more, and interrupted now and then. */
static float with_noise(float cost)
{
    return cost * (float)(100 + rand_r(&seed) % 6) / (rand_r(&seed) % 200 == 0 ? 2.0F : 100.0F);
}

/* Returns the time that it takes, as a multiple of the best arm's. A change of arms finds the
 * caches cold, and each cost comes a turn late. */
static double take_turns(const machine_t *machine, int turns)
{
    static nw_arm_t last_arm;
    static float last_cost;
    double total = 0;
    for (int i = 0; i < turns; i++) {
        const nw_arm_t arm = nw_bandit_next(&bandit);
        const bool is_timed = nw_bandit_wants_cost(&bandit);
        const float cost = machine->costs[arm] * (arm == last_arm ? 1 : 1.5F);
        if (last_cost > 0)
            nw_bandit_record(&bandit, last_arm, last_cost);
        last_arm = arm;
        last_cost = is_timed ? with_noise(cost) : 0;
        total += cost;
    }
    return total / turns / machine->costs[machine->best];
}

START_TEST(it_settles_within_twenty_turns)
{
    take_turns(&machines[_i], 20);
    ck_assert_int_eq(bandit.best, machines[_i].best);
}
END_TEST

START_TEST(a_long_run_loses_little_to_the_best_arm)
{
    ck_assert_double_lt(take_turns(&machines[_i], 200000), 1.02);
}
END_TEST

START_TEST(it_leaves_an_arm_that_has_become_much_slower_within_its_rest)
{
    take_turns(&machines[0], 100);
    take_turns(&machines[2], 3300);
    ck_assert_int_eq(bandit.best, NW_ARM_KERNEL);
}
END_TEST

START_TEST(it_finds_an_arm_that_has_become_faster)
{
    take_turns(&machines[0], 5000);
    take_turns(&(machine_t){{0.07F, 0.03F}, NW_ARM_KERNEL}, 8200);
    ck_assert_int_eq(bandit.best, NW_ARM_KERNEL);
}
END_TEST

START_TEST(it_learns_from_bursts_whose_costs_come_at_their_end)
{
    enum {
        BURST = 64
    };
    for (int round = 0; round < 20; round++) {
        nw_arm_t timed[BURST];
        size_t count = 0;
        for (int i = 0; i < BURST; i++) {
            timed[count] = nw_bandit_next(&bandit);
            count += nw_bandit_wants_cost(&bandit);
        }
        for (size_t i = 0; i < count; i++)
            nw_bandit_record(&bandit, timed[i], with_noise(machines[_i].costs[timed[i]]));
    }
    ck_assert_int_eq(bandit.best, machines[_i].best);
}
END_TEST

START_TEST(without_costs_few_turns_are_spent_on_asking)
{
    int asked = 0;
    for (int i = 0; i < 200000; i++) {
        nw_bandit_next(&bandit);
        asked += nw_bandit_wants_cost(&bandit);
    }
    ck_assert_int_eq(bandit.best, NW_ARM_STAGING);
    ck_assert_int_lt(asked, 20000);
}
END_TEST

Suite *make_suite(void)
{
    TCase *tests = tcase_create("bandit");
    tcase_add_loop_test(tests, it_settles_within_twenty_turns, 0, NW_COUNT_OF(machines));
    tcase_add_loop_test(tests, it_learns_from_bursts_whose_costs_come_at_their_end, 0,
                        NW_COUNT_OF(machines));
    tcase_add_loop_test(tests, a_long_run_loses_little_to_the_best_arm, 0, NW_COUNT_OF(machines));
    tcase_add_test(tests, it_leaves_an_arm_that_has_become_much_slower_within_its_rest);
    tcase_add_test(tests, it_finds_an_arm_that_has_become_faster);
    tcase_add_test(tests, without_costs_few_turns_are_spent_on_asking);
    Suite *suite = suite_create("bandit");
    suite_add_tcase(suite, tests);
    return suite;
}
