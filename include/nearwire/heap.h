/* A symmetric heap: every rank of a communicator allocates the same blocks, at the same offsets, so
 * a pointer to one's own copy names every other rank's too.
 *
 * The calls that create, allocate and free are collectives on that communicator, which must outlive
 * the heap. Ranks that pass different sizes or blocks all get NW_ERR_ARGUMENT; any other failure is
 * also the same on all. A wait on the heap fails with NW_ERR_PEER_GONE once any member has died, or
 * has finalized without destroying it.
 *
 * Its collectives must not overlap each other. Threads may access, flush and wait at once. */
#ifndef NEARWIRE_HEAP_H
#define NEARWIRE_HEAP_H

#include <nearwire/rma.h>

typedef struct nw_heap nw_heap_t;

/* Called once for each range of this rank's copy, before the first block in it is handed out: the
 * place to register or lock memory. The range is reserved, faulted in and zero, and must stay zero.
 * Returning false fails the allocation, and the range is offered again with the next. */
typedef bool nw_prepare_fn(void *context, void *start, size_t size);

typedef struct nw_heap_options {
    size_t capacity;        /* for each rank; only what has been allocated takes memory */
    nw_prepare_fn *prepare; /* may be NULL */
    void *context;
} nw_heap_options_t;

/* Sets address space aside. On failure *heap is NULL. */
NW_API nw_result_t nw_heap_create(nw_comm_t *comm, const nw_heap_options_t *options,
                                  nw_heap_t **heap);

/* Frees the heap and its blocks, as nw_win_free does. NULL is ignored. */
NW_API nw_result_t nw_heap_destroy(nw_heap_t *heap);

#define NW_HEAP_ALIGNMENT_MAX ((size_t)2 << 20)

/* Zeroed memory that starts on a cache line, or on a multiple of `alignment`, a power of two. Peers
 * may use it as soon as their own call returns. A size of 0 gives NULL. NW_ERR_NO_MEMORY if the
 * capacity is used up, or if a rank cannot reserve or prepare the memory. */
NW_API nw_result_t nw_heap_alloc(nw_heap_t *heap, size_t size, void **block);
NW_API nw_result_t nw_heap_alloc_aligned(nw_heap_t *heap, size_t size, size_t alignment,
                                         void **block);

/* These first complete all ranks' accesses to the heap. nw_heap_realloc keeps the contents and the
 * alignment, zeroes what it adds, and on failure leaves the block as it was. */
NW_API nw_result_t nw_heap_realloc(nw_heap_t *heap, size_t size, void **block);
NW_API nw_result_t nw_heap_free(nw_heap_t *heap, void *block);
NW_API nw_result_t nw_heap_barrier(nw_heap_t *heap);

/* The heap as a window, for accesses and flushes. It belongs to the heap, and its epoch is always
 * open. A put or an update sets off at once, with no flush, and wakes the target. */
NW_API nw_win_t *nw_heap_window(const nw_heap_t *heap);

/* The offset in that window of a byte of this rank's copy; outside the heap, one that every access
 * refuses. */
NW_API size_t nw_heap_offset(const nw_heap_t *heap, const void *own);

/* The same byte of another rank's copy, or NULL if that is not mapped here. A plain store to it
 * does not wake nw_heap_wait_until. */
NW_API void *nw_heap_peer(const nw_heap_t *heap, const void *own, int rank);

typedef enum nw_comparison {
    NW_EQUAL,
    NW_NOT_EQUAL,
    NW_LESS,
    NW_LESS_OR_EQUAL,
    NW_GREATER,
    NW_GREATER_OR_EQUAL,
} nw_comparison_t;

/* Waits until an aligned word of this rank's copy compares so with `value`. Whatever its writer had
 * flushed before writing it is then visible. */
NW_API nw_result_t nw_heap_wait_until(nw_heap_t *heap, const int64_t *word,
                                      nw_comparison_t comparison, int64_t value);

/* A lock among the ranks, which lives in a block of the heap and starts as zeros. Ranks get it in
 * the order in which they asked, and each waits on its own memory. It does not keep the threads of
 * one rank apart. */
typedef struct nw_heap_lock {
    int64_t last;
    int64_t next;
    int64_t is_granted;
    int64_t is_held;
} nw_heap_lock_t;

/* `lock` is this rank's copy. NW_ERR_STATE if this rank holds it already. */
NW_API nw_result_t nw_heap_lock(nw_heap_t *heap, nw_heap_lock_t *lock);
NW_API nw_result_t nw_heap_try_lock(nw_heap_t *heap, nw_heap_lock_t *lock, bool *is_taken);

/* First completes this rank's accesses to the heap. NW_ERR_STATE unless it holds the lock. */
NW_API nw_result_t nw_heap_unlock(nw_heap_t *heap, nw_heap_lock_t *lock);

#endif
