/* One-sided communication: memory that the other ranks of a communicator read and update without
 * its owner taking part.
 *
 * An access needs an epoch, opened by a fence, by nw_win_start or by a lock. It is complete once
 * that epoch has ended or its target has been flushed: only then has a put arrived, or a result
 * been stored. What an access reads from the caller may be reused as soon as the call returns.
 * Updates from one rank to one place take effect in order, and all updates are atomic for each
 * element. Puts and gets are neither.
 *
 * Calls fail with NW_ERR_ARGUMENT, with NW_ERR_STATE in the wrong epoch, or with NW_ERR_RANGE
 * outside the target's memory, and have then done nothing. Only the owner of a dynamic window knows
 * its ranges, so there NW_ERR_RANGE may come from the call that completes the access. A call that
 * needs a rank which has died or finalized gives NW_ERR_PEER_GONE; one that ends an epoch ends it
 * all the same. Any call that needs the target's help can fail with NW_ERR_NO_MEMORY.
 *
 * Threads may access and flush at once, and lock different ranks. The other calls on one window
 * must not overlap each other. */
#ifndef NEARWIRE_RMA_H
#define NEARWIRE_RMA_H

#include <nearwire/p2p.h>
#include <nearwire/reduce.h>

typedef struct nw_win nw_win_t;

typedef enum nw_win_kind {
    /* New zeroed memory, which local ranks map if a backing has room. Parts start on pages. */
    NW_WIN_ALLOCATED,
    /* The same, but all ranks map all parts, or the creation fails. */
    NW_WIN_SHARED,
    /* The same again, with each part right after the one before. */
    NW_WIN_CONTIGUOUS,
    /* Memory that the caller owns. */
    NW_WIN_OWN,
    /* The same, attached later. An offset is an address in the target's process. */
    NW_WIN_DYNAMIC,
} nw_win_kind_t;

/* An operation of the caller's, on `size` bytes of whole elements at any alignment. It runs in the
 * origin's process or in the target's, on any thread, and must not call nearwire. */
typedef void nw_update_fn(uint32_t code, void *target, const void *operand, size_t size);

typedef struct nw_win_options {
    nw_win_kind_t kind;   /* the same on all ranks */
    size_t size;          /* of this rank's part, unless it is dynamic; may be 0 */
    void *base;           /* for NW_WIN_OWN; if it is NULL, offsets are addresses */
    nw_update_fn *custom; /* for nw_accumulate_custom; all ranks give one, or none does */
} nw_win_options_t;

/* A collective on `comm`, which may be freed afterwards. Unless a member dies meanwhile, all ranks
 * succeed or all fail, and then *win is NULL. A shared or contiguous window fails with
 * NW_ERR_UNREACHABLE unless all ranks share memory, and with NW_ERR_NO_MEMORY or NW_ERR_SYSTEM if
 * no backing can hold it. Any new memory that exceeds the node's fails with NW_ERR_NO_MEMORY. The
 * caller's own memory must stay valid until nw_win_free. */
NW_API nw_result_t nw_win_create(nw_comm_t *comm, const nw_win_options_t *options, nw_win_t **win);

/* Rules that some MPI libraries do without. Each says what a window allows without it. */
typedef enum nw_win_rule {
    /* Accesses and flushes need no epoch, and fences, starts and locks may overlap each other. */
    NW_RULE_EPOCHS = 1 << 0,
    /* A lock that is not exclusive may come inside another, and locking all counts as one on each.
     */
    NW_RULE_LOCKS = 1 << 1,
    /* Attached ranges may overlap, and an access may run on into a contiguous window's next parts.
     */
    NW_RULE_RANGES = 1 << 2,
    /* Short accesses to a local rank's own memory may need that rank to make progress. A burst of
     * them is then several times as fast. */
    NW_RULE_INDEPENDENCE = 1 << 3,
} nw_win_rule_t;

/* Drops a set of those rules, for this rank's calls from now on. */
NW_API nw_result_t nw_win_relax(nw_win_t *win, unsigned rules);

/* Updates are atomic only within a window. If this rank has the same memory in two, calling this on
 * both has the other ranks leave all updates of it to this one, until the window is freed. This
 * rank must not then update that memory from two threads at once, nor for 0.1 s without a flush. */
NW_API void nw_win_note_alias(nw_win_t *win);

/* Collective. Ends any epoch that is open. The handle is invalid afterwards even if the call fails,
 * but after a member's death the window's own memory is kept until nw_finalize. NULL is ignored. */
NW_API nw_result_t nw_win_free(nw_win_t *win);

/* Where a rank's part lies in this process; NULL if it is not mapped here. */
NW_API void *nw_win_base(const nw_win_t *win, int rank);
NW_API size_t nw_win_size(const nw_win_t *win, int rank);

/* Add memory to this rank's part of a dynamic window, and take it out. Both fail with
 * NW_ERR_RANGE: the first if ranges would overlap, the second if none starts at `base`. */
NW_API nw_result_t nw_win_attach(nw_win_t *win, void *base, size_t size);
NW_API nw_result_t nw_win_detach(nw_win_t *win, const void *base);

/* Accesses. Offsets are in bytes, and need no alignment. */

NW_API nw_result_t nw_put(nw_win_t *win, int rank, size_t offset, const void *data, size_t size);
NW_API nw_result_t nw_get(nw_win_t *win, int rank, size_t offset, void *data, size_t size);

/* Checks a range as nw_put would. *place is where the caller can load and store it, or NULL. */
NW_API nw_result_t nw_win_reach(nw_win_t *win, int rank, size_t offset, size_t size, void **place);

