/* The parts of fifo/ by themselves, with no fence nearby that could hide a weak ordering. */
#include "base/clock.h"
#include "fifo/doorbell.h"
#include "fifo/mpsc.h"
#include "fifo/parking.h"
#include "fifo/spsc.h"
#include "tests/relacy/checker.h"

#include <sched.h>

static alignas(NW_FIFO_ALIGNMENT) char ring_memory[NW_SPSC_SIZE(2)];
static nw_spsc_t *const ring = (void *)ring_memory;

static void put(uint64_t value)
{
    uint64_t *item = NULL;
    while (!(item = nw_spsc_reserve(ring)))
        sched_yield();
    *item = value;
    nw_spsc_commit(ring);
}

static void expect(uint64_t value)
{
    const uint64_t *item = NULL;
    while (!(item = nw_spsc_peek(ring)))
        sched_yield();
    CHECK(*item == value);
    nw_spsc_release(ring);
}

static void make_ring_of_one(void)
{
    CHECK(nw_spsc_init(ring, 1) == NW_OK);
}

static void make_ring_of_two(void)
{
    CHECK(nw_spsc_init(ring, 2) == NW_OK);
}

/* Enough to use each slot again, and to cross the counters' wrap. */
static void put_four(void)
{
    for (uint64_t value = 1; value <= 4; value++)
        put(value);
}

static void expect_four(void)
{
    for (uint64_t value = 1; value <= 4; value++)
        expect(value);
    CHECK(!nw_spsc_peek(ring));
}

SCENARIO(ring_of_one, 2, make_ring_of_one, put_four, expect_four);
SCENARIO(ring_of_two, 2, make_ring_of_two, put_four, expect_four);

static nw_mpsc_t queue;
static nw_mpsc_node_t nodes[3];

static void make_queue(void)
{
    make_ring_of_one();
    CHECK(nw_mpsc_init(&queue) == NW_OK);
}

static void push(nw_mpsc_node_t *node, uint64_t value)
{
    *(uint64_t *)(void *)node = value;
    nw_mpsc_push(&queue, node);
}

static void push_one_node_twice(void)
{
    push(&nodes[0], 0);
    expect(0);
    push(&nodes[0], 2);
}

static void push_two_nodes(void)
{
    push(&nodes[1], 1);
    push(&nodes[2], 3);
}

/* Even values come from one producer and odd ones from the other. */
static void take_four(void)
{
    uint64_t next[2] = {0, 1};
    for (int i = 0; i < 4; i++) {
        const uint64_t *item = NULL;
        while (!(item = nw_mpsc_peek(&queue)))
            sched_yield();
        const uint64_t value = *item;
        CHECK(value == next[value % 2]);
        next[value % 2] += 2;
        nw_mpsc_release(&queue);
        if (value == 0)
            put(0);
    }
    CHECK(!nw_mpsc_peek(&queue));
}

SCENARIO(queue_with_a_node_that_comes_round, 2, make_queue, push_one_node_twice, push_two_nodes,
         take_four);

static nw_doorbell_t bell;
static atomic_uint work;

static void wind_bell_to_its_wrap(void)
{
    bell = (nw_doorbell_t){UINT32_MAX - 1};
}

static void work_and_ring(void)
{
    atomic_fetch_add_explicit(&work, 1, memory_order_relaxed);
    nw_doorbell_ring(&bell);
}

static void work_and_ring_twice(void)
{
    work_and_ring();
    work_and_ring();
}

static void sleep_until_both_are_done(void)
{
    while (atomic_load_explicit(&work, memory_order_relaxed) < 2) {
        const uint32_t ticket = nw_doorbell_arm(&bell);
        if (atomic_load_explicit(&work, memory_order_relaxed) < 2)
            nw_doorbell_sleep(&bell, ticket, NW_FOREVER);
    }
}

SCENARIO(bell_with_two_ringers, 3, wind_bell_to_its_wrap, work_and_ring, work_and_ring,
         sleep_until_both_are_done);
SCENARIO(bell_with_two_sleepers, 2, wind_bell_to_its_wrap, work_and_ring_twice,
         sleep_until_both_are_done, sleep_until_both_are_done);

static nw_parking_t parking;
static bool is_made_anew;

static void make_polled_ring(void)
{
    make_ring_of_two();
    nw_parking_resume(&parking);
    CHECK(nw_mpsc_init(&queue) == NW_OK);
}

static void make_polled_ring_to_make_anew(void)
{
    make_polled_ring();
    is_made_anew = true;
}

static void take_one_and_park(void)
{
    expect(1);
    CHECK(nw_parking_begin(&parking));
    CHECK(!nw_spsc_peek(ring) && nw_parking_finish(&parking));
}

static void give_ring_to_another_once_parked(void)
{
    put(1);
    while (!nw_parking_is_parked(&parking))
        sched_yield();
    if (is_made_anew)
        make_ring_of_two();
    put(2);
    push(&nodes[0], 0);
}

static void take_over_ring(void)
{
    while (!nw_mpsc_peek(&queue))
        sched_yield();
    expect(2);
}

SCENARIO(parked_ring_changes_its_consumer, 2, make_polled_ring, give_ring_to_another_once_parked,
         take_one_and_park, take_over_ring);
SCENARIO(parked_ring_is_made_anew, 1, make_polled_ring_to_make_anew,
         give_ring_to_another_once_parked, take_one_and_park, take_over_ring);
