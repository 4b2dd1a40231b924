/* A link: one nonblocking socket, with its input and output buffers. */
#ifndef NW_TCP_BTL_LINK_H
#define NW_TCP_BTL_LINK_H

#include "base/bytes.h"
#include "base/compiler.h"
#include "base/list.h"
#include "tcp_btl/address.h"
#include "tcp_btl/handshake.h"
#include "tcp_btl/stream.h"

typedef enum nw_tcp_link_state {
    NW_TCP_LISTENING,
    NW_TCP_PROBING,
    /* The listener's side. */
    NW_TCP_CHALLENGED,
    NW_TCP_PROVEN,
    /* The connector's side. */
    NW_TCP_DIALLED,
    NW_TCP_ANSWERED,
    NW_TCP_CLAIMED,
    /* Both. */
    NW_TCP_RAIL,
    NW_TCP_CLOSED,
} nw_tcp_link_state_t;

typedef struct nw_tcp_link {
    struct nw_tcp *tcp;
    struct nw_tcp_peer *peer; /* NULL until it is known */
    nw_list_t entry;          /* among the listeners, incoming, closed, or its peer's */
    nw_list_t unflushed;
    nw_list_t unarmed;
    nw_tcp_link_state_t state;
    int socket;
    uint64_t opened;
    const nw_tcp_iface_t *iface; /* that was dialled */
    uint64_t nonce;
    nw_tcp_handshake_t handshake; /* the last from the other side */
    size_t handshake_bytes;

    nw_bytes_t in;
    nw_tcp_reader_t reader;
    bool is_in_uring;
    bool is_in_bulk; /* much has passed, either way, since the last small write */

    nw_bytes_t out;
    bool is_blocked; /* the socket has refused some of `out` */
    bool has_failed; /* it has failed, and drops what is written */
    size_t bytes_in_lap;
    uint64_t last_frame;
    unsigned frames_in_burst;
    uint32_t speed;
    uint32_t round_trip;
    double load; /* the time that its bytes would have taken at its speed */
} nw_tcp_link_t;

/* Takes over the socket, and adds the link to `list`. NULL leaves the cause in errno. */
nw_tcp_link_t *nw_tcp_link_open(struct nw_tcp *tcp, int socket, nw_tcp_link_state_t state,
                                nw_list_t *list);

/* The link's memory lasts until nw_tcp_links_free. */
void nw_tcp_link_close(nw_tcp_link_t *link);
void nw_tcp_links_close(nw_list_t *links);
void nw_tcp_links_free(struct nw_tcp *tcp, bool has_uring_ended);

/* Signs and sends the handshake message that answers the last one received. */
void nw_tcp_link_send_handshake(nw_tcp_link_t *link, nw_tcp_handshake_kind_t kind,
                                const uint64_t secret[2]);

/* Sends `out` and then the pieces, and keeps in `out` what the socket does not take. */
void nw_tcp_link_write(nw_tcp_link_t *link, const struct iovec *pieces, size_t count);

/* The bytes that the other host has yet to acknowledge. */
size_t nw_tcp_link_unacked_bytes(const nw_tcp_link_t *link);

/* For a link whose round trip is short. */
void nw_tcp_link_avoid_bbr(const nw_tcp_link_t *link);

#endif
