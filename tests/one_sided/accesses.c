/* What puts, gets and updates do to memory. */
#include "tests/one_sided/exposed.h"

#include <fenv.h>
#include <signal.h>
#include <sys/mman.h>

static void move_one_size(const exposed_t *e, size_t size)
{
    const size_t offset = e->size - 1 - size;
    char *data = new_pattern(size, seed_of(me, size));
    memset(e->own, BLANK, e->size);
    OK(nw_win_fence(e->win, false));
    OK(nw_put(e->win, e->next, e->starts[e->next] + offset, data, size));
    memset(data, BLANK, size);
    OK(nw_win_fence(e->win, false));
    CHECK(has_pattern((char *)e->own + offset, size, seed_of(e->previous, size)));
    CHECK(is_blank(e->own, offset) && is_blank((char *)e->own + offset + size, 1));
    OK(nw_get(e->win, e->next, e->starts[e->next] + offset, data, size));
    OK(nw_win_fence(e->win, true));
    CHECK(has_pattern(data, size, seed_of(me, size)));
    free(data);
}

static void move_every_size(const exposed_t *e)
{
    static const size_t sizes[] = {0, 1, 2, 3, 4, 8, 9, 40, 8159, 8160, 8192, LARGE};
    for (size_t i = 0; i < NW_COUNT_OF(sizes); i++)
        move_one_size(e, sizes[i]);
    move_one_size(e, e->size - 1);
}

TEST_CASE(puts_and_gets_of_every_size, EVERYONE)
{
    with_each_kind(scaled(3 << 20, 300000), move_every_size);
}

TEST_CASE(a_window_of_one_rank, ALONE)
{
    with_each_kind(LARGE + 1, move_every_size);
}

/* Long enough for each way of copying to get its trial. */
static void move_like_sizes(const exposed_t *e)
{
    for (size_t turn = 0; turn < 24; turn++)
        move_one_size(e, e->size - 1 - 13 * turn);
}

TEST_CASE(repeated_puts_and_gets_hold_whichever_copy_is_tried, PAIRS)
{
    with_each_kind(24000, move_like_sizes);
}

TEST_CASE(puts_and_gets_larger_than_the_cache, PAIRS)
{
    exposed_t e = expose(NW_WIN_ALLOCATED, scaled(40 << 20, 300000));
    move_one_size(&e, e.size - 1 - 13);
    withdraw(&e);
}

static void move_word_by_word(const exposed_t *e)
{
    const size_t count = e->size / sizeof(int64_t);
    int64_t *fetched = new_blank(e->size);
    OK(nw_win_fence(e->win, false));
    for (size_t i = 0; i < count; i++)
        OK(nw_put(e->win, e->next, e->starts[e->next] + 8 * i, &(int64_t){i + me}, 8));
    OK(nw_win_fence(e->win, false));
    for (size_t i = 0; i < count; i++)
        OK(nw_get(e->win, e->next, e->starts[e->next] + 8 * i, &fetched[i], 8));
    OK(nw_win_fence(e->win, true));
    for (size_t i = 0; i < count; i++)
        CHECK_EQ(fetched[i], i + me);
    free(fetched);
}

TEST_CASE(many_accesses_in_one_epoch, EVERYONE)
{
    with_each_kind(8 * scaled(30000, 100), move_word_by_word);
}

/* Of 0 to 6 words with gaps between them, and one that no offer could hold. Returns their words. */
static size_t make_ranges(const exposed_t *e, nw_win_range_t *ranges, size_t count)
{
    size_t words = 0;
    for (size_t i = 0; i < count; i++) {
        const size_t length = i == count / 2 ? 1100 : i % 7;
        ranges[i] = (nw_win_range_t){e->starts[e->next] + 8 * (words + i), 8 * length};
        words += length;
    }
    return words;
}

