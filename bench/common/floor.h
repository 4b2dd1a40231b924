/* The floor: the hardware's core-to-core latency, by a ping-pong of cache lines over a ring. */
#ifndef NW_BENCH_FLOOR_H
#define NW_BENCH_FLOOR_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#define FLOOR_SLOTS 256

typedef struct floor_slot {
    _Alignas(64) _Atomic uint64_t turn;
} floor_slot_t;

/* Lives in zeroed memory that both sides see. Each side writes only its own lane. */
typedef struct floor_ring {
    floor_slot_t lanes[2][FLOOR_SLOTS];
} floor_ring_t;

/* One side's private view. Start with `turn` at zero; exactly one side leads. */
typedef struct floor_end {
    floor_ring_t *ring;
    bool leads;
    uint64_t turn;
} floor_end_t;

/* Both sides call this together. Gives the one-way time in nanoseconds, within about 1 ms. */
double floor_measure(floor_end_t *end);

#endif
