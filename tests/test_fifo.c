/* The queues, the doorbell and parking: each race forced step by step, and then under stress. */
#include "base/clock.h"
#include "base/compiler.h"
#include "fifo/doorbell.h"
#include "fifo/mpsc.h"
#include "fifo/parking.h"
#include "fifo/spsc.h"
#include "tests/support/harness.h"

#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    PAGE = 64 << 10, /* the largest of any Linux machine */
    WORDS_IN_ITEM = NW_FIFO_ITEM_SIZE / sizeof(uint32_t),
};

static void *map_shared(size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    REQUIRE(memory != MAP_FAILED);
    return memory;
}

static void *write_item(void *item, uint32_t value)
{
    REQUIRE(item);
    for (uint32_t i = 0; i < WORDS_IN_ITEM; i++)
        ((uint32_t *)item)[i] = value + i;
    return item;
}

static uint32_t read_item(const void *item)
{
    REQUIRE(item && (uintptr_t)item % NW_FIFO_ALIGNMENT == 0);
    const uint32_t *words = item;
    for (uint32_t i = 1; i < WORDS_IN_ITEM; i++)
        REQUIRE(words[i] == words[0] + i);
    return words[0];
}

static void put(nw_spsc_t *ring, uint32_t value)
{
    write_item(nw_spsc_reserve(ring), value);
    nw_spsc_commit(ring);
}

static uint32_t get(nw_spsc_t *ring)
{
    const uint32_t value = read_item(nw_spsc_peek(ring));
    nw_spsc_release(ring);
    return value;
}

static uint32_t take(nw_mpsc_t *queue)
{
    const uint32_t value = read_item(nw_mpsc_peek(queue));
    nw_mpsc_release(queue);
    return value;
}

/* The memory is dirty, as a caller's may be. */
static nw_spsc_t *make_ring(size_t capacity)
{
    nw_spsc_t *ring = memset(map_shared(nw_spsc_size(capacity)), 0xff, nw_spsc_size(capacity));
    REQUIRE_OK(nw_spsc_init(ring, capacity));
    return ring;
}

START_TEST(bad_capacities_and_addresses_are_refused)
{
    char *memory = map_shared(PAGE);
    const size_t bad[] = {0, 3, 96, (size_t)1 << 31, SIZE_MAX};
    for (size_t i = 0; i < NW_COUNT_OF(bad); i++) {
        ck_assert_uint_eq(nw_spsc_size(bad[i]), 0);
        ck_assert_int_eq(nw_spsc_init((void *)memory, bad[i]), NW_ERR_ARGUMENT);
        expect_text(nw_last_error(), "power of two");
    }
    ck_assert_uint_gt(nw_spsc_size((size_t)1 << 30), (size_t)NW_FIFO_ALIGNMENT << 30);
    void *const misplaced[] = {NULL, memory + NW_FIFO_ALIGNMENT / 2};
    for (size_t i = 0; i < NW_COUNT_OF(misplaced); i++) {
        ck_assert_int_eq(nw_spsc_init(misplaced[i], 4), NW_ERR_ARGUMENT);
        ck_assert_int_eq(nw_mpsc_init(misplaced[i]), NW_ERR_ARGUMENT);
        expect_text(nw_last_error(), "aligned to 64");
    }
}
END_TEST

static const uint32_t capacities[] = {1, 2, 4, 256};

START_TEST(a_ring_holds_exactly_its_capacity_wherever_the_counter_wraps)
{
    const uint32_t capacity = capacities[_i];
    for (uint32_t head_start = 0; head_start < 4; head_start++) {
        nw_spsc_t *ring = make_ring(capacity);
        REQUIRE(ring->tail > UINT32_MAX - 2);
        for (uint32_t i = 0; i < head_start; i++) {
            put(ring, i);
            REQUIRE(get(ring) == i);
        }
        for (uint32_t first = 0; first < 3 * capacity; first += capacity) {
            REQUIRE(!nw_spsc_peek(ring));
            for (uint32_t i = 0; i < capacity; i++)
                put(ring, first + i);
            REQUIRE(!nw_spsc_reserve(ring));
            for (uint32_t i = 0; i < capacity; i++)
                REQUIRE(get(ring) == first + i);
        }
        ck_assert_uint_lt(ring->tail, NW_FIRST_COUNT);
    }
}
END_TEST

START_TEST(a_producer_paused_before_its_commit_shows_nothing)
{
    const uint32_t capacity = capacities[_i];
    nw_spsc_t *ring = make_ring(capacity);
    for (uint32_t value = 0; value < 2 * capacity + 3; value++) {
        const void *item = write_item(nw_spsc_reserve(ring), value);
        REQUIRE(!nw_spsc_peek(ring) && nw_spsc_reserve(ring) == item);
        nw_spsc_commit(ring);
        REQUIRE(get(ring) == value);
    }
}
END_TEST

