#include "bench/common/floor.h"

#include "bench/common/clock.h"
#include "bench/common/quantile.h"

#include <sched.h>

/* The median lap ignores the first, which waits for the other side, and any that is preempted. */
#define LAPS 7
/* Far longer than any cache miss: only a side that has lost its CPU is waited for this long. */
#define SPINS_BEFORE_YIELD 16384

/* Relaxed is enough: the counter is the whole message. */
static void post(floor_slot_t *slot, uint64_t turn)
{
    atomic_store_explicit(&slot->turn, turn, memory_order_relaxed);
}

static void await(floor_slot_t *slot, uint64_t turn)
{
    for (unsigned spins = 1; atomic_load_explicit(&slot->turn, memory_order_relaxed) != turn;
         spins++)
        if (spins % SPINS_BEFORE_YIELD == 0)
            sched_yield();
}

static void run_lap(floor_end_t *end)
{
    floor_slot_t *const ping = end->ring->lanes[0];
    floor_slot_t *const pong = end->ring->lanes[1];
    const uint64_t turn = ++end->turn;
    for (int slot = 0; slot < FLOOR_SLOTS; slot++) {
        if (end->leads) {
            post(&ping[slot], turn);
            await(&pong[slot], turn);
        } else {
            await(&ping[slot], turn);
            post(&pong[slot], turn);
        }
    }
}

double floor_measure(floor_end_t *end)
{
    double one_way[LAPS];
    for (int lap = 0; lap < LAPS; lap++) {
        const double start = clock_now_ns();
        run_lap(end);
        one_way[lap] = (clock_now_ns() - start) / (2 * FLOOR_SLOTS);
    }
    quantile_sort(one_way, LAPS);
    return quantile_of(one_way, LAPS, 0.5);
}