static void access_ranges(const exposed_t *e)
{
    nw_win_range_t ranges[1500];
    const size_t count = NW_COUNT_OF(ranges);
    const size_t words = make_ranges(e, ranges, count);
    int64_t *data = new_blank(8 * words);
    int64_t *earlier = new_blank(8 * words);
    int64_t *latest = new_blank(8 * words);
    for (size_t i = 0; i < words; i++)
        data[i] = (int64_t)i + 1;
    OK(nw_win_fence(e->win, false));
    OK(nw_put_ranges(e->win, e->next, ranges, count, data));
    OK(nw_win_fence(e->win, false));
    OK(nw_accumulate_ranges(e->win, e->next, ranges, count, data, earlier, NW_INT64, NW_SUM));
    OK(nw_win_fence(e->win, false));
    OK(nw_get_ranges(e->win, e->next, ranges, count, latest));
    OK(nw_win_fence(e->win, true));
    const int64_t *own = e->own;
    for (size_t i = 0, word = 0; i < count; i++) {
        for (const size_t end = word + ranges[i].size / 8; word < end; word++)
            CHECK(earlier[word] == data[word] && latest[word] == 2 * data[word] &&
                  *own++ == latest[word]);
        CHECK_EQ(*own++, 0);
    }
    free(data);
    free(earlier);
    free(latest);
}

TEST_CASE(lists_of_ranges_leave_their_gaps_alone, EVERYONE)
{
    with_each_kind(8 * 7200, access_ranges);
}

static void add_to_odd_ranges(const exposed_t *e)
{
    const size_t start = e->starts[e->next];
    const int32_t operand[] = {1, 20, 300};
    const nw_win_range_t twice[] = {{start, 8}, {start + 4, 4}};
    const nw_win_range_t split[] = {{start, 4}, {start + 4, 2}};
    const nw_win_range_t outside[] = {{start, 0}, {start + e->size, 4}};
    OK(nw_win_lock(e->win, e->next, NW_LOCK_SHARED));
    OK(nw_accumulate_ranges(e->win, e->next, twice, 2, operand, NULL, NW_INT32, NW_SUM));
    FAILS(nw_accumulate_ranges(e->win, e->next, split, 2, operand, NULL, NW_INT32, NW_SUM),
          NW_ERR_ARGUMENT, "splits");
    FAILS(nw_put_ranges(e->win, e->next, NULL, 2, operand), NW_ERR_ARGUMENT, "NULL");
    const nw_result_t result = nw_put_ranges(e->win, e->next, outside, 2, operand);
    CHECK_EQ(result == NW_OK ? nw_win_flush(e->win, e->next) : result, NW_ERR_RANGE);
    OK(nw_win_unlock(e->win, e->next));
    OK(nw_barrier(comm));
    CHECK(memcmp(e->own, (int32_t[]){1, 320}, 8) == 0);
}

TEST_CASE(ranges_may_overlap_but_not_stray, EVERYONE)
{
    with_each_kind(8, add_to_odd_ranges);
}

static void apply_each_operation(const exposed_t *e)
{
    static const struct {
        nw_op_t op;
        int16_t operand;
        int16_t outcome;
    } steps[] = {
        {NW_REPLACE, 6, 6},     {NW_SUM, -9, -3},       {NW_PRODUCT, -4, 12},
        {NW_NO_OP, 1, 12},      {NW_MIN, 10, 10},       {NW_MAX, 14, 14},
        {NW_BITWISE_AND, 7, 6}, {NW_BITWISE_OR, 9, 15}, {NW_BITWISE_XOR, 5, 10},
        {NW_LOGICAL_AND, 3, 1}, {NW_LOGICAL_XOR, 8, 0}, {NW_LOGICAL_OR, 2, 1},
        {NW_NO_OP, 0, 1},
    };
    int16_t earlier[NW_COUNT_OF(steps)];
    OK(nw_win_lock(e->win, e->next, NW_LOCK_SHARED));
    for (size_t i = 0; i < NW_COUNT_OF(steps); i++)
        OK(nw_fetch_and_op(e->win, e->next, e->starts[e->next] + 1, &steps[i].operand, &earlier[i],
                           NW_INT16, steps[i].op));
    OK(nw_win_unlock(e->win, e->next));
    for (size_t i = 0; i < NW_COUNT_OF(steps); i++)
        CHECK_EQ(earlier[i], i == 0 ? 0 : steps[i - 1].outcome);
}

