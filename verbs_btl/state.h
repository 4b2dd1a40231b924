/* The verbs transport's private state, and the functions that make up its operations.
 *
 * The first rail carries all records, by one UD queue pair and an RC queue pair for each peer,
 * which have one shared receive queue. RDMA copies are striped over all rails. */
#ifndef NW_VERBS_BTL_STATE_H
#define NW_VERBS_BTL_STATE_H

#include "btl/remote.h"
#include "verbs_btl/address.h"
#include "verbs_btl/pins.h"
#include "verbs_btl/pool.h"

static_assert(NW_COUNT_OF((nw_rdma_key_t){0}.words) == NW_VERBS_RAILS_MAX &&
                  NW_COUNT_OF((nw_verbs_record_t){0}.queue_pairs) == NW_VERBS_RAILS_MAX,
              "one for each rail");

/* The credits of one connection. */
enum {
    NW_VERBS_FRAME_CREDITS = 32,
    NW_VERBS_COPY_CREDITS = 8,
    NW_VERBS_CREDITS = NW_VERBS_FRAME_CREDITS + NW_VERBS_COPY_CREDITS + 1,
};

typedef struct nw_verbs_connection {
    struct ibv_qp *qp;
    unsigned posted[NW_WORK_KINDS];
    bool is_proven; /* something has got through */
} nw_verbs_connection_t;

typedef enum nw_verbs_stage {
    NW_VERBS_UNUSED,
    NW_VERBS_CONNECTING,
    NW_VERBS_CONNECTED,
    NW_VERBS_DATAGRAMS_ONLY,
} nw_verbs_stage_t;

/* The congestion window: the unacknowledged datagrams to one peer. */
typedef struct nw_verbs_window {
    nw_list_t datagrams; /* in the order of their numbers */
    size_t count;
    size_t size; /* grows with ACKs, and shrinks with losses */
    uint64_t stamp;
    uint64_t shrunk_at; /* the stamp then */
    uint64_t deadline;  /* for requesting an ACK */
    uint64_t ack_timeout;
    nw_list_t waiting; /* among the peers that have any */
} nw_verbs_window_t;

typedef struct nw_verbs_peer {
    nw_remote_t remote;
    struct nw_verbs *verbs;
    nw_verbs_address_t address;
    nw_list_t entry;

    nw_verbs_stage_t stage;
    unsigned rails; /* a bit for each connection that works */
    nw_verbs_connection_t connections[NW_VERBS_RAILS_MAX];
    nw_list_t copies; /* with pieces yet to be started */

    struct ibv_ah *path;
    nw_verbs_window_t window;
    uint32_t next_number;
    bool has_unsent;

    nw_list_t held; /* records that cannot be delivered yet, in the order of their numbers */
    uint32_t expected;
    uint64_t echo;
    bool owes_ack;
    bool needs_ack;
    unsigned goodbye_acks_owed;

    uint64_t silence;
    bool is_timeout_paused; /* it is stopped, or waits to be probed */
    unsigned times_ignored; /* probes that it has answered without ever being heard here */
    bool was_heard;         /* though it may not have heard this rank */
    bool was_told_goodbye;
    bool has_fallen_back; /* it is lost to this network, and the standby carries its frames */
} nw_verbs_peer_t;

typedef struct nw_verbs {
    nw_network_t network; /* its descriptor is the epoll set of the rails and the timer */
    nw_network_options_t options;
    nw_verbs_address_t address;
    size_t rail_count;
    nw_rail_t rails[NW_VERBS_RAILS_MAX];
    nw_pool_t pool;
    struct ibv_qp *datagram_qp;
    nw_pins_t pins;

    nw_list_t peers;
    size_t peer_count;
    void *peers_by_id; /* a tree */
    nw_list_t starved; /* peers to schedule once work completes */
    nw_list_t waiting;
    size_t held_count;
    uint64_t deadline; /* no window's is earlier */
    int timer;
    bool is_timer_set;
    uint64_t last_tick;
    uint64_t last_probed;
    bool is_leaving;
    uint64_t linger_until; /* in case a GOODBYE_ACK was lost, and is requested again */

    struct {
        uint64_t on_connections;
        uint64_t in_datagrams;
        uint64_t resent;
        uint64_t copied;
    } stats;
} nw_verbs_t;

static inline nw_verbs_t *nw_verbs_of(const nw_btl_t *btl)
{
    return NW_CONTAINER_OF(nw_without_const(btl), nw_verbs_t, network.base);
}

static inline nw_verbs_peer_t *nw_verbs_peer_of(const nw_btl_endpoint_t *endpoint)
{
    return NW_CONTAINER_OF(nw_remote_of(endpoint), nw_verbs_peer_t, remote);
}

