/* Seeded changes to the matching table, against a search through an array. */
#include "p2p/core/table.h"
#include "tests/support/harness.h"

#include <stdlib.h>
#include <string.h>

enum {
    ITEMS = 2000,
    STEPS = 20000,
};

typedef struct item {
    nw_table_entry_t entry;
    nw_envelope_t key;
    unsigned arrival; /* 0 while it is outside the table */
    bool was_visited;
} item_t;

static nw_table_t table;
static item_t items[ITEMS];

static bool is_same_key(nw_envelope_t a, nw_envelope_t b)
{
    return a.source == b.source && a.tag == b.tag && a.context == b.context;
}

static item_t *search_oldest(nw_envelope_t key)
{
    item_t *oldest = NULL;
    for (item_t *item = items; item < items + ITEMS; item++)
        if (item->arrival && is_same_key(item->key, key) &&
            (!oldest || item->arrival < oldest->arrival))
            oldest = item;
    return oldest;
}

static item_t *expect_oldest(nw_envelope_t key)
{
    item_t *oldest = search_oldest(key);
    REQUIRE(nw_table_oldest(&table, key) == (oldest ? &oldest->entry : NULL));
    return oldest;
}

static void append(item_t *item, nw_envelope_t key)
{
    static unsigned arrivals;
    memset(&item->entry, 0xff, sizeof item->entry);
    nw_table_append(&table, &item->entry, key);
    item->key = key;
    item->arrival = ++arrivals;
}

static void take_out(item_t *item)
{
    nw_table_remove(&table, &item->entry);
    memset(&item->entry, 0xff, sizeof item->entry);
    item->arrival = 0;
}

static void mark_visited(nw_table_entry_t *entry, void *count)
{
    item_t *item = NW_CONTAINER_OF(entry, item_t, entry);
    REQUIRE(item->arrival && !item->was_visited && is_same_key(entry->key, item->key));
    item->was_visited = true;
    ++*(size_t *)count;
}

static void expect_one_visit_each(void)
{
    size_t visits = 0;
    nw_table_visit(&table, mark_visited, &visits);
    for (item_t *item = items; item < items + ITEMS; item++) {
        visits -= item->arrival != 0;
        item->was_visited = false;
    }
    REQUIRE(visits == 0);
}

/* How many values each field takes, and how far apart they are. */
static const struct {
    int values;
    unsigned shift;
} spreads[] = {{1, 0}, {3, 0}, {8, 0}, {1000, 0}, {8, 12}, {8, 20}, {8, 28}};

/* Wildcards and the tags of collectives are negative. */
static int32_t random_field(unsigned *seed, int spread)
{
    return (int32_t)((uint32_t)(rand_r(seed) % spreads[spread].values) << spreads[spread].shift) -
           1;
}

static nw_envelope_t random_key(unsigned *seed, int spread)
{
    nw_envelope_t key;
    key.source = random_field(seed, spread);
    key.tag = random_field(seed, spread);
    key.context = (uint32_t)random_field(seed, spread);
    return key;
}

START_TEST(each_key_is_a_queue_through_growth_and_removal_from_anywhere)
{
    unsigned seed = (unsigned)_i + 1;
    nw_table_init(&table);
    for (int step = 0; step < STEPS; step++) {
        item_t *item = &items[rand_r(&seed) % ITEMS];
        const nw_envelope_t key = item->arrival ? item->key : random_key(&seed, _i);
        if (!item->arrival)
            append(item, key);
        else
            take_out(rand_r(&seed) % 2 == 0 ? item : expect_oldest(key));
        expect_oldest(key);
        if (step % 100 == 0)
            expect_one_visit_each();
    }
    ck_assert((table.buckets != table.first_buckets) == (spreads[_i].values >= 8));
    for (item_t *item = items; item < items + ITEMS; item++)
        while (item->arrival)
            take_out(expect_oldest(item->key));
    expect_one_visit_each();
    ck_assert_uint_eq(table.keys, 0);
    nw_table_destroy(&table);
}
END_TEST

static size_t chain_length(nw_envelope_t key)
{
    size_t length = 0;
    for (const nw_table_entry_t *entry = *nw_table_bucket(&table, key); entry;
         entry = entry->next_key)
        length++;
    return length;
}

static const nw_envelope_t strides[] = {
    {0, 0, 0}, {1, 0, 0}, {0, 1, 0}, {0, 0, 1}, {1, 1, 0}, {0, -1, 0}, {0, 1000, 0}, {0, 1024, 0},
};

START_TEST(keys_that_programs_count_through_leave_short_chains)
{
    const nw_envelope_t stride = strides[_i];
    nw_table_init(&table);
    for (int32_t i = 0; i < ITEMS; i++)
        append(&items[i],
               (nw_envelope_t){i * stride.source, i * stride.tag, (uint32_t)i * stride.context});
    size_t steps = 0;
    for (size_t i = 0; i < ITEMS; i++)
        steps += chain_length(items[i].key);
    ck_assert_uint_le(steps, (size_t)4 * ITEMS);
    nw_table_destroy(&table);
}
END_TEST

Suite *make_suite(void)
{
    TCase *tests = tcase_create("table");
    tcase_add_loop_test(tests, each_key_is_a_queue_through_growth_and_removal_from_anywhere, 0,
                        NW_COUNT_OF(spreads));
    tcase_add_loop_test(tests, keys_that_programs_count_through_leave_short_chains, 0,
                        NW_COUNT_OF(strides));
    Suite *suite = suite_create("table");
    suite_add_tcase(suite, tests);
    return suite;
}
