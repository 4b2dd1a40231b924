#include "fifo/spsc.h"

#include "base/error.h"

size_t nw_spsc_size(size_t capacity)
{
    const size_t largest = (size_t)1 << 30;
    if (capacity == 0 || capacity > largest || (capacity & (capacity - 1)) != 0)
        return 0;
    return NW_SPSC_SIZE(capacity);
}

nw_result_t nw_spsc_init(nw_spsc_t *ring, size_t capacity)
{
    if (nw_spsc_size(capacity) == 0)
        return NW_FAIL(NW_ERR_ARGUMENT, "a ring's capacity is a power of two up to 2^30, not %zu",
                       capacity);
    if (!ring || (uintptr_t)ring % NW_FIFO_ALIGNMENT != 0)
        return NW_FAIL(NW_ERR_ARGUMENT, "a ring needs memory aligned to %d bytes, not %p",
                       NW_FIFO_ALIGNMENT, (void *)ring);
    ring->tail = NW_FIRST_COUNT;
    ring->room_until = NW_FIRST_COUNT;
    ring->producer_mask = (uint32_t)capacity - 1;
    ring->consumer_mask = (uint32_t)capacity - 1;
    ring->head = NW_FIRST_COUNT;
    ring->published_head = NW_FIRST_COUNT;
    atomic_store_explicit(&ring->freed, NW_FIRST_COUNT, memory_order_relaxed);
    for (size_t i = 0; i < capacity; i++)
        atomic_store_explicit(&ring->slots[i].stamp, NW_FIRST_COUNT, memory_order_relaxed);
    return NW_OK;
}

void *nw_spsc_reserve(nw_spsc_t *ring)
{
    if (NW_UNLIKELY(ring->tail == ring->room_until)) {
        /* Pairs with nw_spsc_free_slots: the items about to be overwritten have been read. */
        const uint32_t freed = atomic_load_explicit(&ring->freed, memory_order_acquire);
        ring->room_until = freed + ring->producer_mask + 1;
        if (ring->tail == ring->room_until)
            return NULL;
    }
    return ring->slots[ring->tail & ring->producer_mask].item;
}

void nw_spsc_commit(nw_spsc_t *ring)
{
    const uint32_t position = ring->tail;
    atomic_store_explicit(&ring->slots[position & ring->producer_mask].stamp, position + 1,
                          memory_order_release);
    ring->tail = position + 1;
}

const void *nw_spsc_peek(const nw_spsc_t *ring)
{
    const uint32_t head = ring->head;
    const nw_spsc_slot_t *slot = &ring->slots[head & ring->consumer_mask];
    /* Pairs with nw_spsc_commit: the item is complete. */
    return atomic_load_explicit(&slot->stamp, memory_order_acquire) == head + 1 ? slot->item : NULL;
}

void nw_spsc_release(nw_spsc_t *ring)
{
    nw_spsc_advance(ring);
    nw_spsc_free_slots(ring);
}
