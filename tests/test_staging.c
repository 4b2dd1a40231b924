/* Seeded fragments from a staging area, against a plain record of who holds what. */
#include "sm_btl/staging.h"
#include "tests/support/harness.h"

#include <stdlib.h>

enum {
    UNIT = NW_SM_STAGING_UNIT,
    UNITS = NW_SM_STAGING_UNITS,
    RECEIVERS = 40,
    STEPS = 100000,
    SEEDS = 6,
};

typedef struct fragment {
    size_t first;
    size_t units; /* none for the spare node */
} fragment_t;

typedef struct receiver {
    nw_sm_quota_t quota;
    _Atomic(uint32_t) released;
    fragment_t fragments[UNITS]; /* by their number, round and round */
    size_t oldest;
    size_t count;
    size_t units;
} receiver_t;

static nw_sm_staging_t staging;
static receiver_t receivers[RECEIVERS];
static bool is_held[UNITS];
static size_t free_units = UNITS;

static void set_up(void)
{
    nw_sm_staging_init(&staging);
    for (size_t i = 0; i < RECEIVERS; i++)
        nw_sm_quota_init(&receivers[i].quota, &receivers[i].released);
}

static size_t units_of(size_t size)
{
    return nw_round_up(size, UNIT) / UNIT;
}

static void record(receiver_t *receiver, fragment_t fragment)
{
    REQUIRE(fragment.first + fragment.units <= UNITS);
    for (size_t unit = fragment.first; unit < fragment.first + fragment.units; unit++) {
        REQUIRE(!is_held[unit]);
        is_held[unit] = true;
    }
    receiver->fragments[(receiver->oldest + receiver->count++) % UNITS] = fragment;
    receiver->units += fragment.units;
    free_units -= fragment.units;
}

static void forget_oldest(receiver_t *receiver)
{
    const fragment_t fragment = receiver->fragments[receiver->oldest++ % UNITS];
    for (size_t unit = fragment.first; unit < fragment.first + fragment.units; unit++)
        is_held[unit] = false;
    receiver->count--;
    receiver->units -= fragment.units;
    free_units += fragment.units;
}

static void give_back(receiver_t *receiver, size_t fragments)
{
    for (; fragments > 0 && receiver->count > 0; fragments--) {
        forget_oldest(receiver);
        receiver->released++;
    }
}

static void replace(receiver_t *receiver)
{
    nw_sm_staging_reclaim_all(&staging, &receiver->quota);
    while (receiver->count > 0)
        forget_oldest(receiver);
    nw_sm_quota_init(&receiver->quota, &receiver->released);
}

/* Returns the size of the fragment, after checking that it, or the refusal, keeps the rules. */
static size_t borrow(receiver_t *receiver, size_t size)
{
    uint32_t offset = 0;
    const bool is_small = size <= NW_BTL_SMALL_MAX && size % 2 == 0 &&
                          nw_sm_staging_alloc_small(&staging, &receiver->quota, size, &offset);
    const size_t allocated =
        is_small ? size : nw_sm_staging_alloc(&staging, &receiver->quota, size, &offset);
    if (allocated > 0) {
        REQUIRE(offset % UNIT == 0 &&
                (allocated == size || (allocated < size && allocated % UNIT == 0)));
        REQUIRE(receiver->units + units_of(allocated) <= free_units / 2);
        record(receiver, (fragment_t){offset / UNIT, units_of(allocated)});
        return allocated;
    }
    const bool is_starved = receiver->count == 0;
    REQUIRE(nw_sm_quota_is_starved(&receiver->quota) == is_starved);
    REQUIRE(receiver->units + (is_starved ? 1 : units_of(size)) > free_units / 2);
    if (is_starved) {
        nw_sm_staging_alloc_spare(&staging, &receiver->quota);
        record(receiver, (fragment_t){0});
    }
    return 0;
}

static void expect_all_free_once_all_have_ended(void)
{
    for (size_t i = 0; i < RECEIVERS; i++)
        replace(&receivers[i]);
    ck_assert_uint_eq(staging.free_units, UNITS);
    ck_assert(nw_list_is_empty(&staging.quotas));
}

