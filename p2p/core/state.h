/* The engine's state for messages. It needs the engine's lock, unless a field is atomic. */
#ifndef NW_P2P_CORE_STATE_H
#define NW_P2P_CORE_STATE_H

#include "job/engine.h"
#include "p2p/core/table.h"

enum {
    NW_CONTEXT_HASH_BITS = 8
};

/* See p2p/matching/match.h. */
typedef struct nw_matching {
    nw_list_t unfiled;  /* posted receives, all younger than those in `posted` */
    nw_list_t arrivals; /* the unexpected messages, oldest first */
    uint64_t last_order;
    size_t posted_wildcards;
    unsigned filed_patterns; /* one bit each */
    bool is_refusing;        /* unexpected messages, since nw_finalize has begun */
    nw_list_t probed;        /* messages that nw_mprobe has taken */
    nw_table_t posted;
    nw_table_t unexpected;
    size_t arrivals_by_context[1 << NW_CONTEXT_HASH_BITS];
} nw_matching_t;

/* See p2p/core/flow.h. */
typedef struct nw_flow {
    ptrdiff_t bytes_until_poll;
    size_t held;         /* by unexpected messages */
    size_t buffered;     /* as the host would have, which throttles nobody */
    size_t extra;        /* by which the limit has given way */
    size_t copied;       /* bytes in private copies of sends */
    nw_list_t throttled; /* peers */
    bool has_warned;     /* of a lack of memory */
} nw_flow_t;

/* See p2p/rendezvous/deadlock.h. A stall is a time in which the bytes held have not fallen. */
typedef struct nw_stall {
    nw_list_t withheld; /* unexpected messages whose senders are waiting */
    atomic_bool is_watched;
    uint64_t since;
    size_t held;
    bool has_given_way;
    int missing_answers;
    nw_activity_t most_active; /* of those that have answered */
} nw_stall_t;

/* See p2p/rendezvous/buffering.h. */
typedef struct nw_buffering {
    nw_task_t task;
    nw_list_t senders;  /* that may have messages waiting, in turn */
    uint64_t next_slow; /* past the limit, all senders share one slow rate */
    uint64_t idle_time;
    uint64_t last_turn;
} nw_buffering_t;

enum {
    NW_AREA_SIZE = 1 << 20,
    NW_AREA_UNIT = 2 << 10,
    NW_AREA_UNITS = NW_AREA_SIZE / NW_AREA_UNIT,
};

/* See p2p/core/area.h. */
typedef struct nw_area {
    size_t free_units;
    size_t next_unit;
    uint32_t holders[NW_AREA_UNITS]; /* sends that have not ended */
} nw_area_t;

enum {
    NW_MESSAGE_CLASSES = 57 /* from 64 B to the longest eager message */
};

typedef struct nw_p2p {
    nw_list_t *spare_requests;
    struct nw_request_batch *request_batches;
    nw_list_t *spare_messages[NW_MESSAGE_CLASSES];
    size_t spare_message_bytes;
    unsigned messages_to_self;
    unsigned rendezvous_sends; /* that have sent their RTS and not ended */
    size_t rendezvous_peak;    /* the most of those since there was none */
    unsigned peers_with_transfers;
    int death_count;
    _Atomic(int) backlogged_peers; /* those with sends that are waiting for room */
    nw_flow_t flow;
    nw_matching_t matching;
    nw_stall_t stall;
    nw_buffering_t buffering;
    nw_list_t comms;
    nw_table_t contexts;
    struct nw_context *newest_context;
    nw_area_t area;
    char bounce[64 << 10]; /* for pulling into a buffer with gaps */
} nw_p2p_t;

NW_INLINE nw_p2p_t *nw_p2p(void)
{
    return nw_engine.p2p;
}

#endif
