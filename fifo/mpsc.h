/* The multi-producer queue.
 *
 * Producers push onto a stack; the consumer takes the whole stack at once and reverses it. A push
 * is one compare-and-swap of a node that is already complete, so there is no "halfway" in which a
 * producer could stall and hold up the others, as there is in a queue that hands out slots. Nobody
 * pops single nodes off the stack, so a node that comes round again does no harm.
 *
 * A link is the distance from the queue to a node in cache lines; 0 is none. A node's link is
 * written by its producer before the push, and by the consumer after taking the stack. */
#ifndef NW_FIFO_MPSC_H
#define NW_FIFO_MPSC_H

#include <nearwire/fifo.h>

#include <stdalign.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct nw_mpsc_node {
    alignas(NW_FIFO_ALIGNMENT) unsigned char item[NW_FIFO_ITEM_SIZE];
    _Atomic(int32_t) link;
} nw_mpsc_node_t;

struct nw_mpsc {
    alignas(NW_FIFO_ALIGNMENT) _Atomic(int32_t) newest;
    alignas(NW_FIFO_ALIGNMENT) int32_t oldest; /* of the nodes already taken; the consumer's */
};

/* Consumer: whether the next peek finds a node that an earlier one took off the stack. */
static inline bool nw_mpsc_has_taken(const nw_mpsc_t *queue)
{
    return queue->oldest != 0;
}

/* Consumer: whether the next peek would find nothing, as far as it can tell. */
static inline bool nw_mpsc_is_empty(const nw_mpsc_t *queue)
{
    return queue->oldest == 0 && atomic_load_explicit(&queue->newest, memory_order_relaxed) == 0;
}

#endif
