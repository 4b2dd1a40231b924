/* Counts the steps of Collatz sequences into a histogram on a symmetric heap, with the ranks taking
 * work from a shared counter: nearwire run -n 4 ./histogram */
#include <nearwire/nearwire.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    LAST_NUMBER = 100000,
    BATCH = 1000,
    BINS = 512,
};

/* Every rank has a copy. Rank 0's holds the totals. */
typedef struct shared {
    int64_t next_number;
    int64_t finished_ranks;
    int64_t bins[BINS];
    nw_heap_lock_t lock; /* for the record */
    struct record {
        int64_t number;
        int64_t steps;
    } record;
} shared_t;

static nw_heap_t *heap;
static nw_win_t *win;
static shared_t *own;

static void check(nw_result_t result)
{
    if (result == NW_OK)
        return;
    fprintf(stderr, "histogram: %s\n", nw_last_error());
    exit(EXIT_FAILURE);
}

static int64_t add_at_root(int64_t *word, int64_t amount)
{
    int64_t before = 0;
    check(nw_fetch_and_op(win, 0, nw_heap_offset(heap, word), &amount, &before, NW_INT64, NW_SUM));
    check(nw_win_flush(win, 0));
    return before;
}

static int64_t steps_from(int64_t number)
{
    int64_t steps = 0;
    for (; number != 1; steps++)
        number = number % 2 ? 3 * number + 1 : number / 2;
    return steps;
}

/* Two words change together, which takes the lock. */
static void offer_record(struct record best)
{
    const size_t offset = nw_heap_offset(heap, &own->record);
    struct record record;
    check(nw_heap_lock(heap, &own->lock));
    check(nw_get(win, 0, offset, &record, sizeof record));
    check(nw_win_flush(win, 0));
    if (best.steps > record.steps)
        check(nw_put(win, 0, offset, &best, sizeof best));
    check(nw_heap_unlock(heap, &own->lock));
}

static void work(void)
{
    int64_t bins[BINS] = {0};
    struct record best = {0};
    for (int64_t first; (first = add_at_root(&own->next_number, BATCH)) < LAST_NUMBER;) {
        for (int64_t number = first + 1; number <= first + BATCH; number++) {
            const int64_t steps = steps_from(number);
            bins[steps]++;
            if (steps > best.steps)
                best = (struct record){number, steps};
        }
    }
    check(
        nw_accumulate(win, 0, nw_heap_offset(heap, own->bins), bins, NULL, BINS, NW_INT64, NW_SUM));
    offer_record(best);
    add_at_root(&own->finished_ranks, 1);
}

static void report(void)
{
    check(nw_heap_wait_until(heap, &own->finished_ranks, NW_EQUAL, nw_size(nw_world())));
    int64_t numbers = 0;
    int commonest = 0;
    for (int steps = 0; steps < BINS; steps++) {
        numbers += own->bins[steps];
        if (own->bins[steps] > own->bins[commonest])
            commonest = steps;
    }
    printf("%" PRId64 " numbers: most take %d steps, and %" PRId64 " takes %" PRId64 "\n", numbers,
           commonest, own->record.number, own->record.steps);
}

int main(void)
{
    void *block = NULL;
    check(nw_init());
    check(nw_heap_create(nw_world(), &(nw_heap_options_t){.capacity = 1 << 20}, &heap));
    check(nw_heap_alloc(heap, sizeof *own, &block));
    own = block;
    win = nw_heap_window(heap);

    work();
    if (nw_rank(nw_world()) == 0)
        report();

    check(nw_heap_destroy(heap));
    check(nw_finalize());
    return EXIT_SUCCESS;
}
