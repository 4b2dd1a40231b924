/* The choice of staging copies, against costs that were recorded on several machines. */
#include "sm_btl/chooser.h"
#include "tests/support/harness.h"

#include <stdatomic.h>
#include <stdlib.h>

enum {
    FRAGMENT = 32 << 10,
    MEBIBYTE = 1 << 20,
    ALL = (1 << NW_SM_METHODS) - 1,
    /* Not every machine has a record of every method. */
    FIRST_FOUR = ALL & ~(1 << NW_SM_VECTORS_THEN_INTERLEAVED),
    NOT_MIXED = FIRST_FOUR & ~(1 << NW_SM_STREAMING_THEN_STRING),
    /* Fragments that a receiver has yet to copy out. */
    LAG = 16,
};

/* Picoseconds a byte, in and out. Zen 4's are halves of a message's whole time, and its far string
 * copy is Intel MPI's. */
typedef struct machine {
    unsigned allowed;
    nw_sm_method_t best;
    unsigned costs[NW_SM_METHODS][2];
} machine_t;

static const machine_t machines[] = {
    /* Zen 3, far: an exchange and a stream */
    {ALL, NW_SM_VECTORS_THEN_INTERLEAVED, {{41, 88}, {48, 88}, {91, 55}, {82, 59}, {38, 76}}},
    {ALL, NW_SM_STREAMING_THEN_STRING, {{148, 90}, {156, 103}, {94, 54}, {71, 56}, {146, 56}}},
    {FIRST_FOUR, NW_SM_STRINGS, {{20, 22}, {12, 23}, {55, 68}, {49, 50}}}, /* Zen 5, near */
    {FIRST_FOUR, NW_SM_STRINGS, {{99, 44}, {29, 41}, {28, 82}, {29, 48}}}, /* Zen 5, far */
    {NOT_MIXED, NW_SM_VECTORS, {{17, 17}, {33, 33}, {36, 36}}},            /* Zen 4, near */
    {NOT_MIXED, NW_SM_STREAMING, {{135, 135}, {190, 190}, {29, 29}}},      /* Zen 4, far */
    {NOT_MIXED, NW_SM_VECTORS, {{20, 60}, {20, 75}, {200, 90}}},           /* Xeon */
    {1 << NW_SM_VECTORS, NW_SM_VECTORS, {{99, 44}, {29, 41}, {28, 82}}}, /* with one way allowed */
};

static nw_sm_chooser_t chooser;
static _Atomic(nw_sm_timing_t) copies_out[NW_SM_METHODS];
static unsigned seed = 1;

/* Up to a twentieth slower, and interrupted now and then. */
static uint64_t time_copy(unsigned cost)
{
    const uint64_t time = (uint64_t)cost * FRAGMENT * (100 + rand_r(&seed) % 6) / 100000;
    return rand_r(&seed) % 2000 == 0 ? time + 3000000 : time;
}

/* Returns the time that it takes, as a multiple of the best method's. */
static double send_mebibytes(const machine_t *machine, size_t mebibytes)
{
    static struct {
        nw_sm_method_t method;
        nw_sm_timing_t timing;
    } on_their_way[LAG];
    const size_t count = mebibytes * (MEBIBYTE / FRAGMENT);
    double total = 0;
    for (size_t i = 0; i < count; i++) {
        const nw_sm_method_t method =
            nw_sm_choose(&chooser, machine->allowed, FRAGMENT, copies_out);
        const unsigned *costs = machine->costs[method];
        const bool is_timed = chooser.phase == NW_SM_SAMPLING;
        REQUIRE(machine->allowed >> method & 1);
        total += costs[0] + costs[1];
        if (is_timed)
            chooser.copies_in[method] += nw_sm_timing(time_copy(costs[0]), FRAGMENT);
        copies_out[on_their_way[i % LAG].method] += on_their_way[i % LAG].timing;
        on_their_way[i % LAG].method = method;
        on_their_way[i % LAG].timing = is_timed ? nw_sm_timing(time_copy(costs[1]), FRAGMENT) : 0;
    }
    return total / (double)count /
           (machine->costs[machine->best][0] + machine->costs[machine->best][1]);
}

START_TEST(any_first_guess_settles_on_the_best_within_five_mebibytes)
{
    const machine_t *machine = &machines[_i / NW_SM_METHODS];
    nw_sm_chooser_init(&chooser, _i % NW_SM_METHODS);
    send_mebibytes(machine, 5);
    ck_assert_int_eq(nw_sm_chooser_best(&chooser, machine->allowed), machine->best);
}
END_TEST

START_TEST(a_long_run_loses_little_to_the_best_fixed_method)
{
    nw_sm_chooser_init(&chooser, _i % NW_SM_METHODS);
    ck_assert_double_lt(send_mebibytes(&machines[_i / NW_SM_METHODS], 16 << 10), 1.02);
}
END_TEST

/* As when a job is moved to another machine, or the distance has been misjudged. */
START_TEST(the_choice_follows_a_change_of_costs)
{
    nw_sm_chooser_init(&chooser, NW_SM_VECTORS);
    send_mebibytes(&machines[4], 4 << 10);
    send_mebibytes(&machines[5], 1200);
    ck_assert_int_eq(chooser.best, machines[5].best);
}
END_TEST

START_TEST(without_word_from_the_receivers_the_guess_stays)
{
    nw_sm_chooser_init(&chooser, NW_SM_STREAMING);
    for (int i = 0; i < 10000; i++) {
        const nw_sm_method_t method = nw_sm_choose(&chooser, ALL, FRAGMENT, copies_out);
        chooser.copies_in[method] += nw_sm_timing(1000 + 1000 * method, FRAGMENT);
    }
    ck_assert_int_eq(chooser.best, NW_SM_STREAMING);
}
END_TEST

Suite *make_suite(void)
{
    const int count = NW_COUNT_OF(machines) * NW_SM_METHODS;
    TCase *tests = tcase_create("chooser");
    tcase_add_loop_test(tests, any_first_guess_settles_on_the_best_within_five_mebibytes, 0, count);
    tcase_add_loop_test(tests, a_long_run_loses_little_to_the_best_fixed_method, 0, count);
    tcase_add_test(tests, the_choice_follows_a_change_of_costs);
    tcase_add_test(tests, without_word_from_the_receivers_the_guess_stays);
    Suite *suite = suite_create("chooser");
    suite_add_tcase(suite, tests);
    return suite;
}
