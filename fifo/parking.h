/* How a consumer stops polling an idle ring, at the cost to its producer of one cached load.
 *
 * The consumer marks the ring PARKING, looks at it once more, and if it is still empty moves it to
 * PARKED. The producer reads the mark after each commit, and resets any but POLLED. With a fence
 * between each side's write and read (an asymmetric pair will do), either the consumer finds the
 * item or the producer finds the mark. Whoever changes PARKING first decides: if the producer finds
 * PARKED, it must tell the consumer by some other way to poll the ring again.
 *
 * So a ring that its producer sees PARKED between commits is empty, and the consumer has let go of
 * it. Zero is PARKED. */
#ifndef NW_FIFO_PARKING_H
#define NW_FIFO_PARKING_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    NW_RING_PARKED,
    NW_RING_PARKING,
    NW_RING_POLLED,
};

typedef struct nw_parking {
    _Atomic(uint32_t) state;
} nw_parking_t;

/* Consumer. A fence and a look at the ring follow, and then either cancel or finish. */
static inline void nw_parking_begin(nw_parking_t *parking)
{
    atomic_store_explicit(&parking->state, NW_RING_PARKING, memory_order_relaxed);
}

static inline void nw_parking_cancel(nw_parking_t *parking)
{
    atomic_store_explicit(&parking->state, NW_RING_POLLED, memory_order_relaxed);
}

/* Returns false if the producer came first; the ring is then still to be polled. */
static inline bool nw_parking_finish(nw_parking_t *parking)
{
    uint32_t expected = NW_RING_PARKING;
    return atomic_compare_exchange_strong_explicit(&parking->state, &expected, NW_RING_PARKED,
                                                   memory_order_release, memory_order_relaxed);
}

/* Producer, after a commit and a fence. Returns true if the consumer must be told. */
static inline bool nw_parking_resume(nw_parking_t *parking)
{
    if (atomic_load_explicit(&parking->state, memory_order_relaxed) == NW_RING_POLLED)
        return false;
    /* Pairs with nw_parking_finish: the consumer is done with the last notice that it got. */
    return atomic_exchange_explicit(&parking->state, NW_RING_POLLED, memory_order_acquire) ==
           NW_RING_PARKED;
}

/* Producer, between commits. Pairs with nw_parking_finish: the ring may go to another consumer. */
static inline bool nw_parking_is_parked(const nw_parking_t *parking)
{
    return atomic_load_explicit(&parking->state, memory_order_acquire) == NW_RING_PARKED;
}

#endif