#define NW_VERBS_FOR_EACH_PEER(peer, verbs)                                                       \
    for (nw_verbs_peer_t * (peer) = NW_CONTAINER_OF((verbs)->peers.next, nw_verbs_peer_t, entry); \
         &(peer)->entry != &(verbs)->peers;                                                       \
         (peer) = NW_CONTAINER_OF((peer)->entry.next, nw_verbs_peer_t, entry))

static inline bool nw_verbs_is_in_use(const nw_verbs_peer_t *peer)
{
    return peer->stage != NW_VERBS_UNUSED && !peer->remote.is_lost;
}

/* send.c */
bool nw_verbs_send_short(nw_btl_endpoint_t *endpoint, nw_btl_header_t header, const void *payload,
                         size_t size);
size_t nw_verbs_send(nw_btl_endpoint_t *endpoint, nw_btl_header_t header,
                     const nw_btl_payload_t *payload);
/* Posts work for a slot that has been taken. If that fails the peer is lost, and the slot freed. */
bool nw_verbs_post(nw_verbs_slot_t *slot, size_t rail, struct ibv_send_wr *work);
/* The same for the first bytes of the slot's buffer. */
void nw_verbs_post_packet(nw_verbs_slot_t *slot, size_t size);

/* datagram.c */
nw_result_t nw_verbs_datagrams_open(nw_verbs_t *verbs);
size_t nw_verbs_datagram_room(const nw_verbs_peer_t *peer);
/* Numbers the record, and sends it reliably. Control records need no room. */
bool nw_verbs_send_datagram(nw_verbs_peer_t *peer, nw_verbs_record_t record,
                            const nw_btl_payload_t *payload, size_t size);
/* Sends what is due. Returns false if some of it must wait for a buffer. */
bool nw_verbs_flush_datagrams(nw_verbs_peer_t *peer);
void nw_verbs_drop_datagrams(nw_verbs_peer_t *peer);
bool nw_verbs_is_authentic(const nw_verbs_t *verbs, const nw_verbs_ack_t *ack, size_t size);
void nw_verbs_on_ack(nw_verbs_peer_t *peer, const nw_verbs_ack_t *ack);
void nw_verbs_request_ack(nw_verbs_peer_t *peer);
void nw_verbs_check_deadlines(nw_verbs_t *verbs);

/* connection.c */
void nw_verbs_connect(nw_btl_endpoint_t *endpoint);
void nw_verbs_on_connect(nw_verbs_peer_t *peer, const nw_verbs_record_t *record);
void nw_verbs_on_ready(nw_verbs_peer_t *peer, const nw_verbs_record_t *record);
/* Tests the connection with an empty RDMA write, which needs nothing of the peer's process. */
void nw_verbs_probe(nw_verbs_peer_t *peer, size_t rail);
/* Moves the queue pair to the error state, which flushes its work. */
void nw_verbs_break_connection(nw_verbs_peer_t *peer, size_t rail);
void nw_verbs_close_connections(nw_verbs_peer_t *peer);

/* copy.c */
extern const nw_rdma_ops_t nw_verbs_rdma_ops;
/* Returns false if some must wait for a slot. */
bool nw_verbs_advance_copies(nw_verbs_peer_t *peer);
void nw_verbs_on_piece(nw_rdma_copy_t *copy, bool has_worked);

/* receive.c */
bool nw_verbs_poll(nw_btl_t *btl);
bool nw_verbs_progress_peer(nw_remote_t *remote);
void nw_verbs_drop_held(nw_verbs_peer_t *peer);

/* peer.c */
/* NULL if there is no such peer. */
nw_verbs_peer_t *nw_verbs_find_peer(const nw_verbs_t *verbs, const uint64_t *id);
nw_result_t nw_verbs_add_peer(nw_verbs_t *verbs, int number, nw_unpacker_t address,
                              nw_btl_endpoint_t **endpoint);
void nw_verbs_free_peers(nw_verbs_t *verbs);
/* Its state changes once all of its work requests have completed. */
void nw_verbs_on_loss(nw_remote_t *remote);
void nw_verbs_end_if_drained(nw_verbs_peer_t *peer);

/* leave.c */
void nw_verbs_say_goodbye(nw_verbs_peer_t *peer);
void nw_verbs_on_goodbye(nw_verbs_peer_t *peer);
void nw_verbs_repeat_goodbye_ack(nw_verbs_peer_t *peer);
void nw_verbs_on_goodbye_ack(nw_verbs_peer_t *peer);
void nw_verbs_start_leaving(nw_network_t *network);
bool nw_verbs_is_draining(const nw_network_t *network);

/* fallback.c */
/* Both say whether the peer has fallen back. */
bool nw_verbs_try_to_fall_back(nw_verbs_peer_t *peer);
bool nw_verbs_fall_back_if_due(nw_verbs_peer_t *peer);
/* The peer has answered on the standby, while it is silent here. */
void nw_verbs_on_ignored(nw_verbs_peer_t *peer);

/* watch.c */
void nw_verbs_tick(nw_network_t *network, uint64_t now);

#endif
