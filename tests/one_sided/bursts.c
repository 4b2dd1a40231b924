/* Without NW_RULE_INDEPENDENCE, accesses of every shape mix commands with offers and system calls.
 * Each rank keeps a model of the next one's words. */
#include "tests/one_sided/exposed.h"

#include <unistd.h>

enum {
    WORDS = 1 << 14,
    WORD = sizeof(uint32_t),
    MOST_RANGES = 1500,
    ACCESSES = 40,
};

typedef struct list {
    nw_win_range_t ranges[MOST_RANGES];
    size_t count;
    size_t words;
} list_t;

static uint32_t model[WORDS];
static uint32_t fetched[ACCESSES][WORDS];
static uint32_t expected[ACCESSES][WORDS];
static uint64_t seed;

static size_t draw_below(size_t limit)
{
    return random_below(&seed, limit);
}

/* One range of any length, or blocks at a stride of either sign, in which one may be out of step.
 */
static void draw_list(list_t *list, size_t start)
{
    const size_t block = 1 + draw_below(draw_below(4) == 0 ? 4000 : 3);
    const size_t stride = block + draw_below(3);
    const size_t most = nw_min_size(WORDS / stride, draw_below(2) ? MOST_RANGES : 5);
    list->count = draw_below(3) == 0 ? 1 : 1 + draw_below(most);
    list->words = list->count * block;
    const size_t first = draw_below(WORDS - list->count * stride + 1);
    const bool descends = draw_below(2);
    for (size_t i = 0; i < list->count; i++) {
        const size_t index = descends ? list->count - 1 - i : i;
        list->ranges[i] = (nw_win_range_t){start + (first + index * stride) * WORD, block * WORD};
    }
    nw_win_range_t *const odd = &list->ranges[draw_below(list->count)];
    const nw_win_range_t swapped = *odd;
    *odd = list->ranges[0];
    list->ranges[0] = swapped;
}

static void play_on_model(const list_t *list, size_t start, nw_op_t op, const uint32_t *operand,
                          uint32_t *earlier)
{
    for (const nw_win_range_t *range = list->ranges; range < list->ranges + list->count; range++) {
        uint32_t *word = &model[(range->offset - start) / WORD];
        for (size_t left = range->size / WORD; left > 0; left--, word++, operand++) {
            *earlier++ = *word;
            *word = op == NW_SUM ? *word + *operand : op == NW_REPLACE ? *operand : *word;
        }
    }
}

typedef enum mix {
    UPDATES, /* which keep their order */
    ONE_PUT,
    GETS,
    MIXES,
} mix_t;

/* Returns how many words it fetches. */
static size_t issue(const exposed_t *e, mix_t mix, int number)
{
    static list_t list;
    static uint32_t operand[WORDS];
    draw_list(&list, e->starts[e->next]);
    for (size_t i = 0; i < list.words; i++)
        operand[i] = (uint32_t)random_next(&seed);
    const nw_op_t op = mix == UPDATES ? (nw_op_t[]){NW_SUM, NW_REPLACE, NW_NO_OP}[draw_below(3)]
                       : mix == GETS  ? NW_NO_OP
                                      : NW_REPLACE;
    uint32_t *const result =
        op == NW_NO_OP || (mix == UPDATES && draw_below(2)) ? fetched[number] : NULL;
    play_on_model(&list, e->starts[e->next], op, operand, expected[number]);
    if (mix == UPDATES) {
        OK(nw_accumulate_ranges(e->win, e->next, list.ranges, list.count, operand, result,
                                NW_UINT32, op));
    } else if (mix == ONE_PUT) {
        OK(nw_put_ranges(e->win, e->next, list.ranges, list.count, operand));
    } else if (draw_below(2)) {
        OK(nw_get_ranges(e->win, e->next, list.ranges, list.count, result));
    } else {
        OK(nw_get_ranges_now(e->win, e->next, list.ranges, list.count, result));
        CHECK(memcmp(result, expected[number], list.words * WORD) == 0);
    }
    return result ? list.words : 0;
}

static void begin_epoch(const exposed_t *e, size_t kind)
{
    if (kind == 0) {
        OK(nw_win_fence(e->win, false));
    } else if (kind == 1) {
        OK(nw_win_post(e->win, &e->previous, 1));
        OK(nw_win_start(e->win, &e->next, 1));
    } else {
        OK(nw_barrier(comm));
        OK(nw_win_lock(e->win, e->next, NW_LOCK_EXCLUSIVE));
    }
}

static void end_epoch(const exposed_t *e, size_t kind)
{
    if (kind == 0) {
        OK(nw_win_fence(e->win, true));
    } else if (kind == 1) {
        OK(nw_win_complete(e->win));
        OK(nw_win_wait(e->win));
    } else {
        OK(nw_win_unlock(e->win, e->next));
        OK(nw_barrier(comm));
    }
}

/* The sums are taken before any message, which could bring in late commands. */
static void compare_with_model(const exposed_t *e)
{
    uint64_t sums[2] = {0};
    for (size_t i = 0; i < WORDS; i++) {
        sums[0] = 31 * sums[0] + model[i];
        sums[1] = 31 * sums[1] + ((const uint32_t *)e->own)[i];
    }
    uint64_t(*all)[2] = new_zeroed((size_t)e->ranks, sizeof *all);
    OK(nw_allgather(comm, sums, all, sizeof sums));
    CHECK(sums[0] == all[e->next][1]);
    free(all);
}

static void play_epochs(const exposed_t *e)
{
    OK(nw_win_relax(e->win, NW_RULE_INDEPENDENCE));
    memset(model, 0, sizeof model);
    for (size_t round = 0; round < scaled(90, 18); round++) {
        const mix_t mix = (mix_t)(round / 3 % MIXES);
        const int count = mix == ONE_PUT ? 1 : ACCESSES;
        size_t words[ACCESSES];
        note_case("kind %d, round %zu", e->kind, round);
        seed = 1 + round * 1000 + (size_t)me;
        begin_epoch(e, round % 3);
        if (me == 0 && round % 2 == 1)
            usleep(300);
        for (int i = 0; i < count; i++)
            words[i] = issue(e, mix, i);
        end_epoch(e, round % 3);
        for (int i = 0; i < count; i++)
            CHECK(memcmp(fetched[i], expected[i], words[i] * WORD) == 0);
        compare_with_model(e);
    }
}

TEST_CASE(bursts_of_any_shape_keep_their_order, EVERYONE)
{
    with_each_kind(sizeof model, play_epochs);
}
