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
    NOT_INTERLEAVED = ALL & ~(1 << NW_SM_VECTORS_THEN_INTERLEAVED),
    NOT_MIXED = NOT_INTERLEAVED & ~(1 << NW_SM_STREAMING_THEN_STRING),
    /* Fragments that a receiver has yet to copy out. */
    LAG = 16,
    /* Fragments in the staging area. */
    LAP = 48,
};

/* Picoseconds a byte, in and out. Zen 4's are halves of a message's whole time, and its far string
 * copy is Intel MPI's. */
typedef struct machine {
    unsigned allowed;
    nw_sm_method_t best;
    unsigned costs[NW_SM_METHODS][2];
    /* If they differ where streaming stores went a lap ago. */
    unsigned after_streaming[NW_SM_METHODS][2];
} machine_t;

static const machine_t machines[] = {
    /* Zen 3, far: an exchange and a stream */
    {ALL, NW_SM_VECTORS_THEN_INTERLEAVED,
     .costs = {{41, 88}, {38, 76}, {48, 88}, {91, 55}, {82, 59}}},
    {ALL, NW_SM_STREAMING_THEN_STRING,
     .costs = {{148, 90}, {146, 56}, {156, 103}, {94, 54}, {71, 56}}},
    /* Zen 5: a ping-pong, near and far */
    {ALL, NW_SM_STRINGS, .costs = {{22, 25}, {20, 25}, {15, 20}, {53, 75}, {44, 48}}},
    {ALL, NW_SM_STRINGS, .costs = {{26, 45}, {24, 51}, {17, 46}, {61, 72}, {45, 47}}},
    /* Zen 4, near and far */
    {NOT_MIXED, NW_SM_VECTORS, .costs = {{17, 17}, {0}, {33, 33}, {36, 36}}},
    {NOT_MIXED, NW_SM_STREAMING, .costs = {{135, 135}, {0}, {190, 190}, {29, 29}}},
    /* Xeon */
    {NOT_MIXED, NW_SM_VECTORS, .costs = {{20, 60}, {0}, {20, 75}, {200, 90}}},
    /* Zen 5, far, one way: streaming looks a little faster, but its messages take a fifth longer */
    {NOT_INTERLEAVED, NW_SM_STRINGS, .costs = {{131, 44}, {0}, {35, 47}, {37, 68}, {33, 43}}},
    /* Zen 3, far, 8 MiB: ordinary stores look the fastest as long as they are not used */
    {ALL,
     NW_SM_STREAMING_THEN_STRING,
     {{141, 73}, {137, 52}, {149, 91}, {68, 50}, {46, 50}},
     {{48, 74}, {48, 56}, {75, 103}, {76, 48}, {54, 50}}},
    /* With one way allowed */
    {1 << NW_SM_VECTORS, NW_SM_VECTORS, .costs = {{99, 44}, {0}, {29, 41}, {28, 82}}},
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
    static nw_sm_method_t writers[LAP];
    const size_t count = mebibytes * (MEBIBYTE / FRAGMENT);
    double total = 0;
    for (size_t i = 0; i < count; i++) {
        const nw_sm_method_t method =
            nw_sm_choose(&chooser, machine->allowed, FRAGMENT, copies_out);
        const bool is_after_streaming =
            nw_sm_methods[writers[i % LAP]].in == NW_COPY_BY_STREAMING &&
            machine->after_streaming[0][0];
        const unsigned *costs =
            (is_after_streaming ? machine->after_streaming : machine->costs)[method];
        writers[i % LAP] = method;
        const bool is_timed = chooser.phase == NW_SM_SAMPLING;
        REQUIRE(machine->allowed >> method & 1);
        total += costs[0] + costs[1];
        if (is_timed)
            chooser.copies_in[method] += nw_sm_timing(time_copy(costs[0]), FRAGMENT);
        copies_out[on_their_way[i % LAG].method] += on_their_way[i % LAG].timing;
        on_their_way[i % LAG].method = method;
        on_their_way[i % LAG].timing = is_timed ? nw_sm_timing(time_copy(costs[1]), FRAGMENT) : 0;
    }
    const unsigned *least =
        (machine->after_streaming[0][0] ? machine->after_streaming : machine->costs)[machine->best];
    return total / (double)count / (least[0] + least[1]);
}

/* Where a method only looks fast, its probation takes five more. */
START_TEST(any_first_guess_settles_on_the_best_within_five_mebibytes)
{
    const machine_t *machine = &machines[_i / NW_SM_METHODS];
    nw_sm_chooser_init(&chooser, _i % NW_SM_METHODS);
    send_mebibytes(machine, machine->after_streaming[0][0] ? 10 : 5);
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

START_TEST(each_method_is_timed_for_one_stretch_of_fragments)
{
    size_t counts[NW_SM_METHODS] = {0};
    nw_sm_method_t last = 0;
    nw_sm_chooser_init(&chooser, NW_SM_STRINGS);
    while (chooser.phase != NW_SM_AWAITING) {
        const nw_sm_method_t method = nw_sm_choose(&chooser, NOT_MIXED, FRAGMENT, copies_out);
        if (chooser.phase != NW_SM_SAMPLING)
            continue;
        ck_assert_int_ge(method, last);
        last = method;
        counts[method]++;
    }
    for (nw_sm_method_t method = 0; method < NW_SM_METHODS; method++)
        ck_assert(NOT_MIXED >> method & 1 ? counts[method] >= 8 : counts[method] == 0);
}
END_TEST

START_TEST(the_best_stays_if_its_turn_went_to_a_late_receiver)
{
    nw_sm_chooser_init(&chooser, NW_SM_STRINGS);
    send_mebibytes(&machines[2], _i * 5);
    for (int i = 0; i < 10000; i++) {
        const nw_sm_method_t method = nw_sm_choose(&chooser, ALL, FRAGMENT, copies_out);
        const unsigned *costs = machines[2].costs[method];
        ck_assert_int_eq(chooser.best, NW_SM_STRINGS);
        if (chooser.phase != NW_SM_SAMPLING)
            continue;
        chooser.copies_in[method] += nw_sm_timing(time_copy(costs[0]), FRAGMENT);
        if (method != NW_SM_STRINGS)
            copies_out[method] += nw_sm_timing(time_copy(costs[1]), FRAGMENT);
    }
}
END_TEST

START_TEST(a_winner_that_no_receiver_times_on_probation_is_dropped)
{
    nw_sm_chooser_init(&chooser, NW_SM_VECTORS);
    send_mebibytes(&machines[2], 5);
    ck_assert_int_eq(chooser.best, NW_SM_STRINGS);
    for (int i = 0; i < 1000; i++) {
        const nw_sm_method_t method = nw_sm_choose(&chooser, ALL, FRAGMENT, copies_out);
        chooser.copies_in[method] += nw_sm_timing(1000, FRAGMENT);
    }
    ck_assert_int_eq(chooser.best, NW_SM_VECTORS);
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
    tcase_add_test(tests, each_method_is_timed_for_one_stretch_of_fragments);
    tcase_add_loop_test(tests, the_best_stays_if_its_turn_went_to_a_late_receiver, 0, 2);
    tcase_add_test(tests, a_winner_that_no_receiver_times_on_probation_is_dropped);
    tcase_add_test(tests, without_word_from_the_receivers_the_guess_stays);
    Suite *suite = suite_create("chooser");
    suite_add_tcase(suite, tests);
    return suite;
}