/* Combines `count` elements into the target's. `result` receives their earlier values, unless it is
 * NULL, and must not overlap `operand`. NW_NO_OP needs no operand. */
NW_API nw_result_t nw_accumulate(nw_win_t *win, int rank, size_t offset, const void *operand,
                                 void *result, size_t count, nw_type_t type, nw_op_t op);

/* The same by the window's own function, on elements of `unit` bytes, at most NW_UNIT_MAX. */
#define NW_UNIT_MAX 256
NW_API nw_result_t nw_accumulate_custom(nw_win_t *win, int rank, size_t offset, const void *operand,
                                        void *result, size_t count, size_t unit, uint32_t code);

/* Add this to `unit` if the ends of the elements are gaps, which the update must not write. */
#define NW_UNIT_HAS_GAPS 0x10000

/* As nw_accumulate, on mapped memory with gaps: `places` lies within what nw_win_reach has given
 * for that rank. For short pieces this is faster than an update of each. Pieces may overlap only
 * in a vectored layout of whole elements, and are then updated in order. */
NW_API nw_result_t nw_accumulate_scattered(nw_win_t *win, int rank, const nw_layout_t *places,
                                           const void *operand, void *result, nw_type_t type,
                                           nw_op_t op);

/* Bytes of a target's part. */
typedef struct nw_win_range {
    size_t offset;
    size_t size;
} nw_win_range_t;

/* As nw_put, nw_get and nw_accumulate on each range in turn, but faster where the target is not
 * mapped. The caller's data is packed, and a range holds whole elements. */
NW_API nw_result_t nw_put_ranges(nw_win_t *win, int rank, const nw_win_range_t *ranges,
                                 size_t count, const void *data);
NW_API nw_result_t nw_get_ranges(nw_win_t *win, int rank, const nw_win_range_t *ranges,
                                 size_t count, void *data);
NW_API nw_result_t nw_accumulate_ranges(nw_win_t *win, int rank, const nw_win_range_t *ranges,
                                        size_t count, const void *operand, void *result,
                                        nw_type_t type, nw_op_t op);

/* As nw_get_ranges, but returns once the data is there. It need not wait for other accesses. */
NW_API nw_result_t nw_get_ranges_now(nw_win_t *win, int rank, const nw_win_range_t *ranges,
                                     size_t count, void *data);

/* One element. Here `result` may be one of the operands. */
NW_API nw_result_t nw_fetch_and_op(nw_win_t *win, int rank, size_t offset, const void *operand,
                                   void *result, nw_type_t type, nw_op_t op);
/* Stores `desired` if the `size` bytes there, at most NW_UNIT_MAX, equal `expected`. */
NW_API nw_result_t nw_compare_and_swap(nw_win_t *win, int rank, size_t offset, const void *expected,
                                       const void *desired, void *result, size_t size);

/* Epochs in which the target takes part */

/* Collective. Completes all ranks' accesses, and opens an epoch to all unless `is_last`. A lock or
 * nw_win_start may follow in place of accesses. */
NW_API nw_result_t nw_win_fence(nw_win_t *win, bool is_last);

/* Exposes this rank's part to these origins, until nw_win_wait, or until nw_win_test sets *done.
 * Their accesses are then complete. */
NW_API nw_result_t nw_win_post(nw_win_t *win, const int *origins, int count);
NW_API nw_result_t nw_win_wait(nw_win_t *win);
NW_API nw_result_t nw_win_test(nw_win_t *win, bool *done);

/* Opens an epoch to these targets, once each has posted, until nw_win_complete. */
NW_API nw_result_t nw_win_start(nw_win_t *win, const int *targets, int count);
NW_API nw_result_t nw_win_complete(nw_win_t *win);

/* The same without waiting: the caller knows that the targets are ready. They must still post. */
NW_API nw_result_t nw_win_start_unchecked(nw_win_t *win, const int *targets, int count);

/* Epochs in which it does not */

typedef enum nw_lock_mode {
    NW_LOCK_SHARED,
    NW_LOCK_EXCLUSIVE,
    NW_LOCK_UNCHECKED, /* opens the epoch at no cost: the caller knows that nobody conflicts */
} nw_lock_mode_t;

/* Exclusive locks are granted in the order of the requests. A shared one is granted while others
 * share the lock, even past a waiting writer, and yet neither kind starves. Once a rank has died
 * while it held a lock or was waiting for it, all who would have to wait for that lock fail. */
NW_API nw_result_t nw_win_lock(nw_win_t *win, int rank, nw_lock_mode_t mode);
NW_API nw_result_t nw_win_unlock(nw_win_t *win, int rank);

/* Every rank's. Shared ones are not kept while one of them is waited for at length. */
NW_API nw_result_t nw_win_lock_all(nw_win_t *win, nw_lock_mode_t mode);
NW_API nw_result_t nw_win_unlock_all(nw_win_t *win);

/* Completion, within any epoch */

#define NW_ALL_TARGETS (-1)

/* Completes this process's accesses to a rank, or to NW_ALL_TARGETS. */
NW_API nw_result_t nw_win_flush(nw_win_t *win, int rank);

/* Waits only until their results are stored. */
NW_API nw_result_t nw_win_flush_local(nw_win_t *win, int rank);

/* Has `notify` called once the results from one rank are stored, as nw_request_notify does. */
NW_API nw_result_t nw_win_notify(nw_win_t *win, int rank, nw_notify_fn *notify, void *context);

/* Orders the caller's own loads and stores of window memory, and makes progress. Needs no epoch. */
NW_API void nw_win_sync(nw_win_t *win);

#endif
