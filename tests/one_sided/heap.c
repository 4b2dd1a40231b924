/* The symmetric heap. */
#include "tests/conformance/fixture.h"

enum {
    CAPACITY = 8 << 20
};

typedef struct preparation {
    char *first;
    size_t size;
    bool refuses;
} preparation_t;

static bool is_zero(const char *bytes, size_t size)
{
    return size == 0 || (bytes[0] == 0 && memcmp(bytes, bytes + 1, size - 1) == 0);
}

static bool prepare(void *context, void *start, size_t size)
{
    preparation_t *preparation = context;
    if (!preparation->first)
        preparation->first = start;
    CHECK(start == preparation->first + preparation->size && is_zero(start, size));
    if (!preparation->refuses)
        preparation->size += size;
    return !preparation->refuses;
}

static nw_heap_t *new_heap(preparation_t *preparation)
{
    nw_heap_t *heap = NULL;
    OK(nw_heap_create(
        comm, &(nw_heap_options_t){CAPACITY, preparation ? prepare : NULL, preparation}, &heap));
    return heap;
}

static void *new_block(nw_heap_t *heap, size_t size)
{
    void *block = NULL;
    OK(nw_heap_alloc(heap, size, &block));
    return block;
}

typedef struct block {
    void *start;
    size_t size;
    size_t alignment;
} block_t;

/* Each rank fills its neighbour's copy, which shows that their offsets are equal. */
static void reshape(nw_heap_t *heap, block_t *block, uint64_t seed, uint64_t *random)
{
    const size_t size = random_below(random, 4) ? random_below(random, 70000) : 0;
    const size_t kept = nw_min_size(size, block->size);
    if (block->start) {
        OK(nw_heap_realloc(heap, size, &block->start));
    } else {
        block->alignment = (size_t)1 << random_below(random, 19);
        OK(nw_heap_alloc_aligned(heap, size, block->alignment, &block->start));
    }
    block->size = size;
    CHECK((size == 0) == !block->start && (uintptr_t)block->start % block->alignment == 0);
    if (size == 0)
        return;
    CHECK(has_pattern(block->start, kept, seed) &&
          is_zero((char *)block->start + kept, size - kept));
    OK(nw_heap_barrier(heap));
    void *data = new_pattern(size, seed);
    OK(nw_put(nw_heap_window(heap), peer, nw_heap_offset(heap, block->start), data, size));
    free(data);
}

TEST_CASE(random_blocks_are_symmetric_and_never_overlap, EVERYONE)
{
    block_t blocks[12] = {0};
    preparation_t preparation = {0};
    nw_heap_t *heap = new_heap(&preparation);
    uint64_t random = 1;
    for (size_t step = 0; step < scaled(300, 30); step++) {
        const size_t i = random_below(&random, NW_COUNT_OF(blocks));
        reshape(heap, &blocks[i], i, &random);
        CHECK((uintptr_t)blocks[i].start + blocks[i].size <=
              (uintptr_t)preparation.first + preparation.size);
    }
    OK(nw_heap_barrier(heap));
    for (size_t i = 0; i < NW_COUNT_OF(blocks); i++) {
        const void *theirs = nw_heap_peer(heap, blocks[i].start, peer);
        CHECK(has_pattern(blocks[i].start, blocks[i].size, i));
        CHECK(!theirs || has_pattern(theirs, blocks[i].size, i));
        CHECK(nw_heap_peer(heap, blocks[i].start, me) == blocks[i].start);
        OK(nw_heap_free(heap, blocks[i].start));
    }
    void *all = NULL;
    OK(nw_heap_alloc_aligned(heap, CAPACITY, NW_HEAP_ALIGNMENT_MAX, &all));
    CHECK((uintptr_t)all % NW_HEAP_ALIGNMENT_MAX == 0 && preparation.size == CAPACITY);
    OK(nw_heap_destroy(heap));
}

TEST_CASE(a_heap_fails_alike_on_all_ranks_and_goes_on, PAIRS)
{
    preparation_t preparation = {0};
    nw_heap_t *heap = (void *)&preparation;
    void *other = NULL;
    FAILS(nw_heap_create(comm, &(nw_heap_options_t){.capacity = me << 20}, &heap), NW_ERR_ARGUMENT,
          "0 bytes");
    CHECK(heap == NULL);
    FAILS(nw_heap_create(comm, &(nw_heap_options_t){.capacity = 1 << (20 + me)}, &heap),
          NW_ERR_ARGUMENT, "same");
    heap = new_heap(&preparation);
    void *block = new_block(heap, 100);
    void *const first = block;
    FAILS(nw_heap_alloc(heap, 1 + (size_t)me, &other), NW_ERR_ARGUMENT, "same");
    FAILS(nw_heap_alloc(heap, SIZE_MAX, &other), NW_ERR_NO_MEMORY, "no room");
    FAILS(nw_heap_alloc_aligned(heap, 8, 48, &other), NW_ERR_ARGUMENT, "power of two");
    FAILS(nw_heap_realloc(heap, CAPACITY + 1, &block), NW_ERR_NO_MEMORY, "no room");
    FAILS(nw_heap_free(heap, me ? block : NULL), NW_ERR_ARGUMENT, "same");
    FAILS(nw_heap_free(heap, (char *)block + 8), NW_ERR_ARGUMENT, "not a block");
    FAILS(nw_put(nw_heap_window(heap), peer, CAPACITY / 2, "", 1), NW_ERR_RANGE, "outside");
    FAILS(nw_heap_wait_until(heap, &(int64_t){0}, NW_EQUAL, 0), NW_ERR_ARGUMENT, "heap");
    FAILS(nw_heap_unlock(heap, block), NW_ERR_STATE, "does not hold");

    preparation.refuses = me == 1;
    FAILS(nw_heap_alloc(heap, 1 << 20, &other), NW_ERR_NO_MEMORY, "hook");
    FAILS(nw_heap_realloc(heap, 1 << 20, &block), NW_ERR_NO_MEMORY, "hook");
    preparation.refuses = false;
    CHECK(block == first && new_block(heap, 1 << 20) == (char *)first + 128);
    OK(nw_heap_destroy(heap));
}