TEST_CASE(updates_take_effect_in_order, EVERYONE)
{
    with_each_kind(4, apply_each_operation);
}

static void sum_long_arrays(const exposed_t *e)
{
    const size_t count = e->size / sizeof(double);
    double *operand = new_blank(e->size);
    double *sums = new_blank(e->size);
    for (size_t i = 0; i < count; i++)
        operand[i] = (double)i;
    OK(nw_win_fence(e->win, false));
    for (int round = 0; round < 5; round++)
        OK(nw_accumulate(e->win, 0, e->starts[0], operand, NULL, count, NW_DOUBLE, NW_SUM));
    OK(nw_win_fence(e->win, false));
    OK(nw_accumulate(e->win, 0, e->starts[0], NULL, sums, count, NW_DOUBLE, NW_NO_OP));
    OK(nw_win_fence(e->win, true));
    for (size_t i = 0; i < count; i++)
        CHECK(sums[i] == 5.0 * e->ranks * (double)i);
    free(operand);
    free(sums);
}

TEST_CASE(long_updates_lose_nothing, EVERYONE)
{
    with_each_kind(8 * scaled(50001, 5001), sum_long_arrays);
}

/* Enough epochs for offers to get their trial. Each rank adds to the next in its own turn. */
static void sum_in_many_epochs(const exposed_t *e)
{
    const size_t count = e->size / sizeof(int32_t) - 1;
    int32_t *operand = new_blank(e->size);
    int32_t *earlier = new_blank(e->size);
    for (size_t i = 0; i < count; i++)
        operand[i] = (int32_t)i;
    for (int round = 0; round < 60 * e->ranks; round++) {
        const int sums = round / e->ranks;
        OK(nw_win_fence(e->win, false));
        if (round % e->ranks != me)
            continue;
        OK(nw_accumulate(e->win, e->next, e->starts[e->next] + sizeof(int32_t), operand,
                         sums % 2 ? earlier : NULL, count, NW_INT32, NW_SUM));
        OK(nw_win_flush(e->win, e->next));
        for (size_t i = 0; sums % 2 && i < count; i++)
            CHECK_EQ(earlier[i], sums * i);
    }
    OK(nw_win_fence(e->win, true));
    for (size_t i = 0; i <= count; i++)
        CHECK_EQ(((int32_t *)e->own)[i], i > 0 ? 60 * (i - 1) : 0);
    free(operand);
    free(earlier);
}

TEST_CASE(repeated_long_updates_hold_whoever_makes_them, PAIRS)
{
    with_each_kind(70000, sum_in_many_epochs);
}

/* Only a sum that is rounded upward changes a 1. The origin rounds so, and then the target. */
TEST_CASE(sums_on_mapped_memory_round_as_their_origin_says, PAIRS)
{
    enum {
        COUNT = 8000,
        ROUNDS = 100
    };
    double *tiny = new_blank(COUNT * sizeof(double));
    for (size_t i = 0; i < COUNT; i++)
        tiny[i] = 0x1p-70;
    for (int upward = 0; upward < 2; upward++) {
        exposed_t e = expose(NW_WIN_ALLOCATED, COUNT * sizeof(double));
        double *const own = e.own;
        for (size_t i = 0; i < COUNT; i++)
            own[i] = 1;
        fesetround(me == upward ? FE_UPWARD : FE_TONEAREST);
        for (int round = 0; round < ROUNDS; round++) {
            OK(nw_win_fence(e.win, false));
            if (me == 0)
                OK(nw_accumulate(e.win, 1, 0, tiny, NULL, COUNT, NW_DOUBLE, NW_SUM));
        }
        void *mapped = NULL;
        OK(nw_win_reach(e.win, 0, 0, 1, &mapped));
        OK(nw_win_fence(e.win, true));
        fesetround(FE_TONEAREST);
        for (size_t i = 0; me == 1 && mapped && i < COUNT; i++)
            CHECK(own[i] == 1 + (upward == 0 ? ROUNDS * 0x1p-52 : 0));
        withdraw(&e);
    }
    free(tiny);
}

