/* A memory region as one member sees it: a part for each rank of a communicator, which the others
 * may access at any time. Windows add MPI's epochs to it, and the symmetric heap an allocator. */
#ifndef NW_RMA_REGION_REGION_H
#define NW_RMA_REGION_REGION_H

#include "p2p/matching/comm.h"
#include "rma/region/control.h"

#include <nearwire/rma.h>

/* A member's memory. */
typedef struct nw_part {
    char *data; /* NULL unless it is mapped here, and for this rank's own if that starts at 0 */
    size_t size;
    nw_control_t *control;              /* NULL unless that is mapped here */
    const nw_sm_neighbour_t *neighbour; /* to wake after a store to the control block */
    uint64_t address;                   /* in the member's own process */
    struct nw_known_extent *extents;    /* see access/rdma.h */
    bool cannot_be_pinned;
} nw_part_t;

/* This rank's commands to a member: see completion/origin.h. */
typedef struct nw_completion {
    atomic_bool is_busy; /* a flush has work to do */
    bool has_unacked;
    nw_result_t error;
    size_t unacked_bytes; /* of updates, which the member may have to keep */
    size_t awaited_bytes; /* what the replies that are due bring, or acknowledge */
    uint64_t issued;      /* commands that get a reply */
    _Atomic(uint64_t) answered;
    _Atomic(uint64_t) hurried; /* `issued`, when a burst was last given a moment to complete */
    size_t lowest; /* while it is busy: the offsets that its commands touch lie between these */
    size_t highest;
} nw_completion_t;

/* The target works on one while the origin copies for the others. */
enum {
    NW_MOST_OPEN_OFFERS = 4
};

typedef struct nw_offer_pause {
    size_t left; /* system calls to make before the next offer */
    size_t last;
} nw_offer_pause_t;

/* This rank's offers to a member: see access/offer.h. */
typedef struct nw_offers {
    uint64_t made;
    uint64_t unfinished; /* if not 0, the last offer of a get that the member was late with */
    nw_offer_pause_t pause;
    nw_offer_pause_t pause_of_long_copies;
    bool is_open;                            /* a thread is making some */
    bool has_withdrawn;                      /* some that the member may have yet to see */
    struct iovec rooms[NW_MOST_OPEN_OFFERS]; /* in the shared area, by number */
} nw_offers_t;

/* A member's commands to this rank: see access/serve.h. */
typedef struct nw_served {
    nw_result_t error_to_report;
    size_t deferred_count;
    uint64_t offers;
} nw_served_t;

typedef enum nw_lock_state {
    NW_LOCK_TICKETED, /* a writer */
    NW_LOCK_OUTSIDE,  /* a reader that lets a writer go first */
    NW_LOCK_COUNTED,  /* a reader that is next */
    /* The outcomes. */
    NW_LOCK_GRANTED,
    NW_LOCK_REFUSED,
    NW_LOCK_TIMED_OUT,
} nw_lock_state_t;

/* One member's latest request for another's lock, kept by whichever of them waits for it. */
typedef struct nw_lock_request {
    nw_lock_state_t state;
    uint32_t ticket; /* for a reader, the one that was up when it came */
    uint64_t timeout;
    uint64_t deadline; /* 0 until it has had to wait */
    /* The last writer that it has met waiting, and when it first did. These outlast the request. */
    uint32_t writer_seen;
    uint64_t writer_seen_at;
} nw_lock_request_t;

/* The two ranks' requests for each other's lock: see sync/ticket_lock.h. */
typedef struct nw_lock_pair {
    nw_lock_request_t own_request;
    uint64_t grants; /* that this rank has waited for */
    nw_lock_request_t request;
    uint64_t granted;
    nw_list_t link;
} nw_lock_pair_t;

/* A range of a dynamic region. */
typedef struct nw_attached {
    char *base;
    size_t size;
    uintptr_t reach; /* the highest end of this range and those before it, less the empty ones */
} nw_attached_t;

typedef struct nw_attached_list {
    nw_attached_t *items; /* in the order of their addresses */
    size_t count;
    uint64_t version; /* of a copy: the owner's when it was made */
} nw_attached_list_t;

