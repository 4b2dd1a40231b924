/* A window as one member sees it.
 *
 * Every member has a control block. The local members map each other's, and change them in place;
 * any other member sends a command, and the owner makes the same change for it. So there is one
 * protocol, whoever is local. */
#ifndef NW_RMA_WINDOW_H
#define NW_RMA_WINDOW_H

#include "p2p/matching/comm.h"

#include <nearwire/rma.h>

#include <stdalign.h>

enum {
    /* Names the layout below, which is a wire format. */
    NW_CONTROL_VERSION = 0x524d0005,
    NW_FENCE_ROUNDS = 31,
    NW_PUBLISHED_REGIONS = 64,
    NW_CONTROL_ALIGNMENT = 2 * NW_CACHE_LINE, /* CPUs fetch lines in pairs */
};

/* A word with one writer. Counts never wrap or restart, so epochs cannot overwrite each other. */
typedef _Atomic(uint64_t) nw_signal_t;

typedef struct nw_fence_round {
    alignas(NW_CONTROL_ALIGNMENT) nw_signal_t reached;
    nw_signal_t failed_at; /* the fence in which the writer has failed, or 0 */
} nw_fence_round_t;

/* What one member tells the block's owner. */
typedef struct nw_pair_signals {
    nw_signal_t posts;
    nw_signal_t completions;
    nw_signal_t grants; /* of that member's lock, when it was asked for by command */
    nw_signal_t claims; /* 1 from before it asks for the owner's lock until after it is done */
    nw_signal_t leaves; /* 1 once it has begun to free the window */
} nw_pair_signals_t;

typedef struct nw_control {
    /* The member that is updating the owner's memory, plus 1. */
    alignas(NW_CONTROL_ALIGNMENT) _Atomic(uint32_t) guard;
    atomic_bool is_guard_wanted; /* by the owner, for a command; only a hint */
    struct {
        alignas(NW_CONTROL_ALIGNMENT) _Atomic(uint64_t) state;
        _Atomic(uint32_t) tickets;
        atomic_bool is_broken;
    } lock;
    alignas(NW_CONTROL_ALIGNMENT) struct {
        _Atomic(uint64_t) base;
        _Atomic(uint64_t) size;
    } regions[NW_PUBLISHED_REGIONS];
    nw_fence_round_t rounds[NW_FENCE_ROUNDS];
    nw_pair_signals_t pairs[];
} nw_control_t;

typedef enum nw_epoch {
    NW_EPOCH_NONE,
    NW_EPOCH_FENCE,
    NW_EPOCH_START,
} nw_epoch_t;

typedef enum nw_lock_stage {
    NW_LOCK_TICKETED, /* a writer */
    NW_LOCK_OUTSIDE,  /* a reader that lets a writer go first */
    NW_LOCK_COUNTED,  /* a reader that is next */
    /* The outcomes. */
    NW_LOCK_GRANTED,
    NW_LOCK_REFUSED,
    NW_LOCK_EXPIRED,
} nw_lock_stage_t;

/* One member's latest request for another's lock, kept by whichever of them waits for it. */
typedef struct nw_lock_request {
    nw_lock_stage_t stage;
    uint32_t ticket; /* for a reader, the one that was up when it came */
    uint64_t patience;
    uint64_t deadline; /* 0 until it has had to wait */
    /* The last writer that it has met waiting, and when it first did. These outlast the request. */
    uint32_t writer_seen;
    uint64_t writer_seen_at;
} nw_lock_request_t;

typedef struct nw_member {
    char *data; /* NULL unless its part is mapped here */
    size_t size;
    nw_control_t *control;              /* the same */
    const nw_sm_neighbour_t *neighbour; /* to nudge after a store to the control block */
    nw_epoch_t epoch;                   /* of an access to this member alone */
    unsigned locks;                     /* that this rank has on it; more than 1 if they nest */
    nw_lock_mode_t lock_mode;
    atomic_bool is_gone;
    atomic_bool is_expected;
    bool is_exposed_to;
    int rank;
    nw_peer_t *peer;
    uint64_t address; /* of its part, in its own process */
    uint32_t window;  /* its name for the window */

    /* Counts of the signals that this rank has sent it, or has waited for. */
    uint64_t posts;
    uint64_t starts;
    uint64_t grants;
    nw_lock_request_t own_request;

    /* The rest is under the engine's lock. These are about commands to it. */
    bool has_unconfirmed;
    size_t unconfirmed_bytes; /* of updates, which it may have to keep */
    size_t awaited_bytes;     /* what the replies that are due bring, or confirm */
    atomic_bool is_busy;      /* a flush has work to do */
    nw_result_t fault;
    uint64_t asked;
    _Atomic(uint64_t) answered;

    /* These are about commands from it. */
    nw_result_t fault_to_report;
    size_t postponed_count;
    nw_lock_request_t request;
    uint64_t granted;
    nw_list_t lock_link;

    struct nw_known_extent *extents; /* of its part */
    bool cannot_be_pinned;
} nw_member_t;

