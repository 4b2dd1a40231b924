/* Lock-free queues of cache lines, in memory that the caller owns.
 *
 * They hold no pointers, so processes may map that memory at different addresses. They need neither
 * nw_init nor any clean-up, and no call waits or enters the kernel. A producer that stops or dies
 * at any point holds up nothing but its own unfinished item. */
#ifndef NEARWIRE_FIFO_H
#define NEARWIRE_FIFO_H

#include <nearwire/result.h>

#include <stddef.h>

/* Queues, nodes and items start on a multiple of this. */
#define NW_FIFO_ALIGNMENT 64
/* The caller's bytes in an item. The rest of its cache line is the queue's. */
#define NW_FIFO_ITEM_SIZE 60

/* A bounded ring for one producer and one consumer, with no atomic read-modify-write. */
typedef struct nw_spsc nw_spsc_t;

/* Bytes for a ring of `capacity` items, or 0 unless that is a power of two up to 2^30. */
NW_API size_t nw_spsc_size(size_t capacity);

/* Makes an empty ring in the nw_spsc_size(capacity) bytes at `ring`, before either side uses it.
 * Fails with NW_ERR_ARGUMENT for a bad capacity or alignment. */
NW_API nw_result_t nw_spsc_init(nw_spsc_t *ring, size_t capacity);

/* Producer: the next item to fill in, or NULL if the ring is full. Commit publishes it. */
NW_API void *nw_spsc_reserve(nw_spsc_t *ring);
NW_API void nw_spsc_commit(nw_spsc_t *ring);

/* Consumer: the oldest item, or NULL if the ring is empty. Release gives it back. */
NW_API const void *nw_spsc_peek(const nw_spsc_t *ring);
NW_API void nw_spsc_release(nw_spsc_t *ring);

/* An unbounded queue for many producers and one consumer. Producers bring their own nodes: each is
 * NW_FIFO_ALIGNMENT bytes, starts with the item, and lies in the queue's mapping, within 128 GiB of
 * it. Nodes come out in the order of their pushes. */
typedef struct nw_mpsc nw_mpsc_t;

NW_API size_t nw_mpsc_size(void);

/* Makes an empty queue in the nw_mpsc_size() bytes at `queue`, as zeroed memory also is. Fails with
 * NW_ERR_ARGUMENT for a bad alignment. */
NW_API nw_result_t nw_mpsc_init(nw_mpsc_t *queue);

/* Any producer. The node is the queue's until the consumer has released it. */
NW_API void nw_mpsc_push(nw_mpsc_t *queue, void *node);

/* Consumer: the oldest node, or NULL if the queue is empty. Release takes it out; telling its
 * producer that it may be used again is up to the caller. */
NW_API void *nw_mpsc_peek(nw_mpsc_t *queue);
NW_API void nw_mpsc_release(nw_mpsc_t *queue);

#endif