START_TEST(a_consumer_paused_before_its_release_keeps_its_item)
{
    const uint32_t capacity = capacities[_i];
    nw_spsc_t *ring = make_ring(capacity);
    for (uint32_t value = 0; value < capacity; value++)
        put(ring, value);
    for (uint32_t value = 0; value < 2 * capacity + 3; value++) {
        const void *item = nw_spsc_peek(ring);
        REQUIRE(!nw_spsc_reserve(ring) && nw_spsc_peek(ring) == item && read_item(item) == value);
        nw_spsc_release(ring);
        put(ring, capacity + value);
    }
}
END_TEST

/* The queue has a page to itself, with nodes on both sides. */
typedef struct inbox {
    nw_mpsc_node_t below[PAGE / sizeof(nw_mpsc_node_t)];
    nw_mpsc_t queue;
    char rest_of_page[PAGE - sizeof(nw_mpsc_t)];
    nw_mpsc_node_t above[2];
} inbox_t;

static inbox_t *inbox;

static void make_inbox(void)
{
    inbox = memset(map_shared(sizeof *inbox), 0xff, sizeof *inbox);
    REQUIRE(nw_mpsc_size() == sizeof inbox->queue);
    REQUIRE_OK(nw_mpsc_init(&inbox->queue));
}

static void push(nw_mpsc_node_t *node, uint32_t value)
{
    nw_mpsc_push(&inbox->queue, write_item(node, value));
}

START_TEST(nodes_pushed_behind_a_paused_consumer_keep_their_order)
{
    ck_assert_ptr_null(nw_mpsc_peek(&inbox->queue));
    push(&inbox->below[0], 1);
    push(&inbox->above[0], 2);
    push(&inbox->below[1], 3);
    ck_assert_uint_eq(take(&inbox->queue), 1);
    ck_assert_ptr_eq(nw_mpsc_peek(&inbox->queue), &inbox->above[0]);
    push(&inbox->below[0], 4);
    push(&inbox->above[1], 5);
    for (uint32_t value = 2; value <= 5; value++) {
        ck_assert(nw_mpsc_has_taken(&inbox->queue) == (value != 4));
        ck_assert_uint_eq(take(&inbox->queue), value);
    }
    ck_assert_ptr_null(nw_mpsc_peek(&inbox->queue));
}
END_TEST

static void stop_until_continued(int signal_number)
{
    (void)signal_number;
    raise(SIGSTOP);
    mprotect(&inbox->queue, PAGE, PROT_READ | PROT_WRITE);
}

/* Its node is written and linked, and it stops at its first touch of the queue. */
static pid_t stop_a_producer_in_mid_push(nw_mpsc_node_t *node, uint32_t value)
{
    const pid_t producer = fork();
    if (producer == 0) {
        sigaction(SIGSEGV, &(struct sigaction){.sa_handler = stop_until_continued}, NULL);
        REQUIRE(mprotect(&inbox->queue, PAGE, PROT_NONE) == 0);
        push(node, value);
        _exit(0);
    }
    int status = 0;
    REQUIRE(waitpid(producer, &status, WUNTRACED) == producer && WIFSTOPPED(status));
    return producer;
}

START_TEST(a_producer_stopped_or_killed_in_mid_push_holds_up_nobody)
{
    const bool is_killed = _i;
    push(&inbox->below[0], 1);
    const pid_t producer = stop_a_producer_in_mid_push(&inbox->above[0], 4);
    push(&inbox->below[1], 2);
    ck_assert_uint_eq(take(&inbox->queue), 1);
    ck_assert_uint_eq(take(&inbox->queue), 2);
    ck_assert_ptr_null(nw_mpsc_peek(&inbox->queue));
    push(&inbox->below[0], 3);

    int status = 0;
    kill(producer, is_killed ? SIGKILL : SIGCONT);
    ck_assert_int_eq(waitpid(producer, &status, 0), producer);
    ck_assert_int_eq(status, is_killed ? SIGKILL : 0);
    push(&inbox->below[1], is_killed ? 4 : 5);
    for (uint32_t value = 3; value <= (is_killed ? 4 : 5); value++)
        ck_assert_uint_eq(take(&inbox->queue), value);
    ck_assert_ptr_null(nw_mpsc_peek(&inbox->queue));
}
END_TEST