static void use_the_custom_function(const exposed_t *e)
{
    uint8_t *operand = new_pattern(e->size, 1);
    uint8_t *earlier = new_blank(e->size);
    const size_t start = e->starts[e->next];
    OK(nw_win_fence(e->win, false));
    OK(nw_accumulate_custom(e->win, e->next, start, operand, NULL, e->size / 3, 3, 7));
    OK(nw_accumulate_custom(e->win, e->next, start, operand, earlier, e->size / 3, 3, 2));
    OK(nw_win_fence(e->win, true));
    CHECK(has_pattern(earlier, e->size, 1));
    for (size_t i = 0; i < e->size; i++)
        CHECK_EQ(((uint8_t *)e->own)[i], (uint8_t)(3 * operand[i]));
    free(operand);
    free(earlier);
}

TEST_CASE(custom_updates, EVERYONE)
{
    with_each_kind(3 * 12000, use_the_custom_function);
}

static void increment_by_swapping(const exposed_t *e, size_t offset)
{
    for (int64_t seen = 0, expected = -1; seen != expected;) {
        expected = seen;
        OK(nw_compare_and_swap(e->win, 0, offset, &expected, &(int64_t){expected + 1}, &seen, 8));
        OK(nw_win_flush_local(e->win, 0));
    }
}

/* The owner goes on until the others are done, so that its own updates meet theirs. */
static void contend(const exposed_t *e)
{
    const int64_t rounds = (int64_t)scaled(600, 10);
    int64_t own[] = {0, 0}; /* additions, and the sum of what they fetched */
    OK(nw_win_lock_all(e->win, NW_LOCK_SHARED));
    for (; own[0] < rounds || (me == 0 && add_to_word(e, 0, 2, 0) < e->ranks - 1); own[0]++) {
        own[1] += add_to_word(e, 0, 0, 1);
        if (own[0] < rounds)
            increment_by_swapping(e, e->starts[0] + 8);
    }
    add_to_word(e, 0, 2, 1);
    OK(nw_allreduce(comm, own, own, 2, NW_INT64, NW_SUM));
    CHECK_EQ(read_word(e, 0, 0), own[0]);
    CHECK_EQ(own[1], own[0] * (own[0] - 1) / 2);
    CHECK_EQ(read_word(e, 0, 1), rounds * e->ranks);
    OK(nw_win_unlock_all(e->win));
}

TEST_CASE(contended_words_stay_atomic, EVERYONE)
{
    with_each_kind(24, contend);
}

/* Both halves count the same updates, whichever width those have. */
typedef union halves {
    uint32_t half[2];
    int64_t whole;
} halves_t;

enum {
    RACED_WORDS = 512,
    /* Enough in a row to bring back the CPU's atomics after any other update. */
    WORD_BURST = 400,
};

static const halves_t ones[RACED_WORDS] = {{{1, 1}}};

static void add_by_words(const exposed_t *e)
{
    for (int i = 0; i < WORD_BURST / 4; i++) {
        OK(nw_accumulate(e->win, 0, e->starts[0], ones, NULL, 1, NW_INT64, NW_SUM));
        OK(nw_accumulate(e->win, 0, e->starts[0], ones, NULL, 2, NW_UINT32, NW_SUM));
        OK(nw_accumulate(e->win, 0, e->starts[0], ones, NULL, 1, NW_UINT32, NW_SUM));
        OK(nw_accumulate(e->win, 0, e->starts[0] + 4, ones, NULL, 1, NW_UINT32, NW_SUM));
    }
}

/* Two of these add. The others write back what they read, and so would undo an update. */
static void add_by_plain_stores(const exposed_t *e, size_t round)
{
    static const char zeros[sizeof ones];
    const size_t start = e->starts[0];
    if (round % 3 == 0)
        OK(nw_accumulate_custom(e->win, 0, start, zeros, NULL, RACED_WORDS, 8, 1));
    if (round % 3 == 1)
        OK(nw_accumulate(e->win, 0, start + 2, zeros, NULL, 1, NW_INT32, NW_SUM));
    OK(nw_accumulate(e->win, 0, start, ones, NULL, RACED_WORDS, NW_INT64, NW_SUM));
    OK(nw_accumulate(e->win, 0, start, ones, NULL, 3, NW_UINT32, NW_SUM));
    OK(nw_win_flush(e->win, 0));
}