/* A rank keeps a freed segment of each: see region/memory.h. */
typedef enum nw_spare_class {
    NW_SPARE_SMALL, /* keeps its pages, and is zeroed for a region of the same size */
    NW_SPARE_LARGE, /* has given back all but its control blocks, and suits any that fits */
    NW_SPARE_CLASSES,
} nw_spare_class_t;

typedef struct nw_member {
    nw_part_t part;
    nw_peer_t *peer;
    int rank;
    uint32_t region_id;                     /* the member's own for this region */
    uint64_t spare_names[NW_SPARE_CLASSES]; /* of the segments that it came with */
    atomic_bool has_ended;
    atomic_bool is_watched;
    atomic_uint
        polled_before; /* the flush before which it was last seen polling: see access/burst.h */
    size_t last_get;   /* the offset of the last long one by the thread that has the lock's bias */
    /* Under the engine's lock, but for this rank's own lock requests. */
    nw_completion_t completion;
    nw_offers_t offers;
    nw_tuner_t tuner; /* of accesses to its part, if that is mapped */
    nw_served_t served;
    nw_lock_pair_t lock;
    nw_attached_list_t attached; /* this rank's own, or a copy of a local member's */
} nw_member_t;

typedef struct nw_region {
    int rank;
    int size;
    nw_win_kind_t kind;
    bool grows;            /* parts take memory only by nw_region_reserve */
    bool wakes_target;     /* writes leave at once, and wake a target that waits for them */
    bool has_loose_ranges; /* see NW_RULE_RANGES */
    bool has_bursts;       /* see access/burst.h */
    bool is_zombie;        /* freed after a failure, and kept only to refuse locks */
    atomic_bool is_in_active_epoch; /* after a fence or a start; only a hint */
    atomic_int busy_members;
    atomic_int ended_members;
    atomic_uint flushes;          /* unlocks too */
    _Atomic(uint64_t) doubt_ends; /* no passive burst before this time; or 0 */
    uint64_t barriers;
    uint64_t failed_barrier;
    nw_control_t *control;
    nw_update_locks_t update_locks;
    nw_update_fn *custom;

    nw_segment_t *segment; /* NULL if the memory is private */
    uint64_t segment_name; /* see nw_spare_t */
    size_t private_size;
    bool is_stable_range; /* its own part, as the networks know */

    /* Under the engine's lock. */
    nw_list_t link;
    size_t usable;        /* of this rank's part, from its start */
    nw_list_t lock_queue; /* members that have asked for this rank's lock by command */
    nw_task_t granting;
    nw_list_t deferred; /* commands that wait for this rank's update lock, oldest first */
    nw_task_t resuming;

    nw_member_t members[];
} nw_region_t;

NW_INLINE unsigned nw_region_next_flush(const nw_region_t *region)
{
    return atomic_load_explicit(&region->flushes, memory_order_relaxed) + 1;
}

/* In integers, because this rank's own part may start at address 0. */
NW_INLINE char *nw_member_place(const nw_member_t *member, size_t offset)
{
    return (char *)((uintptr_t)member->part.data + offset); // NOLINT(performance-no-int-to-ptr)
}

/* NULL unless the peer shares memory with this rank. */
static inline const nw_sm_neighbour_t *nw_neighbour_of(const nw_peer_t *peer)
{
    const nw_sm_neighbour_t *neighbour = &peer->route.neighbour;
    return neighbour->doorbell ? neighbour : NULL;
}

NW_INLINE void nw_member_wake(const nw_member_t *member)
{
    if (NW_LIKELY(member->part.neighbour))
        nw_neighbour_wake(member->part.neighbour);
}

/* Without the engine's lock, so threads that count at the same moment may count once. */
NW_INLINE void nw_count_one_sided(void)
{
    uint64_t *count = &nw_engine.stats.one_sided;
    __atomic_store_n(count, __atomic_load_n(count, __ATOMIC_RELAXED) + 1, __ATOMIC_RELAXED);
}

#endif