/* Over 4 GiB, of which only the pages that are touched take memory. */
START_TEST(each_side_may_map_a_huge_segment_at_its_own_address)
{
    const size_t size = (size_t)9 << 30;
    const size_t middle = size / 2;
    const int fd = memfd_create("fifo", MFD_CLOEXEC);
    ck_assert_int_eq(ftruncate(fd, (off_t)size), 0);
    char *producer = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    char *consumer = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    ck_assert(producer != MAP_FAILED && consumer != MAP_FAILED);

    ck_assert_int_eq(nw_spsc_init((void *)(producer + PAGE), 2), NW_OK);
    put((void *)(producer + PAGE), 1);
    nw_mpsc_push((void *)(producer + middle), write_item(producer, 2));
    nw_mpsc_push((void *)(producer + middle), write_item(producer + size - NW_FIFO_ALIGNMENT, 3));
    ck_assert_int_eq(munmap(producer, size), 0);
    ck_assert_uint_eq(get((void *)(consumer + PAGE)), 1);
    ck_assert_uint_eq(take((void *)(consumer + middle)), 2);
    ck_assert_uint_eq(take((void *)(consumer + middle)), 3);
}
END_TEST

/* A sleep that missed its ring would last until the test's time limit. */
START_TEST(a_ring_before_the_sleep_is_not_missed_nor_hidden_by_another_sleeper)
{
    nw_doorbell_t bell = {_i == 0 ? 0 : UINT32_MAX - 1};
    const uint32_t first = nw_doorbell_arm(&bell);
    ck_assert_uint_eq(nw_doorbell_arm(&bell), first);
    nw_doorbell_ring(&bell);
    nw_doorbell_sleep(&bell, first, NW_FOREVER);
    ck_assert_uint_ne(nw_doorbell_arm(&bell), first);
    nw_doorbell_sleep(&bell, first, NW_FOREVER);
}
END_TEST

START_TEST(a_bell_that_nobody_armed_is_only_read)
{
    nw_doorbell_t *bell = map_shared(PAGE);
    ck_assert_int_eq(mprotect(bell, PAGE, PROT_READ), 0);
    nw_doorbell_ring(bell);
}
END_TEST

START_TEST(the_consumer_is_told_only_if_it_finished_parking_first)
{
    nw_parking_t parking = {0};
    ck_assert(nw_parking_is_parked(&parking) && nw_parking_resume(&parking));
    ck_assert(!nw_parking_resume(&parking));

    ck_assert(nw_parking_begin(&parking));
    ck_assert(!nw_parking_is_parked(&parking) && !nw_parking_resume(&parking));
    ck_assert(!nw_parking_finish(&parking) && !nw_parking_is_parked(&parking));

    ck_assert(nw_parking_begin(&parking));
    nw_parking_cancel(&parking);
    ck_assert(!nw_parking_is_parked(&parking) && !nw_parking_resume(&parking));

    ck_assert(nw_parking_begin(&parking));
    ck_assert(nw_parking_finish(&parking) && nw_parking_is_parked(&parking));
    ck_assert(nw_parking_resume(&parking) && !nw_parking_resume(&parking));

    nw_parking_drop_fences(&parking);
    ck_assert(!nw_parking_begin(&parking) && nw_parking_ask_for_fences(&parking));
    ck_assert(!nw_parking_ask_for_fences(&parking) && nw_parking_begin(&parking));
    nw_parking_drop_fences(&parking);
    ck_assert(!nw_parking_is_unfenced(&parking));
}
END_TEST

/* Under stress, producers push numbered nodes to one queue, and the consumer hands each number back
 * through the producer's own ring, which frees the node. Both sleep when they find nothing. */
enum {
    PRODUCERS = 3,
    MOST_NODES = 64,
    POLLS_BEFORE_SLEEP = 100,
};

typedef struct producer {
    nw_mpsc_node_t nodes[MOST_NODES];
    nw_spsc_t *returns;
    nw_doorbell_t bell;
    struct stress *stress;
} producer_t;

typedef struct stress {
    nw_mpsc_t queue;
    nw_doorbell_t bell;
    uint32_t nodes_each; /* a power of two */
    uint32_t capacity;
    uint32_t items_each;
    producer_t producers[PRODUCERS];
} stress_t;

#define AWAIT(bell, condition)                             \
    for (int polls = 0; !(condition); polls++) {           \
        if (polls < POLLS_BEFORE_SLEEP)                    \
            continue;                                      \
        const uint32_t ticket = nw_doorbell_arm(bell);     \
        if (!(condition))                                  \
            nw_doorbell_sleep((bell), ticket, NW_FOREVER); \
    }

