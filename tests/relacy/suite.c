/* Each scenario must pass as the code stands, and one must fail if any ordering is made weaker. */
#include "tests/relacy/checker.h"
#include "tests/support/harness.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    RANDOM_EXECUTIONS = 10000,
    GLANCE = 300,
};

extern const scenario_t scenarios[] __asm__("__start_scenarios");
extern const scenario_t scenarios_end[] __asm__("__stop_scenarios");
extern const site_t sites[] __asm__("__start_sites");
extern const site_t sites_end[] __asm__("__stop_sites");

/* In a process of its own, since scenarios share their variables. */
static verdict_t explore(const scenario_t *scenario, search_t search)
{
    verdict_t *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    ck_assert_ptr_ne(shared, MAP_FAILED);
    const pid_t child = fork();
    if (child == 0) {
        scenario->set_up();
        *shared = checker_explore(scenario, search);
        fflush(NULL);
        _exit(EXIT_SUCCESS);
    }
    int status = 0;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert_msg(status == 0, "%s crashed", scenario->name);
    return *shared;
}

START_TEST(no_execution_fails)
{
    const scenario_t *scenario = &scenarios[_i];
    const verdict_t bounded = explore(scenario, (search_t){0});
    ck_assert_msg(!bounded.failure, "%s: %s", scenario->name, bounded.failure);
    const verdict_t random = explore(scenario, (search_t){.random_executions = RANDOM_EXECUTIONS});
    ck_assert_msg(!random.failure, "%s: %s", scenario->name, random.failure);
    printf("%-36s %8ju executions with up to %u preemptions, and %ju at random\n", scenario->name,
           (uintmax_t)bounded.executions, scenario->preemptions, (uintmax_t)random.executions);
}
END_TEST

/* Short searches of all scenarios come before long ones of those that reach the operation. */
static void expect_failure_with(const site_t *site, int order)
{
    static const char *const names[] = {"relaxed", "consume", "acquire",
                                        "release", "acq_rel", "seq_cst"};
    const uint64_t searches[] = {GLANCE, RANDOM_EXECUTIONS, 0};
    const char *file = strrchr(site->file, '/') + 1;
    uint64_t irrelevant = 0;
    for (size_t i = 0; i < sizeof searches / sizeof *searches; i++) {
        for (int n = 0; n < scenarios_end - scenarios; n++) {
            if (irrelevant >> n & 1)
                continue;
            const verdict_t verdict = explore(&scenarios[n], (search_t){searches[i], site, order});
            irrelevant |= (uint64_t)!verdict.has_reached_weakened << n;
            if (verdict.failure) {
                printf("%s:%d: %s to %s: %s in %s\n", file, site->line, names[site->order],
                       names[order], verdict.failure, scenarios[n].name);
                return;
            }
        }
    }
    ck_abort_msg("%s:%d: no scenario fails with %s for %s: weaken it, or add a scenario", file,
                 site->line, names[order], names[site->order]);
}

/* Each step down from the site's order. A fence that is relaxed is gone. */
START_TEST(a_weaker_order_fails)
{
    const site_t *site = &sites[_i];
    if (site->order == memory_order_acq_rel) {
        expect_failure_with(site, memory_order_acquire);
        expect_failure_with(site, memory_order_release);
    } else if (site->order == memory_order_seq_cst && site->operation == OPERATION_FENCE) {
        expect_failure_with(site, memory_order_acq_rel);
    } else {
        expect_failure_with(site, memory_order_relaxed);
    }
}
END_TEST

static bool is_repeat(const site_t *site)
{
    for (const site_t *other = sites; other < site; other++)
        if (is_same_site(other, site))
            return true;
    return false;
}

Suite *make_suite(void)
{
    setvbuf(stdout, NULL, _IOLBF, 0);
    /* Two cases, so that they can run side by side. */
    TCase *halves[] = {tcase_create("even_scenarios"), tcase_create("odd_scenarios")};
    for (int i = 0; i < scenarios_end - scenarios; i++) {
        tcase_set_timeout(halves[i % 2], 300);
        tcase_add_loop_test(halves[i % 2], no_execution_fails, i, i + 1);
    }
    TCase *weakened = tcase_create("weakened");
    for (int i = 0; i < sites_end - sites; i++)
        if (sites[i].order != memory_order_relaxed && !is_repeat(&sites[i]))
            tcase_add_loop_test(weakened, a_weaker_order_fails, i, i + 1);

    Suite *suite = suite_create("relacy");
    suite_add_tcase(suite, halves[0]);
    suite_add_tcase(suite, halves[1]);
    suite_add_tcase(suite, weakened);
    return suite;
}
