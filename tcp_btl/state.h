/* The TCP transport's private state, and the functions that make up its operations. */
#ifndef NW_TCP_BTL_STATE_H
#define NW_TCP_BTL_STATE_H

#include "btl/remote.h"
#include "tcp_btl/link.h"
#include "tcp_btl/uring.h"

enum {
    NW_TCP_RAILS_MAX = 8,
    NW_TCP_SMALL_FRAME_MAX = 4 << 10,
    NW_TCP_SCRATCH_SIZE = 256 << 10,
};

typedef struct nw_tcp_peer {
    nw_remote_t remote;
    struct nw_tcp *tcp;
    nw_list_t entry;
    nw_tcp_address_t address;

    nw_list_t links; /* in any state */
    bool has_dialled;
    bool must_redial;
    bool was_refused;
    nw_presence_t presence; /* as the last probe has found it */
    uint32_t closed_ports;  /* found by that probe */

    nw_tcp_link_t *rails[NW_TCP_RAILS_MAX];
    size_t rail_count;
    nw_tcp_link_t *quickest;
    uint32_t next_number;
    size_t bytes_in_lap;
    bool has_said_goodbye;
    nw_tcp_stream_t stream;
} nw_tcp_peer_t;

typedef struct nw_tcp {
    nw_network_t network; /* its descriptor is the epoll set of all sockets */
    nw_network_options_t options;
    nw_uring_t *uring;   /* NULL where io_uring is denied */
    nw_list_t unflushed; /* rails */
    nw_list_t unarmed;   /* rails that io_uring is not reading */
    unsigned polls;
    unsigned busy_polls; /* left until the network counts as idle */
    nw_tcp_link_t *last_heard;

    nw_tcp_address_t address;
    nw_list_t peers;
    nw_list_t listeners;
    nw_list_t incoming; /* links that belong to no peer yet, oldest first */
    size_t incoming_count;
    nw_list_t closed; /* links to be freed when nothing can name them */
    int spare_descriptor;
    uint64_t last_checkup;
    bool is_leaving;
    char scratch[NW_TCP_SCRATCH_SIZE];
} nw_tcp_t;

static inline nw_tcp_t *nw_tcp_of(nw_btl_t *btl)
{
    return NW_CONTAINER_OF(btl, nw_tcp_t, network.base);
}

static inline nw_tcp_peer_t *nw_tcp_peer_of(nw_btl_endpoint_t *endpoint)
{
    return NW_CONTAINER_OF(endpoint, nw_tcp_peer_t, remote.base);
}

static inline nw_tcp_link_t *nw_tcp_link_of(nw_list_t *entry)
{
    return NW_CONTAINER_OF(entry, nw_tcp_link_t, entry);
}

/* A reply is likely soon, so the next polls check for it even if that takes a system call. */
static inline void nw_tcp_start_busy_polling(nw_tcp_t *tcp)
{
    enum {
        BUSY_POLLS = 512
    };
    tcp->busy_polls = BUSY_POLLS;
}

/* listen.c */
nw_result_t nw_tcp_listen(nw_tcp_t *tcp);
void nw_tcp_accept(nw_tcp_link_t *listener);
void nw_tcp_on_claim(nw_tcp_link_t *link);
/* Assigns to a new peer the claims that came before its address was known. */
void nw_tcp_gather_claims(nw_tcp_peer_t *peer);

/* connect.c */
/* NULL leaves the cause in errno. */
nw_tcp_link_t *nw_tcp_connect(nw_tcp_peer_t *peer, const nw_tcp_iface_t *iface,
                              nw_tcp_link_state_t state);
void nw_tcp_dial(nw_btl_endpoint_t *endpoint);
void nw_tcp_on_answer(nw_tcp_link_t *link);
/* For a link that is not yet a rail. `error` is an errno, or 0 if the other side has hung up. */
void nw_tcp_on_failure(nw_tcp_link_t *link, int error);
/* Advances the handshake on each of the peer's links. */
void nw_tcp_negotiate(nw_tcp_peer_t *peer);

/* probe.c */
nw_presence_t nw_tcp_probe(nw_remote_t *remote);
void nw_tcp_on_probe_answered(nw_tcp_peer_t *peer);
void nw_tcp_on_probe_refused(const nw_tcp_link_t *link);

/* send.c */
bool nw_tcp_send_short(nw_btl_endpoint_t *endpoint, nw_btl_header_t header, const void *payload,
                       size_t size);
size_t nw_tcp_send(nw_btl_endpoint_t *endpoint, nw_btl_header_t header,
                   const nw_btl_payload_t *payload);
void nw_tcp_add_rail(nw_tcp_link_t *link);
void nw_tcp_say_goodbye(nw_tcp_peer_t *peer);

/* receive.c */
bool nw_tcp_poll(nw_btl_t *btl);
bool nw_tcp_progress_peer(nw_remote_t *remote);
nw_uring_take_fn nw_tcp_take;

/* watch.c */
void nw_tcp_tick(nw_network_t *network, uint64_t now);
/* `error` is an errno, or 0 if the peer has hung up. */
void nw_tcp_lose_to_error(nw_tcp_peer_t *peer, int error);

#endif
