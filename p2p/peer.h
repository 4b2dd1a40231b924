/* What the protocol knows about one peer. */
#ifndef NW_P2P_PEER_H
#define NW_P2P_PEER_H

#include "job/progress.h"
#include "p2p/tuner.h"
#include "p2p/wire.h"

#include <nearwire/p2p.h>

/* Why a message cannot simply be handed to the transport. */
enum {
    NW_PEER_HAS_QUEUE = 1 << 0,
    NW_PEER_IS_THROTTLING = 1 << 1,
    NW_PEER_IS_GONE = 1 << 2,
    NW_PEER_IS_UNREACHABLE = 1 << 3,
    /* No obstacle to a send. Its transport wants to be told of the first receive that waits. */
    NW_PEER_IS_UNWATCHED = 1 << 4,
};

/* What is waiting for room in the transport, and the sends that are waiting for an answer. */
typedef struct nw_outbox {
    nw_task_t task;
    nw_list_t replies; /* messages that owe an ASK or a DONE */
    nw_list_t stalled; /* sends, in order, that have been considered for a private copy */
    nw_list_t queued;  /* the sends after those */
    nw_list_t offered; /* sends */
    nw_list_t asked;   /* sends whose DATA is due, in the order of their ASKs */
    nw_list_t cancels; /* offered sends whose CANCEL is due */
    uint64_t stalled_since;
    uint64_t envelope_count;
    uint32_t offer_count;
    uint32_t owed_signals;                /* one bit for each kind of frame */
    uint8_t signals[NW_FRAME_ANSWER + 1]; /* their values */
} nw_outbox_t;

/* The message that the peer is in the middle of pushing. */
typedef struct nw_incoming {
    nw_request_t *request;
    nw_message_t *message; /* while no receive has matched it */
    size_t arrived;
    size_t size;
} nw_incoming_t;

/* Matched offers from the peer, which are on their way. */
typedef struct nw_transfers {
    nw_task_t task;
    nw_list_t staged;  /* in the order of their serials */
    nw_list_t direct;  /* to be pulled or split, one at a time */
    nw_list_t fetched; /* by the transport, which ends each before the peer is gone */
    uint32_t next_serial;
    uint64_t ticket;
    bool awaits_wrote;
    bool has_just_heard;      /* DATA, since the task last ran */
    uint64_t unclaimed_since; /* when all of a message was left to the sender; otherwise 0 */
    bool cannot_map;          /* this rank's shareable buffers */
    uint64_t silent_since;    /* when DATA stopped coming; 0 while it comes */
    uint64_t last_end;
} nw_transfers_t;

/* The context of the last message from a peer. Zero is right for the world's. */
typedef struct nw_context_cache {
    uint64_t on_wire;
    uint64_t key;
} nw_context_cache_t;

typedef struct nw_peer {
    nw_btl_endpoint_t *endpoint; /* NULL if it is unreachable */
    unsigned obstacles;
    int number; /* as in job/route.h */
    const nw_route_t *route;
    uint64_t bytes_sent;
    size_t eager_limit;
    nw_context_cache_t last_context;
    nw_incoming_t incoming;
    nw_outbox_t outbox;
    nw_transfers_t transfers;
    nw_list_t throttled; /* among the peers that this rank has throttled */
    bool owes_answer;    /* to this rank's QUERY */
    nw_fate_t fate;
    int death_number; /* from 1, in the order in which this rank learnt of them */
    nw_tuner_t tuner;
    struct nw_channel *channel; /* the guest's */
} nw_peer_t;

/* By number. The table moves as it grows, under the lock, but the peers do not. */
extern nw_peer_t **nw_peers;
extern int nw_peer_count;

nw_result_t nw_peers_reserve(void);
void nw_peers_add(const nw_route_t *route);
bool nw_peers_are_owed(void);
void nw_peers_close(void);

NW_INLINE bool nw_peer_send_short(const nw_peer_t *peer, nw_btl_header_t header,
                                  const void *payload, size_t size)
{
    return peer->endpoint->ops->send_short(peer->endpoint, header, payload, size);
}

#endif
