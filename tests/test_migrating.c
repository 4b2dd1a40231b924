/* Migrating buffers among ranks that one thread plays, against a record of who holds which. */
#include "sm_btl/migrating.h"
#include "tests/support/harness.h"

#include <stdlib.h>

enum {
    RANKS = 5,
    SIZE = NW_SM_BUFFER_SIZE,
};

static nw_sm_buffers_t ranks[RANKS];
static nw_sm_part_t *parts;

static void set_up(void)
{
    static alignas(nw_sm_part_t) char segment[RANKS * sizeof *parts];
    parts = (void *)segment;
    for (size_t i = 0; i < RANKS; i++)
        nw_sm_buffers_init(&ranks[i], parts, sizeof *parts, i);
}

static nw_sm_buffer_t pass(int from, int to, uint32_t size)
{
    const nw_sm_buffer_t buffer = nw_sm_buffer_take(&ranks[from], size);
    nw_sm_buffer_keep(&ranks[to], buffer, nw_min_size(size, SIZE));
    return buffer;
}

/* Each buffer is at home, on its way there, or held, and only one of these. */
static void expect_each_once(void)
{
    int places[RANKS * NW_SM_BUFFERS] = {0};
    for (size_t rank = 0; rank < RANKS; rank++) {
        for (size_t i = 0; i < ranks[rank].count; i++)
            places[ranks[rank].held[i].buffer - 1]++;
        for (size_t i = 0; i < NW_SM_BUFFERS; i++)
            places[rank * NW_SM_BUFFERS + i] +=
                (int)(ranks[rank].at_home >> i & 1) + (int)(parts[rank].returned_buffers >> i & 1);
    }
    for (size_t i = 0; i < NW_COUNT_OF(places); i++)
        REQUIRE(places[i] == 1);
}

START_TEST(no_buffer_is_lost_or_held_twice)
{
    unsigned seed = 1;
    size_t most_held = 0;
    for (int step = 0; step < 20000; step++) {
        const int from = rand_r(&seed) % RANKS;
        /* In spells, most goes to one rank. */
        const int to = step / 1000 % 2 && rand_r(&seed) % 3 ? 0 : rand_r(&seed) % RANKS;
        const bool has_one = nw_sm_buffers_at_hand(&ranks[from]) > 0;
        REQUIRE(pass(from, to, 1 + (uint32_t)rand_r(&seed) % (3 * SIZE)) || !has_one);
        if (step % 97 == 0)
            nw_sm_buffers_sweep(&ranks[to]);
        most_held = nw_max_size(most_held, ranks[to].count);
        expect_each_once();
    }
    ck_assert_uint_eq(most_held, NW_SM_MOST_HELD);
    for (size_t i = 0; i < (size_t)2 * RANKS; i++)
        nw_sm_buffers_sweep(&ranks[i / 2]);
    for (size_t i = 0; i < RANKS; i++)
        ck_assert_uint_eq(ranks[i].at_home | parts[i].returned_buffers, (1U << NW_SM_BUFFERS) - 1);
}
END_TEST

START_TEST(traffic_in_one_direction_takes_none)
{
    for (int i = 0; i < 100; i++)
        ck_assert_uint_eq(pass(0, 1, SIZE), NW_SM_NO_BUFFER);
    ck_assert_uint_eq(nw_sm_buffers_at_hand(&ranks[0]), 0);
}
END_TEST

START_TEST(buffers_that_were_passed_on_are_remembered_once)
{
    pass(0, 1, SIZE);
    pass(0, 1, SIZE);
    pass(1, 0, SIZE);
    pass(1, 0, SIZE);
    pass(0, 1, SIZE);
    pass(0, 1, SIZE);
    ck_assert_uint_eq(ranks[0].count, 0);
    ck_assert_uint_eq(nw_sm_buffers_take_peak(&ranks[0]), 2);
    ck_assert_uint_eq(nw_sm_buffers_take_peak(&ranks[0]), 0);
}
END_TEST

START_TEST(an_answer_goes_in_the_buffer_that_had_its_size)
{
    pass(0, 1, SIZE);
    pass(0, 1, SIZE);
    const nw_sm_buffer_t whole = pass(1, 0, SIZE);
    const nw_sm_buffer_t part = pass(1, 0, SIZE / 4);
    ck_assert(whole != NW_SM_NO_BUFFER && part != NW_SM_NO_BUFFER);
    ck_assert(nw_sm_buffer_bytes(&ranks[0], whole) == parts[1].buffers[0]);
    ck_assert_uint_eq(pass(0, 2, SIZE), whole);
    ck_assert_uint_eq(pass(0, 2, SIZE / 4), part);
}
END_TEST

static void pass_message(int from, int to, size_t count, nw_sm_buffer_t first)
{
    for (size_t i = 0; i < count; i++) {
        const nw_sm_buffer_t buffer = nw_sm_buffer_take(&ranks[from], (count - i) * SIZE);
        ck_assert_uint_eq(buffer, first + i);
        nw_sm_buffer_keep(&ranks[to], buffer, SIZE);
    }
}

START_TEST(a_long_message_goes_in_adjacent_buffers_in_ascending_order)
{
    for (int i = 0; i < 6; i++)
        pass(1, 0, SIZE);
    pass_message(0, 1, 6, 1);
    pass_message(1, 0, 6, 1);
    pass_message(0, 1, 4, 3);
}
END_TEST

START_TEST(and_stays_in_them_while_others_arrive)
{
    for (int i = 0; i < 3; i++) {
        pass(2, 0, SIZE);
        pass(2, 3, SIZE);
    }
    pass_message(0, 1, 3, 1);
    for (size_t i = 0; i < 3; i++) {
        ck_assert_uint_eq(nw_sm_buffer_take(&ranks[1], (3 - i) * SIZE), 1 + i);
        ck_assert_uint_ne(pass(3, 1, SIZE), NW_SM_NO_BUFFER);
    }
}
END_TEST

Suite *make_suite(void)
{
    TCase *tests = tcase_create("migrating");
    tcase_add_checked_fixture(tests, set_up, NULL);
    tcase_add_test(tests, no_buffer_is_lost_or_held_twice);
    tcase_add_test(tests, traffic_in_one_direction_takes_none);
    tcase_add_test(tests, buffers_that_were_passed_on_are_remembered_once);
    tcase_add_test(tests, an_answer_goes_in_the_buffer_that_had_its_size);
    tcase_add_test(tests, a_long_message_goes_in_adjacent_buffers_in_ascending_order);
    tcase_add_test(tests, and_stays_in_them_while_others_arrive);
    Suite *suite = suite_create("migrating");
    suite_add_tcase(suite, tests);
    return suite;
}