static void *produce(void *context)
{
    producer_t *self = context;
    stress_t *stress = self->stress;
    for (uint32_t next = 0; next < stress->items_each + stress->nodes_each; next++) {
        if (next >= stress->nodes_each) {
            AWAIT(&self->bell, nw_spsc_peek(self->returns))
            REQUIRE(get(self->returns) == next - stress->nodes_each);
        }
        nw_mpsc_node_t *node = &self->nodes[next & (stress->nodes_each - 1)];
        if (next < stress->items_each)
            nw_mpsc_push(&stress->queue, write_item(node, next));
        nw_doorbell_ring(&stress->bell);
    }
    return NULL;
}

static void consume(stress_t *stress)
{
    uint32_t expected[PRODUCERS] = {0};
    for (uint32_t left = PRODUCERS * stress->items_each; left > 0; left--) {
        AWAIT(&stress->bell, nw_mpsc_peek(&stress->queue))
        const char *node = nw_mpsc_peek(&stress->queue);
        const size_t index = (size_t)(node - (char *)stress->producers) / sizeof(producer_t);
        REQUIRE(index < PRODUCERS && take(&stress->queue) == expected[index]);
        producer_t *producer = &stress->producers[index];
        AWAIT(&stress->bell, nw_spsc_reserve(producer->returns))
        put(producer->returns, expected[index]++);
        nw_doorbell_ring(&producer->bell);
    }
    ck_assert_ptr_null(nw_mpsc_peek(&stress->queue));
}

static const stress_t loads[] = {
    {.nodes_each = 1, .capacity = 1, .items_each = 10000},
    {.nodes_each = 8, .capacity = 1, .items_each = 10000},
    {.nodes_each = MOST_NODES, .capacity = 16, .items_each = 100000},
};

static stress_t *make_stress(const stress_t *load)
{
    stress_t *stress = memcpy(map_shared(sizeof *stress), load, sizeof *stress);
    for (size_t i = 0; i < PRODUCERS; i++) {
        stress->producers[i].returns = make_ring(stress->capacity);
        stress->producers[i].stress = stress;
    }
    return stress;
}

START_TEST(threads_lose_no_item_and_no_wake_up)
{
    stress_t *stress = make_stress(&loads[_i]);
    pthread_t threads[PRODUCERS];
    for (size_t i = 0; i < PRODUCERS; i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, produce, &stress->producers[i]), 0);
    consume(stress);
    for (size_t i = 0; i < PRODUCERS; i++)
        ck_assert_int_eq(pthread_join(threads[i], NULL), 0);
}
END_TEST

START_TEST(processes_lose_no_item_and_no_wake_up)
{
    stress_t *stress = make_stress(&loads[_i]);
    for (size_t i = 0; i < PRODUCERS; i++) {
        if (fork() == 0) {
            produce(&stress->producers[i]);
            _exit(0);
        }
    }
    consume(stress);
    for (int i = 0, status = 0; i < PRODUCERS; i++)
        ck_assert(wait(&status) > 0 && status == 0);
}
END_TEST

Suite *make_suite(void)
{
    const int every = NW_COUNT_OF(capacities);
    TCase *steps = tcase_create("steps");
    tcase_add_checked_fixture(steps, make_inbox, NULL);
    tcase_add_test(steps, bad_capacities_and_addresses_are_refused);
    tcase_add_loop_test(steps, a_ring_holds_exactly_its_capacity_wherever_the_counter_wraps, 0,
                        every);
    tcase_add_loop_test(steps, a_producer_paused_before_its_commit_shows_nothing, 0, every);
    tcase_add_loop_test(steps, a_consumer_paused_before_its_release_keeps_its_item, 0, every);
    tcase_add_test(steps, nodes_pushed_behind_a_paused_consumer_keep_their_order);
    tcase_add_loop_test(steps, a_producer_stopped_or_killed_in_mid_push_holds_up_nobody, 0, 2);
    tcase_add_test(steps, each_side_may_map_a_huge_segment_at_its_own_address);
    tcase_add_loop_test(steps, a_ring_before_the_sleep_is_not_missed_nor_hidden_by_another_sleeper,
                        0, 2);
    tcase_add_test(steps, a_bell_that_nobody_armed_is_only_read);
    tcase_add_test(steps, the_consumer_is_told_only_if_it_finished_parking_first);

    TCase *threads = tcase_create("threads");
    tcase_add_loop_test(threads, threads_lose_no_item_and_no_wake_up, 0, NW_COUNT_OF(loads));
    TCase *processes = tcase_create("processes");
    tcase_set_tags(processes, "heavy");
    tcase_add_loop_test(processes, processes_lose_no_item_and_no_wake_up, 0, NW_COUNT_OF(loads));

    Suite *suite = suite_create("fifo");
    suite_add_tcase(suite, steps);
    suite_add_tcase(suite, threads);
    suite_add_tcase(suite, processes);
    return suite;
}
