/* The three-way handshake that opens a connection, and authenticates both sides.
 *
 *   <- CHALLENGE   a fresh nonce
 *      CLAIM ->    the connector's id and a nonce of its own
 *   <- WELCOME     or FULL, or TOO_LATE
 *
 * Each message has a MAC, keyed by the listener's secret, that covers the nonce which it answers.
 * The secret is never sent, so connecting to a wrong address reveals nothing. */
#ifndef NW_TCP_BTL_HANDSHAKE_H
#define NW_TCP_BTL_HANDSHAKE_H

#include <assert.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum nw_tcp_handshake_kind {
    NW_TCP_CHALLENGE,
    NW_TCP_CLAIM,      /* for a pair's first connection */
    NW_TCP_RAIL_CLAIM, /* for a further one */
    NW_TCP_WELCOME,
    NW_TCP_FULL,     /* the listener has run out of descriptors */
    NW_TCP_TOO_LATE, /* it has marked the connector lost */
} nw_tcp_handshake_kind_t;

typedef struct nw_tcp_handshake {
    uint32_t version;
    uint32_t kind;
    uint64_t sender;
    uint64_t nonce;
    uint64_t speed; /* of the link in Mbit/s, in a claim */
    uint64_t mac;
} nw_tcp_handshake_t;

static_assert(sizeof(nw_tcp_handshake_t) == 40, "a wire format");

/* Fills in the version, the nonce and the MAC. A challenge answers the nonce 0. */
void nw_tcp_handshake_sign(nw_tcp_handshake_t *handshake, const uint64_t secret[2],
                           uint64_t answered);

bool nw_tcp_handshake_is_authentic(const nw_tcp_handshake_t *handshake, const uint64_t secret[2],
                                   uint64_t answered);

#endif
