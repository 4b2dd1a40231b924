/* The single-producer ring.
 *
 * Positions count up for ever, modulo 2^32. Position p lives in slot p % capacity, and is published
 * by stamping that slot with p + 1, so the consumer polls the very line that brings the item. The
 * stamp of the lap before differs by the capacity, so a stale slot is never mistaken for a new one.
 *
 * The producer alone writes `tail`, `room_until` and the slots; the consumer alone writes `head`
 * and `freed`. The producer reads `freed` only when it has used up the room that it last saw. If
 * either side stalls, the other finds the ring empty or full, and is never made to wait. */
#ifndef NW_FIFO_SPSC_H
#define NW_FIFO_SPSC_H

#include <nearwire/fifo.h>

#include <stdalign.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct nw_spsc_slot {
    alignas(NW_FIFO_ALIGNMENT) unsigned char item[NW_FIFO_ITEM_SIZE];
    _Atomic(uint32_t) stamp;
} nw_spsc_slot_t;

/* The padding prevents false sharing through the adjacent-line prefetcher. */
struct nw_spsc {
    alignas(NW_FIFO_ALIGNMENT) uint32_t tail;
    uint32_t room_until;
    uint32_t producer_mask;
    alignas(NW_FIFO_ALIGNMENT) char after_producer;
    alignas(NW_FIFO_ALIGNMENT) uint32_t head;
    uint32_t published_head;
    uint32_t consumer_mask;
    alignas(NW_FIFO_ALIGNMENT) char after_consumer;
    alignas(NW_FIFO_ALIGNMENT) _Atomic(uint32_t) freed; /* the head, as the producer knows it */
    alignas(NW_FIFO_ALIGNMENT) char after_freed;
    nw_spsc_slot_t slots[];
};

/* Counters start just below their wrap, so that every run crosses it. */
#define NW_FIRST_COUNT (UINT32_MAX - 1)

/* Consumer: the two halves of nw_spsc_release. A producer that finds the ring full keeps reading
 * `freed`, so a consumer that is behind does better to free slots in batches. Returns how many are
 * not yet freed. */
static inline uint32_t nw_spsc_advance(nw_spsc_t *ring)
{
    return ++ring->head - ring->published_head;
}

static inline void nw_spsc_free_slots(nw_spsc_t *ring)
{
    if (ring->published_head == ring->head)
        return;
    ring->published_head = ring->head;
    atomic_store_explicit(&ring->freed, ring->head, memory_order_release);
}

/* Consumer: starts to fetch an item further on. If it has not been written yet, the line of the
 * lap before is still in the consumer's cache, so this takes nothing from the producer. */
static inline void nw_spsc_prefetch(const nw_spsc_t *ring, uint32_t ahead)
{
    __builtin_prefetch(&ring->slots[(ring->head + ahead) & ring->consumer_mask]);
}

/* Producer: prefetches a later free slot for writing, so that a burst does not miss on each. */
static inline void nw_spsc_prefetch_free(const nw_spsc_t *ring, uint32_t ahead)
{
    if (ring->room_until - ring->tail > ahead)
        __builtin_prefetch(&ring->slots[(ring->tail + ahead) & ring->producer_mask], 1);
}

/* Producer: whether the consumer is known to have freed every item. */
static inline bool nw_spsc_is_drained(const nw_spsc_t *ring)
{
    return atomic_load_explicit(&ring->freed, memory_order_relaxed) == ring->tail;
}

#define NW_SPSC_SIZE(capacity) (sizeof(nw_spsc_t) + (capacity) * sizeof(nw_spsc_slot_t))

#endif