typedef struct nw_region {
    char *base;
    size_t size;
    uintptr_t reach; /* the highest end of this region and those before it, less the empty ones */
} nw_region_t;

struct nw_win {
    int rank;
    int size;
    nw_win_kind_t kind;
    _Atomic(nw_epoch_t) epoch; /* of an access to all members */
    unsigned relaxed;          /* nw_win_rule_t bits */
    bool is_all_locked;
    bool is_started;
    bool is_posted;
    bool is_husk; /* freed after a failure, and kept only to refuse locks */
    bool is_heap; /* reserved as it grows; writes go at once, and wake those who wait for them */
    atomic_int locks; /* the sum of the members' */
    atomic_int busy_members;
    atomic_int gone_members;
    atomic_uint flushes; /* spaces out the progress that they make */
    uint64_t fences;
    uint64_t failed_fence;
    nw_control_t *control;
    nw_update_fn *custom;

    nw_segment_t *segment; /* NULL if the memory is private */
    size_t private_size;
    bool is_promised; /* its own part, to the networks */

    /* Under the engine's lock. */
    nw_list_t link;
    nw_region_t *regions; /* in the order of their addresses */
    size_t region_count;
    size_t reserved;      /* of a heap's part */
    nw_list_t lock_queue; /* members that have asked for this rank's lock by command */
    nw_task_t granting;
    nw_list_t postponed; /* commands that wait for this rank's guard, oldest first */
    nw_task_t resuming;
    struct nw_heap *heap; /* freed with the window, which nw_finalize may do */
    void (*free_heap)(struct nw_heap *heap);

    nw_member_t members[];
};

/* Creates an allocated window whose members wait on its data, and reserve it as they need it. */
nw_result_t nw_win_create_for_heap(nw_comm_t *comm, size_t size, nw_win_t **created);

/* Needs the engine's lock. NULL if it has been freed. */
nw_win_t *nw_win_find(uint32_t name);

/* Each words an error. The second also takes a NULL window. */
NW_COLD nw_result_t nw_win_refuse_null(void);
NW_COLD nw_result_t nw_win_refuse_rank(const nw_win_t *win, int rank);

NW_INLINE bool nw_win_has_rank(const nw_win_t *win, int rank)
{
    return win && (unsigned)rank < (unsigned)win->size;
}

NW_INLINE nw_epoch_t nw_win_epoch(const nw_win_t *win)
{
    return atomic_load_explicit(&win->epoch, memory_order_relaxed);
}

NW_INLINE bool nw_win_enforces(const nw_win_t *win, nw_win_rule_t rule)
{
    return !(win->relaxed & rule);
}

/* A window that needs no epochs stays open to all, as after a fence. */
NW_INLINE void nw_win_set_epoch(nw_win_t *win, nw_epoch_t epoch)
{
    atomic_store_explicit(&win->epoch,
                          nw_win_enforces(win, NW_RULE_EPOCHS) ? epoch : NW_EPOCH_FENCE,
                          memory_order_relaxed);
}

/* Whether it is inside nw_win_start or a lock. */
NW_INLINE bool nw_win_has_chosen_targets(const nw_win_t *win)
{
    return win->is_started || atomic_load_explicit(&win->locks, memory_order_relaxed) > 0;
}

NW_INLINE bool nw_member_is_open(const nw_win_t *win, const nw_member_t *member)
{
    return nw_win_epoch(win) != NW_EPOCH_NONE || member->locks > 0 ||
           member->epoch != NW_EPOCH_NONE;
}

/* In integers, because this rank's own part may start at address 0. */
NW_INLINE char *nw_member_place(const nw_member_t *member, size_t offset)
{
    return (char *)((uintptr_t)member->data + offset); // NOLINT(performance-no-int-to-ptr)
}

/* NULL unless the peer shares memory with this rank. */
static inline const nw_sm_neighbour_t *nw_neighbour_of(const nw_peer_t *peer)
{
    const nw_sm_neighbour_t *neighbour = &peer->route.neighbour;
    return neighbour->doorbell ? neighbour : NULL;
}

NW_INLINE void nw_member_nudge(const nw_member_t *member)
{
    if (NW_LIKELY(member->neighbour))
        nw_neighbour_wake(member->neighbour);
}

/* Without the engine's lock, so threads that count at the same moment may count once. */
NW_INLINE void nw_count_one_sided(void)
{
    uint64_t *count = &nw_engine.stats.one_sided;
    __atomic_store_n(count, __atomic_load_n(count, __ATOMIC_RELAXED) + 1, __ATOMIC_RELAXED);
}

#endif