START_TEST(fragments_never_overlap_and_are_refused_only_past_a_share)
{
    unsigned seed = (unsigned)_i + 1;
    const int crowd = _i % 2 == 0 ? 3 : RECEIVERS;
    size_t refusals = 0;
    for (int step = 0; step < STEPS; step++) {
        receiver_t *receiver = &receivers[rand_r(&seed) % crowd];
        /* Spells in which the receivers keep up alternate with spells in which they hardly do. */
        const int returns_in_1000 = step / 5000 % 2 == 0 ? 400 : 20;
        const int choice = rand_r(&seed) % 1000;
        const int largest = NW_CACHE_LINE << rand_r(&seed) % 12;
        if (choice % 8 == 1)
            nw_sm_staging_stagger(&staging, (uintptr_t)rand_r(&seed));
        if (choice == 0)
            replace(receiver);
        else if (choice < returns_in_1000)
            give_back(receiver, 1 + (size_t)rand_r(&seed) % 8);
        else
            refusals += borrow(receiver, 1 + (size_t)(rand_r(&seed) % largest)) == 0;
    }
    ck_assert(refusals > STEPS / 100 && refusals < STEPS / 2);
    expect_all_free_once_all_have_ended();
}
END_TEST

START_TEST(a_staggered_fragment_starts_half_a_page_from_its_source)
{
    for (uintptr_t source = 0; source < 2 * (uintptr_t)NW_SM_STAGING_SIZE;
         source += 3 * (size_t)UNIT) {
        uint32_t offset = 0;
        nw_sm_staging_stagger(&staging, source);
        REQUIRE(nw_sm_staging_alloc(&staging, &receivers[0].quota, UNIT, &offset) == UNIT);
        REQUIRE((offset - source) % NW_SM_PAGE == NW_SM_PAGE / 2);
        receivers[0].released++;
    }
}
END_TEST

static void hoard(receiver_t *receiver)
{
    while (borrow(receiver, UNIT) > 0)
        continue;
}

START_TEST(an_absent_receiver_leaves_two_thirds_to_the_others)
{
    hoard(&receivers[0]);
    ck_assert_uint_le(receivers[0].units, UNITS / 3 + 1);
    for (size_t sent = 0; sent < (size_t)5 * NW_SM_STAGING_SIZE; give_back(&receivers[1], 1)) {
        const size_t allocated = borrow(&receivers[1], 30000);
        REQUIRE(allocated > 0);
        sent += allocated;
    }
    expect_all_free_once_all_have_ended();
}
END_TEST

START_TEST(behind_many_absent_receivers_a_spare_node_comes_and_goes_in_its_turn)
{
    for (size_t i = 1; i < RECEIVERS; i++)
        hoard(&receivers[i]);
    receiver_t *last = &receivers[0];
    for (int round = 0; round < 5; round++) {
        give_back(last, 1);
        ck_assert_uint_eq(borrow(last, 1), 0);
        ck_assert(last->quota.has_spare);
    }
    ck_assert_uint_lt(last->quota.allocated, NW_FIRST_COUNT);
    give_back(&receivers[1], UNITS);
    ck_assert_uint_eq(borrow(last, UNIT), UNIT);
    give_back(last, 1);
    hoard(last);
    ck_assert_uint_eq(last->quota.units, last->units);
    expect_all_free_once_all_have_ended();
}
END_TEST

Suite *make_suite(void)
{
    TCase *tests = tcase_create("staging");
    tcase_add_checked_fixture(tests, set_up, NULL);
    tcase_add_loop_test(tests, fragments_never_overlap_and_are_refused_only_past_a_share, 0, SEEDS);
    tcase_add_test(tests, a_staggered_fragment_starts_half_a_page_from_its_source);
    tcase_add_test(tests, an_absent_receiver_leaves_two_thirds_to_the_others);
    tcase_add_test(tests, behind_many_absent_receivers_a_spare_node_comes_and_goes_in_its_turn);
    Suite *suite = suite_create("staging");
    suite_add_tcase(suite, tests);
    return suite;
}