TEST_CASE(a_write_ends_a_wait_without_a_flush, PAIRS)
{
    static const struct {
        nw_comparison_t comparison;
        int64_t value;
        int64_t written;
    } waits[] = {
        {NW_EQUAL, 5, 5},           {NW_NOT_EQUAL, 5, 6}, {NW_LESS, 6, -2},
        {NW_LESS_OR_EQUAL, -3, -3}, {NW_GREATER, -3, 9},  {NW_GREATER_OR_EQUAL, 10, 10},
    };
    nw_heap_t *heap = new_heap(NULL);
    nw_win_t *win = nw_heap_window(heap);
    int64_t *word = new_block(heap, sizeof *word);
    const size_t offset = nw_heap_offset(heap, word);
    for (size_t i = 0; i < NW_COUNT_OF(waits); i++) {
        if (is_sender) {
            stay_away();
            OK(i % 2 ? nw_put(win, peer, offset, &waits[i].written, 8)
                     : nw_fetch_and_op(win, peer, offset, &waits[i].written, NULL, NW_INT64,
                                       NW_REPLACE));
        }
        OK(nw_heap_wait_until(heap, word, waits[i].comparison, waits[i].value));
        CHECK_EQ(*word, waits[i].written);
        if (is_receiver)
            OK(nw_put(win, peer, offset, &waits[i].written, 8));
    }
    OK(nw_heap_destroy(heap));
}

TEST_CASE(a_heap_lock_excludes, EVERYONE)
{
    nw_heap_t *heap = new_heap(NULL);
    nw_win_t *win = nw_heap_window(heap);
    int64_t *count = new_block(heap, sizeof *count);
    nw_heap_lock_t *lock = new_block(heap, sizeof *lock);
    const size_t rounds = scaled(300, 10);
    for (size_t round = 0; round < rounds; round++) {
        bool is_taken = false;
        int64_t value = 0;
        if (round % 2)
            OK(nw_heap_try_lock(heap, lock, &is_taken));
        if (!is_taken)
            OK(nw_heap_lock(heap, lock));
        FAILS(nw_heap_lock(heap, lock), NW_ERR_STATE, "already");
        OK(nw_get(win, 0, nw_heap_offset(heap, count), &value, 8));
        OK(nw_win_flush(win, 0));
        OK(nw_put(win, 0, nw_heap_offset(heap, count), &(int64_t){value + 1}, 8));
        OK(nw_heap_unlock(heap, lock));
    }
    OK(nw_heap_barrier(heap));
    CHECK_EQ(*count, me == 0 ? rounds * nw_size(comm) : 0);
    OK(nw_heap_destroy(heap));
}

/* Each rank asks once the one before has a place in the queue, which that rank's predecessor sees.
 * Rank 0 holds the lock until all have, and then asks again. */
TEST_CASE(a_heap_lock_is_granted_in_the_order_of_asking, EVERYONE)
{
    const int ranks = nw_size(comm);
    nw_heap_t *heap = new_heap(NULL);
    nw_win_t *win = nw_heap_window(heap);
    int64_t *turns = new_block(heap, sizeof *turns);
    nw_heap_lock_t *lock = new_block(heap, sizeof *lock);
    if (me == 0)
        OK(nw_heap_lock(heap, lock));
    meet();
    const int watched = me == 0 ? ranks - 2 : me - 2;
    for (int64_t next = 0; watched >= 0 && next == 0;) {
        OK(nw_get(win, watched, nw_heap_offset(heap, &lock->next), &next, 8));
        OK(nw_win_flush(win, watched));
    }
    if (me == 0)
        OK(nw_heap_unlock(heap, lock));
    int64_t turn = 1;
    OK(nw_heap_lock(heap, lock));
    OK(nw_fetch_and_op(win, 0, nw_heap_offset(heap, turns), &turn, &turn, NW_INT64, NW_SUM));
    OK(nw_heap_unlock(heap, lock));
    CHECK_EQ(turn, (me + ranks - 1) % ranks);
    OK(nw_heap_destroy(heap));
}
