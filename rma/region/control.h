/* A member's control block: whole pages on its own NUMA node. The local members map each other's,
 * and change them in place; any other member sends a command, and the owner makes the same change
 * for it. So there is one protocol, whoever is local. */
#ifndef NW_RMA_REGION_CONTROL_H
#define NW_RMA_REGION_CONTROL_H

#include "rma/region/update_lock.h"

enum {
    /* Names the layout below, which is a wire format. */
    NW_CONTROL_VERSION = 0x524d000b,
    NW_BARRIER_ROUNDS = 31,
};

/* A word with one writer. Counts never wrap or restart, so epochs cannot overwrite each other. */
typedef _Atomic(uint64_t) nw_signal_t;

typedef struct nw_barrier_round {
    alignas(NW_LINE_PAIR) nw_signal_t reached;
    nw_signal_t failed_at; /* the barrier in which the writer has failed, or 0 */
} nw_barrier_round_t;

/* What one member tells the block's owner. */
typedef struct nw_pair_signals {
    nw_signal_t posts;
    nw_signal_t completions;
    nw_signal_t grants; /* of that member's lock, when it was asked for by command */
    nw_signal_t claims; /* 1 from before it asks for the owner's lock until after it is done */
    nw_signal_t leaves; /* 1 once it has begun to free the region */
    /* See access/offer.h. The first two count that member's offers, modulo 2^32. */
    _Atomic(uint32_t) seen_offer;    /* by the owner */
    _Atomic(uint32_t) decided_offer; /* by either */
    nw_signal_t done_offer;
    char fetched[sizeof(uint64_t)];
} nw_pair_signals_t;

_Static_assert(sizeof(nw_pair_signals_t) == NW_CACHE_LINE, "each member has a line of its own");

typedef struct nw_control {
    nw_update_lock_t update_lock;
    struct {
        alignas(NW_LINE_PAIR) _Atomic(uint64_t) state;
        _Atomic(uint32_t) tickets;
        atomic_bool is_broken;
    } lock;
    /* Where the owner keeps its attached ranges, under a sequence lock. */
    struct {
        alignas(NW_LINE_PAIR) _Atomic(uint64_t) version; /* odd while they change */
        _Atomic(uint64_t) address;
        _Atomic(uint64_t) count;
    } attached;
    atomic_bool is_aliased; /* see nw_win_note_alias */
    nw_barrier_round_t rounds[NW_BARRIER_ROUNDS];
    nw_pair_signals_t pairs[];
} nw_control_t;

#endif
