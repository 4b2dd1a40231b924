/* The three greetings that open a connection, and prove to each side who the other is.
 *
 *   <- CHALLENGE   a fresh nonce
 *      CLAIM ->    the caller's id and a nonce of its own
 *   <- WELCOME     or FULL, or TOO_LATE
 *
 * Each is sealed with the listener's secret, and with the nonce that it answers. The secret itself
 * never travels, so calling a wrong address gives nothing away. */
#ifndef NW_TCP_BTL_GREETING_H
#define NW_TCP_BTL_GREETING_H

#include <assert.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum nw_tcp_greeting_kind {
    NW_TCP_CHALLENGE,
    NW_TCP_CLAIM,      /* for a pair's first connection */
    NW_TCP_RAIL_CLAIM, /* for a further one */
    NW_TCP_WELCOME,
    NW_TCP_FULL,     /* the listener has run out of descriptors */
    NW_TCP_TOO_LATE, /* it has given the caller up */
} nw_tcp_greeting_kind_t;

typedef struct nw_tcp_greeting {
    uint32_t version;
    uint32_t kind;
    uint64_t sender;
    uint64_t nonce;
    uint64_t speed; /* of the link in Mbit/s, in a claim */
    uint64_t seal;
} nw_tcp_greeting_t;

static_assert(sizeof(nw_tcp_greeting_t) == 40, "a wire format");

/* Fills in the version, the nonce and the seal. A challenge answers the nonce 0. */
void nw_tcp_greeting_seal(nw_tcp_greeting_t *greeting, const uint64_t secret[2], uint64_t answered);

bool nw_tcp_greeting_is_genuine(const nw_tcp_greeting_t *greeting, const uint64_t secret[2],
                                uint64_t answered);

#endif
