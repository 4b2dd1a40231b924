/* How a consumer sleeps without missing a producer.
 *
 * The consumer arms the bell, looks for work once more, and sleeps. A producer publishes its work
 * and then rings. Each side has a full fence between its write and its read, so either the consumer
 * finds the work or the producer finds the bell armed.
 *
 * The word is odd while armed, and each ring of an armed bell adds one. So any number of threads
 * can sleep on it: one that arms it anew cannot hide a ring from another. Zero is a valid bell.
 *
 * The kernel adds and wakes in one step. A producer that stopped between the two would leave the
 * consumer asleep behind a bell that no other producer rings. Two that ring at once may leave the
 * bell armed, which costs a needless wake-up. */
#ifndef NW_FIFO_DOORBELL_H
#define NW_FIFO_DOORBELL_H

#include "base/futex.h"

#include <stdbool.h>

typedef struct nw_doorbell {
    _Atomic(uint32_t) word;
} nw_doorbell_t;

/* Returns the ticket for nw_doorbell_sleep. Not sleeping after all costs one needless wake-up. */
static inline uint32_t nw_doorbell_arm(nw_doorbell_t *bell)
{
    const uint32_t ticket = atomic_fetch_or_explicit(&bell->word, 1, memory_order_relaxed) | 1;
    atomic_thread_fence(memory_order_seq_cst);
    return ticket;
}

static inline bool nw_doorbell_is_armed(const nw_doorbell_t *bell)
{
    return atomic_load_explicit(&bell->word, memory_order_relaxed) % 2 != 0;
}

/* Returns at once if the bell has rung since the ticket. May return early. */
static inline void nw_doorbell_sleep(nw_doorbell_t *bell, uint32_t ticket, uint64_t timeout)
{
    nw_futex_wait(&bell->word, ticket, timeout);
}

static inline void nw_doorbell_ring(nw_doorbell_t *bell)
{
    atomic_thread_fence(memory_order_seq_cst);
    if (atomic_load_explicit(&bell->word, memory_order_relaxed) % 2 != 0)
        nw_futex_add_and_wake(&bell->word);
}

#endif