static void race_on_one_word(const exposed_t *e)
{
    const size_t rounds = scaled(nw_win_base(e->win, 0) ? 3000 : 30, 3);
    uint32_t added = 0;
    OK(nw_win_lock_all(e->win, NW_LOCK_SHARED));
    for (size_t round = 0;
         me == 0 ? add_to_word(e, 0, RACED_WORDS, 0) < e->ranks - 1 : round < rounds; round++) {
        add_by_words(e);
        added += WORD_BURST / 4 * 3;
        if (me == 0)
            continue;
        add_by_plain_stores(e, round);
        added += 2;
    }
    add_to_word(e, 0, RACED_WORDS, 1);
    OK(nw_allreduce(comm, &added, &added, 1, NW_UINT32, NW_SUM));
    const halves_t total = {.whole = read_word(e, 0, 0)};
    CHECK_EQ(total.half[0], added);
    CHECK_EQ(total.half[1], added);
    OK(nw_win_unlock_all(e->win));
}

TEST_CASE(updates_of_every_width_and_path_race_on_one_word, EVERYONE)
{
    with_each_kind(sizeof ones + 8, race_on_one_word);
}

/* Each width of word has its own instructions, and its neighbours must be left alone. */
static void update_aligned_words(const exposed_t *e)
{
    const size_t start = e->starts[e->next];
    int32_t earlier[5];
    double sum = 0;
    OK(nw_win_fence(e->win, false));
    OK(nw_fetch_and_op(e->win, e->next, start, &(int32_t){-6}, &earlier[0], NW_INT32, NW_REPLACE));
    OK(nw_fetch_and_op(e->win, e->next, start, &(int32_t){9}, &earlier[1], NW_INT32, NW_SUM));
    OK(nw_fetch_and_op(e->win, e->next, start, &(int32_t){-2}, &earlier[2], NW_INT32, NW_MIN));
    OK(nw_compare_and_swap(e->win, e->next, start, &(int32_t){-2}, &(int32_t){7}, &earlier[3], 4));
    OK(nw_compare_and_swap(e->win, e->next, start, &(int32_t){-2}, &(int32_t){8}, &earlier[4], 4));
    for (int i = 0; i < 3; i++)
        OK(nw_fetch_and_op(e->win, e->next, start + 8, &(double){0.75}, &sum, NW_DOUBLE, NW_SUM));
    OK(nw_win_fence(e->win, true));
    CHECK(memcmp(earlier, (int32_t[]){0, -6, 3, -2, 7}, sizeof earlier) == 0 && sum == 1.5);
    CHECK(memcmp(e->own, (int32_t[]){7, 0}, 8) == 0 && ((double *)e->own)[1] == 2.25);
}

TEST_CASE(aligned_words_take_each_kind_of_update, EVERYONE)
{
    with_each_kind(16, update_aligned_words);
}

static const exposed_t *threads_window;

static void add_everywhere(int thread)
{
    const exposed_t *e = threads_window;
    for (size_t round = 0; round < scaled(100, 5); round++) {
        add_to_word(e, (int)(round % (size_t)e->ranks), 0, 1);
        write_word(e, e->next, 1 + (size_t)thread, (int64_t)round);
        CHECK_EQ(read_word(e, e->next, 1 + (size_t)thread), round);
    }
}

static void share_among_threads(const exposed_t *e)
{
    threads_window = e;
    OK(nw_win_fence(e->win, false));
    run_threads(3, add_everywhere);
    OK(nw_win_fence(e->win, true));
    int64_t total = 0;
    OK(nw_allreduce(comm, e->own, &total, 1, NW_INT64, NW_SUM));
    CHECK_EQ(total, 3 * scaled(100, 5) * e->ranks);
}

TEST_CASE(threads_access_at_once, EVERYONE)
{
    with_each_kind(32, share_among_threads);
}

static void count_call(void *calls, const nw_status_t *status)
{
    CHECK_EQ(status->result, NW_OK);
    ++*(int *)calls;
}

static bool is_counted(void *calls)
{
    return *(int *)calls > 0;
}

