/* The frames of the message protocol.
 *
 * A message up to the eager limit is pushed: EAGER, then MORE until it is whole. A larger one is
 * only announced, by OFFER, and the receiver that matches it chooses how it travels:
 *
 *   staged   ASK ->, <- DATA..., and DONE -> if the receiver kept the right to pull the rest
 *   pull     the receiver reads it, DONE ->
 *   split    SPLIT ->, the receiver reads one half and the sender writes the other, <- WROTE,
 *            DONE ->; the sender's half is all of it if only the receiver's buffer is shareable
 *   rdma     the offer is a KEYED_OFFER, the receiver's adapter reads it, DONE ->
 *
 * A small synchronous message is an OFFER that is pushed all the same, and answered by DONE. Tokens
 * are the sender's request pointers; serials number a pair's ASKs and SPLITs. */
#ifndef NW_P2P_WIRE_H
#define NW_P2P_WIRE_H

#include "base/compiler.h"
#include "btl/rdma.h"
#include "p2p/envelope.h"

typedef enum nw_frame_kind {
    NW_FRAME_EAGER,       /* envelope and size; the first bytes */
    NW_FRAME_MORE,        /* the next bytes of the message being pushed */
    NW_FRAME_OFFER,       /* envelope; nw_offer_t */
    NW_FRAME_ASK,         /* serial and token; nw_ask_t */
    NW_FRAME_DATA,        /* serial and offset; bytes */
    NW_FRAME_SPLIT,       /* token; nw_split_t */
    NW_FRAME_WROTE,       /* whether it worked */
    NW_FRAME_DONE,        /* whether it was received, in place of a serial, and token */
    NW_FRAME_THROTTLE,    /* whether to push no more payload */
    NW_FRAME_GUEST,       /* bytes of another protocol */
    NW_FRAME_KEYED_OFFER, /* envelope; nw_keyed_offer_t */
} nw_frame_kind_t;

typedef struct nw_offer {
    uint64_t token;
    uint64_t size;
    uint64_t address; /* 0 unless the message may be pulled */
    uint64_t is_pushed;
} nw_offer_t;

typedef struct nw_keyed_offer {
    uint64_t token;
    uint64_t size;
    uint64_t address;
    nw_rdma_key_t key;
} nw_keyed_offer_t;

typedef struct nw_ask {
    uint64_t size;
    uint32_t is_streaming;
    uint32_t will_say_done;
} nw_ask_t;

typedef struct nw_split {
    uint64_t ticket;
    uint64_t address; /* where the sender's half goes */
    uint64_t offset;
    uint64_t size;
    uint64_t is_whole;
} nw_split_t;

/* The first word holds kind (8 bits), size (24) and context or serial (32); the second holds source
 * and tag, or one value. */

NW_INLINE nw_btl_header_t nw_header_of_message(nw_frame_kind_t kind, nw_envelope_t envelope,
                                               size_t size)
{
    return (nw_btl_header_t){{kind | size << 8 | envelope.context << 32,
                              (uint32_t)envelope.source | (uint64_t)(uint32_t)envelope.tag << 32}};
}

NW_INLINE nw_btl_header_t nw_header_of_value(nw_frame_kind_t kind, uint32_t serial, uint64_t value)
{
    return (nw_btl_header_t){{kind | (uint64_t)serial << 32, value}};
}

NW_INLINE nw_frame_kind_t nw_header_kind(nw_btl_header_t header)
{
    return (nw_frame_kind_t)(header.words[0] & 0xff);
}

NW_INLINE size_t nw_header_size(nw_btl_header_t header)
{
    return (uint32_t)header.words[0] >> 8;
}

NW_INLINE uint32_t nw_header_serial(nw_btl_header_t header)
{
    return (uint32_t)(header.words[0] >> 32);
}

NW_INLINE uint64_t nw_header_value(nw_btl_header_t header)
{
    return header.words[1];
}

NW_INLINE nw_envelope_t nw_header_envelope(nw_btl_header_t header)
{
    return (nw_envelope_t){.source = (int32_t)(uint32_t)header.words[1],
                           .tag = (int32_t)(uint32_t)(header.words[1] >> 32),
                           .context = nw_header_serial(header)};
}

#endif
