/* How a consumer stops polling an idle ring, without interrupting its producer.
 *
 * The consumer marks a FENCED ring PARKING, looks at it once more, and if it is still empty moves
 * it to PARKED. The producer reads the mark after each commit, and resets either to FENCED. Each
 * side has a full fence between its write and its read, so the consumer finds the item or the
 * producer finds the mark. Whoever changes PARKING first decides: if the producer finds PARKED, it
 * must tell the consumer by some other way to poll the ring again.
 *
 * The producer of a busy ring makes it UNFENCED, and then pays only a cached load for each commit.
 * To park such a ring, the consumer first makes it FENCED, and polls on for NW_STORE_GRACE, by when
 * the last commit without a fence has arrived. No standard promises that, so before it rests the
 * producer also resumes any ring that is not empty. Zero is PARKED. */
#ifndef NW_FIFO_PARKING_H
#define NW_FIFO_PARKING_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    NW_RING_PARKED,
    NW_RING_PARKING,
    NW_RING_FENCED,
    NW_RING_UNFENCED,
};

typedef struct nw_parking {
    _Atomic(uint32_t) state;
} nw_parking_t;

static inline bool nw_parking_is_unfenced(const nw_parking_t *parking)
{
    return atomic_load_explicit(&parking->state, memory_order_relaxed) == NW_RING_UNFENCED;
}

static inline bool nw_parking_change(nw_parking_t *parking, uint32_t from, uint32_t to)
{
    return atomic_compare_exchange_strong_explicit(&parking->state, &from, to, memory_order_relaxed,
                                                   memory_order_relaxed);
}

/* Consumer. Returns true if the ring was UNFENCED, so that the grace period starts now. */
static inline bool nw_parking_ask_for_fences(nw_parking_t *parking)
{
    return nw_parking_change(parking, NW_RING_UNFENCED, NW_RING_FENCED);
}

/* Consumer. Unless this fails, a look at the ring follows, and then either cancel or finish. */
static inline bool nw_parking_begin(nw_parking_t *parking)
{
    const bool has_begun = nw_parking_change(parking, NW_RING_FENCED, NW_RING_PARKING);
    atomic_thread_fence(memory_order_seq_cst);
    return has_begun;
}

static inline void nw_parking_cancel(nw_parking_t *parking)
{
    nw_parking_change(parking, NW_RING_PARKING, NW_RING_FENCED);
}

/* Returns false if the producer came first; the ring is then still to be polled. */
static inline bool nw_parking_finish(nw_parking_t *parking)
{
    uint32_t expected = NW_RING_PARKING;
    return atomic_compare_exchange_strong_explicit(&parking->state, &expected, NW_RING_PARKED,
                                                   memory_order_release, memory_order_relaxed);
}

/* Producer, after a commit. Returns true if the consumer must be told. */
static inline bool nw_parking_resume(nw_parking_t *parking)
{
    atomic_thread_fence(memory_order_seq_cst);
    if (atomic_load_explicit(&parking->state, memory_order_relaxed) >= NW_RING_FENCED)
        return false;
    /* Pairs with nw_parking_finish: the consumer is done with the last notice that it got. */
    return atomic_exchange_explicit(&parking->state, NW_RING_FENCED, memory_order_acquire) ==
           NW_RING_PARKED;
}

/* Producer. Does nothing if the consumer is parking the ring. */
static inline void nw_parking_drop_fences(nw_parking_t *parking)
{
    nw_parking_change(parking, NW_RING_FENCED, NW_RING_UNFENCED);
}

/* Producer, between commits. Pairs with nw_parking_finish: the consumer has let go of the ring. */
static inline bool nw_parking_is_parked(const nw_parking_t *parking)
{
    return atomic_load_explicit(&parking->state, memory_order_acquire) == NW_RING_PARKED;
}

#endif