static void get_and_be_notified(const exposed_t *e)
{
    char *data = new_blank(e->size);
    int calls = 0;
    fill_pattern(e->own, e->size, (uint64_t)me);
    OK(nw_win_fence(e->win, false));
    OK(nw_get(e->win, e->next, e->starts[e->next], data, e->size));
    OK(nw_win_notify(e->win, e->next, count_call, &calls));
    nw_wait_until(is_counted, &calls);
    CHECK(has_pattern(data, e->size, (uint64_t)e->next));
    OK(nw_win_fence(e->win, true));
    CHECK_EQ(calls, 1);
    free(data);
}

TEST_CASE(a_notification_follows_the_results, EVERYONE)
{
    with_each_kind(LARGE, get_and_be_notified);
}

static void fail_to_swap(const exposed_t *e)
{
    int64_t earlier = 0;
    *(int64_t *)e->own = 3;
    OK(nw_win_fence(e->win, false));
    OK(nw_compare_and_swap(e->win, peer, e->starts[peer], &(int64_t){4}, &(int64_t){5}, &earlier,
                           sizeof earlier));
    OK(nw_win_fence(e->win, true));
    CHECK(earlier == 3 && *(int64_t *)e->own == 3);
}

TEST_CASE(a_failed_comparison_stores_nothing, PAIRS)
{
    with_each_kind(8, fail_to_swap);
}

/* A lock word, and a page for what a compare-and-swap fetches from it. */
static volatile int16_t *lock_word;
static int16_t *fetched_word;

/* It stores as a put into mapped memory does. */
static void release_lock_word(int signal)
{
    (void)signal;
    *lock_word = 0;
    mprotect(fetched_word, sizeof *fetched_word, PROT_READ | PROT_WRITE);
}

/* The fetched value's page is read-only, so its store faults, and the put lands just then. The word
 * is too short for the CPU's own compare-and-swap. */
TEST_CASE(a_swap_compares_what_it_has_fetched, ALONE)
{
    exposed_t e = expose(NW_WIN_ALLOCATED, sizeof *lock_word);
    lock_word = e.own;
    *lock_word = 1;
    fetched_word = mmap(NULL, sizeof *fetched_word, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(fetched_word != MAP_FAILED);
    struct sigaction action = {.sa_handler = release_lock_word, .sa_flags = SA_RESETHAND};
    struct sigaction usual;
    CHECK_EQ(sigaction(SIGSEGV, &action, &usual), 0);
    OK(nw_win_fence(e.win, false));
    OK(nw_compare_and_swap(e.win, 0, 0, &(int16_t){0}, &(int16_t){2}, fetched_word,
                           sizeof *fetched_word));
    OK(nw_win_fence(e.win, true));
    CHECK_EQ(sigaction(SIGSEGV, &usual, NULL), 0);
    CHECK_EQ(*fetched_word, 1);
    CHECK_EQ(*lock_word, 0);
    munmap(fetched_word, sizeof *fetched_word);
    withdraw(&e);
}

/* The word is all zeros or all ones, until the next one is set. */
__attribute__((no_sanitize("thread"))) static void watch_for_tears(const volatile int64_t *words)
{
    while (words[1] == 0) {
        const int64_t word = words[0];
        CHECK(word == 0 || word == -1);
    }
}

TEST_CASE(bitwise_updates_store_whole_words, PAIRS)
{
    static const nw_op_t ops[] = {NW_BITWISE_OR, NW_BITWISE_XOR, NW_BITWISE_XOR, NW_BITWISE_AND};
    exposed_t e = expose(NW_WIN_ALLOCATED, 16);
    OK(nw_win_fence(e.win, false));
    if (me == 0) {
        watch_for_tears(e.own);
    } else {
        for (size_t i = 0; i < (nw_win_base(e.win, 0) ? scaled(1000000, 100) : 100); i++)
            OK(nw_accumulate(e.win, 0, 0, &(int64_t){i % 4 == 3 ? 0 : -1}, NULL, 1, NW_INT64,
                             ops[i % 4]));
        write_word(&e, 0, 1, 1);
    }
    withdraw(&e);
}
