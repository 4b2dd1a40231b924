#include "tests/verbs/suite.h"

#include <stdlib.h>

enum {
    SECONDS_FOR_A_TEST = 300
};

const char *const in_mode[MODES] = {WITH_STANDBY, WITH_STANDBY " NEARWIRE_VERBS_RC_LIMIT=0"};

void expect_over_verbs(outcome_t job, int ranks, int mode)
{
    expect_success(job);
    expect_only_stats(job, ranks);
    ck_assert_int_eq(count_text(job.err, "shmem=none sm=0 tcp=0 "), ranks);
    ck_assert_uint_gt(stat_of(job, 0, "verbs"), 0);
    ck_assert_uint_gt(stat_of(job, 0, mode == RC ? "rc" : "ud"), 0);
    if (mode == UD)
        ck_assert_int_eq(count_text(job.err, " rc=0 "), ranks);
}

void join_and_connect(void)
{
    carrier_join();
    for (int i = 0; i < 4; i++)
        carrier_barrier();
}

TCase *new_case(Suite *suite, const char *name, const char *tags)
{
    TCase *tests = tcase_create(name);
    tcase_set_tags(tests, tags);
    tcase_set_timeout(tests, SECONDS_FOR_A_TEST);
    suite_add_tcase(suite, tests);
    return tests;
}

Suite *make_suite(void)
{
    if (getenv("IS_VERBS_GUEST"))
        setenv("NEARWIRE_VERBS_DEVICES", "rxe0", 1);
    Suite *suite = suite_create("verbs");
    add_device_tests(suite);
    add_peer_tests(suite);
    add_fallback_tests(suite);
    add_registration_tests(suite);
    add_program_tests(suite);
    add_machine_tests(suite);
    return suite;
}
