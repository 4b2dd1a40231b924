/* The packets of the verbs transport, in the host's byte order.
 *
 * Records to one peer are numbered, and are delivered in that order whether they come in datagrams
 * or on a connection. So frames flow from the first answer on, while the two sides connect:
 *
 *   CONNECT <->   each names its queue pairs, on first use or in answer; no tie needs breaking
 *   READY   <->   each names the rails on which it can now receive; none means datagrams for good
 *   ...
 *   GOODBYE ->, <- GOODBYE_ACK */
#ifndef NW_VERBS_BTL_WIRE_H
#define NW_VERBS_BTL_WIRE_H

#include "btl/btl.h"

#include <assert.h>

#define NW_VERBS_VERSION UINT32_C(0x4e575605)
/* Just below the wrap, so that every run crosses it. */
#define NW_VERBS_FIRST_NUMBER (UINT32_MAX - 3)

enum {
    NW_VERBS_WINDOW_MAX = 64,
    NW_VERBS_PAYLOAD_MAX = 8 << 10,
    /* The bytes after the MAC that it covers: all but the payload of a long frame. */
    NW_VERBS_SIGNED_MAX = 104,
};

typedef enum nw_verbs_kind {
    NW_VERBS_FRAME,
    NW_VERBS_CONNECT,
    NW_VERBS_READY,
    NW_VERBS_GOODBYE,
    /* These have no number, and are not sent again. */
    NW_VERBS_ACK,
    NW_VERBS_GOODBYE_ACK,
} nw_verbs_kind_t;

/* A frame's payload follows. */
typedef struct nw_verbs_record {
    uint64_t sender;
    uint32_t number;
    uint32_t kind;
    union {
        nw_btl_header_t header;
        uint32_t queue_pairs[4];
        uint32_t rails; /* a bit for each */
    };
} nw_verbs_record_t;

/* A selective ACK, which precedes the record in every datagram. Stamps count transmissions, so
 * whatever was sent before the echoed one, and has not arrived, is lost. */
typedef struct nw_verbs_ack {
    uint64_t mac; /* keyed by the receiver's secret */
    uint64_t stamp;
    uint64_t echo;
    uint64_t held; /* bit n: the record `expected + n` has arrived */
    uint32_t expected;
    uint32_t wants_answer;
} nw_verbs_ack_t;

static_assert(sizeof(nw_verbs_record_t) == 32 && sizeof(nw_verbs_ack_t) == 40, "a wire format");

#endif
