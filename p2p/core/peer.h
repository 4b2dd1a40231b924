/* What the message protocols know about one peer. Needs the engine's lock. */
#ifndef NW_P2P_CORE_PEER_H
#define NW_P2P_CORE_PEER_H

#include "job/progress.h"
#include "p2p/core/state.h"
#include "p2p/core/tuner.h"
#include "p2p/core/wire.h"

#include <nearwire/p2p.h>

/* Why a message cannot simply be handed to the transport. */
enum {
    NW_PEER_HAS_BACKLOG = 1 << 0,
    NW_PEER_IS_THROTTLING = 1 << 1,
    NW_PEER_IS_GONE = 1 << 2,
    NW_PEER_IS_UNREACHABLE = 1 << 3,
    /* No obstacle to a send. Its transport wants to be told of the first receive that waits. */
    NW_PEER_IS_UNWATCHED = 1 << 4,
    NW_PEER_IS_SELF = 1 << 5,
};

/* What is waiting for room in the transport, and the sends that are waiting for an answer. */
typedef struct nw_outbox {
    nw_task_t task;
    nw_list_t replies;    /* messages that owe a CTS or a FIN */
    nw_list_t stalled;    /* sends, in order, that have been considered for a private copy */
    nw_list_t queued;     /* the sends after those */
    nw_list_t unanswered; /* sends that await a CTS or a FIN */
    nw_list_t cleared;    /* sends whose DATA is due, in the order of their CTS frames */
    nw_list_t cancels;    /* sends whose CANCEL is due */
    uint64_t stalled_since;
    uint32_t rts_count;
    uint32_t credit;              /* what is left of the last CTS's */
    uint32_t owed_signals;        /* one bit for each kind of frame */
    uint8_t signals[NW_AM_KINDS]; /* their values */
} nw_outbox_t;

/* The eager message whose fragments are arriving. With neither place for them, they are dropped. */
typedef struct nw_incoming {
    nw_request_t *request;
    nw_message_t *message; /* while no receive has matched it */
    size_t arrived;
    size_t size;
    bool is_postponed; /* its first frame is to be delivered again */
} nw_incoming_t;

/* The peer's rendezvous messages that have matched, and are on their way. */
typedef struct nw_transfers {
    nw_task_t task;
    nw_list_t staged;      /* in the order of their serials */
    nw_list_t single_copy; /* to be pulled or split, one at a time */
    nw_list_t rdma;        /* the transport ends each before the peer is gone */
    uint32_t next_serial;
    uint64_t ticket;
    bool was_exchange; /* the last to end crossed one of this rank's */
    bool awaits_wrote;
    bool cannot_map;   /* this rank's shareable buffers */
    bool is_unclaimed; /* all of a message is left to the sender, who has not begun */
    uint64_t unclaimed_since;
    uint64_t silent_since; /* when DATA stopped coming; 0 while it comes */
    unsigned silent_turns;
    uint64_t timed_from; /* they overlap, so each is charged from the end of the one before */
} nw_transfers_t;

/* The context of the last message from a peer. Zero is right for the world's. */
typedef struct nw_context_cache {
    uint64_t on_wire;
    uint64_t key;
} nw_context_cache_t;

/* See p2p/rendezvous/buffering.h. */
typedef struct nw_bufferable {
    nw_list_t link;
    nw_list_t messages;
    nw_list_t steps;   /* of collectives */
    const void *timed; /* the first of them all */
    uint64_t since;
    bool is_overdue; /* one has outwaited this rank's patience, and none has been received since */
} nw_bufferable_t;

typedef struct nw_peer {
    nw_route_t route;            /* first, because the engine allocates the two together */
    nw_btl_endpoint_t *endpoint; /* these two are the route's */
    int number;
    unsigned obstacles;
    uint64_t bytes_sent;
    size_t eager_limit;
    size_t small_limit; /* for the transport's `send_small`; 0 if it has none */
    nw_context_cache_t last_context;
    nw_incoming_t incoming;
    nw_outbox_t outbox;
    nw_transfers_t transfers;
    size_t held;           /* by its unexpected messages */
    size_t buffered;       /* likewise, for the host's sake */
    nw_list_t throttled;   /* among the peers that this rank has throttled */
    bool owes_answer;      /* to this rank's QUERY */
    nw_peer_state_t state; /* alive until all that it sent has been delivered */
    int death_number;      /* from 1, in the order in which this rank learnt of them */
    nw_tuner_t tuner;
    nw_bufferable_t bufferable;
    struct nw_channel *channel; /* for one-sided commands */
} nw_peer_t;

NW_INLINE nw_peer_t *nw_peer_at(int number)
{
    return NW_CONTAINER_OF(nw_engine.routes[number], nw_peer_t, route);
}

NW_INLINE bool nw_peer_send_short(const nw_peer_t *peer, nw_btl_header_t header,
                                  const void *payload, size_t size)
{
    return peer->endpoint->ops->send_short(peer->endpoint, header, payload, size);
}

/* Makes sure that the peer's end is noticed, and says whether it has come. */
bool nw_peer_watch(nw_peer_t *peer);

/* Set the error's text for an operation that needed the peer. They need no lock. */
NW_COLD void nw_peer_explain_end(const nw_peer_t *peer);
NW_COLD void nw_peer_explain_state(const nw_peer_t *peer, nw_peer_state_t state);

#endif
